package graph

import (
	"fmt"
	"slices"
)

// fuse lowers a graph to steps. Each convolution stays open while its result has a
// single reader, and takes that reader into its epilogue where the order allows.
func fuse(g *Graph) (*Program, error) {
	f := &fuser{graph: g, readers: countReaders(g), terms: make([]term, len(g.nodes))}
	f.program = &Program{Padding: g.Padding, Input: Input{Unshuffle: 1, Gain: 1}, Output: Output{Shuffle: 1}}
	for v, n := range g.nodes {
		if f.readers[v] == 0 {
			continue
		}
		t, ok := f.lower(Value(v), n)
		if !ok {
			return nil, fmt.Errorf("the operation that follows %q cannot run at that place in a network", n.name)
		}
		f.terms[v] = t
		if t.open != nil && f.readers[v] > 1 {
			f.close(Value(v))
		}
	}
	last, ok := f.single(g.output)
	byZoom := func(a, b Step) int { return f.program.Maps[a.Result].Zoom - f.program.Maps[b.Result].Zoom }
	slices.SortStableFunc(f.program.Steps, byZoom)
	if !ok || len(f.program.Steps) == 0 {
		return nil, fmt.Errorf("the network does not end in a convolution")
	}
	f.program.Output.Map = last
	return f.program, nil
}

type fuser struct {
	graph   *Graph
	program *Program
	readers []int
	terms   []term
}

// term is what a value has become: joined maps, or a step that can still grow.
type term struct {
	maps    []MapID
	doubled bool // by Nearest, which the convolution that reads it will do
	open    *Step
}

// countReaders leaves nodes that the output does not need at zero.
func countReaders(g *Graph) []int {
	readers := make([]int, len(g.nodes))
	readers[g.output] = 1
	for v, n := range slices.Backward(g.nodes) {
		if readers[v] > 0 {
			for _, operand := range n.operands {
				readers[operand]++
			}
		}
	}
	return readers
}

func (f *fuser) lower(v Value, n node) (term, bool) {
	switch n.op {
	case opInput:
		return term{maps: []MapID{f.program.newMap(Map{Channels: n.channels, Zoom: 1})}}, true
	case opNormalize, opUnshuffle:
		return f.terms[n.operands[0]], f.extendInput(n)
	case opConv:
		return f.start(n.name, n.operands[0], n.kernel), true
	case opConcat:
		return f.join(n.operands)
	case opNearest:
		t := f.close(n.operands[0])
		return term{maps: t.maps, doubled: true}, n.factor == 2 && !t.doubled
	case opShuffle:
		f.program.Output.Shuffle = n.factor
		return f.close(n.operands[0]), v == f.graph.output
	case opScale:
		t, conv := f.extend(n.operands[0], func(c *Conv) bool { return c.Activation != Gate })
		conv.Gain *= n.gain
		for i := range conv.ExtraGains {
			conv.ExtraGains[i] *= n.gain
		}
		return t, true
	case opAdd:
		return f.add(n.operands[0], n.operands[1])
	default:
		return f.activate(n)
	}
}

// extendInput moves an operator on the untouched picture into the input's conversion.
func (f *fuser) extendInput(n node) bool {
	from, input := n.operands[0], &f.program.Input
	if before := f.graph.nodes[from].op; f.readers[from] > 1 || (before != opInput && (before != opNormalize || n.op != opUnshuffle)) {
		return false
	}
	if n.op == opUnshuffle {
		input.Unshuffle = n.factor
		f.program.Maps[input.Map].Channels = n.channels
		return true
	}
	input.Gain = n.gain
	for c := range input.Mean {
		input.Mean[c] = n.perChannel[c%len(n.perChannel)]
	}
	return true
}

func (f *fuser) join(values []Value) (term, bool) {
	joined := term{doubled: f.terms[values[0]].doubled}
	for _, v := range values {
		t := f.close(v)
		if t.doubled != joined.doubled {
			return term{}, false
		}
		joined.maps = append(joined.maps, t.maps...)
	}
	return joined, true
}

func (f *fuser) activate(n node) (term, bool) {
	t, conv := f.extend(n.operands[0], func(c *Conv) bool {
		return c.Activation == Linear && c.Gain == 1 && len(c.ExtraGains) == 0
	})
	switch n.op {
	case opLeaky:
		conv.Activation, conv.Slopes = Leaky, n.perChannel
	case opSiLU:
		conv.Activation = SiLU
	default:
		conv.Activation = Gate
		return t, f.addExtra(t.open, n.operands[1])
	}
	return t, true
}

func (f *fuser) add(x, y Value) (term, bool) {
	hasRoom := func(c *Conv) bool { return c.Activation != Gate && len(c.ExtraGains) < MaxExtras }
	// Of two open convolutions, the costlier keeps the sum: its epilogue is better hidden.
	cost := func(v Value) int {
		if step := f.terms[v].open; step != nil && hasRoom(step.Op.(*Conv)) {
			return len(step.Op.(*Conv).Weights)
		}
		return 0
	}
	if cost(y) > cost(x) {
		x, y = y, x
	}
	t, _ := f.extend(x, hasRoom)
	return t, f.addExtra(t.open, y)
}

func (f *fuser) addExtra(step *Step, v Value) bool {
	id, ok := f.single(v)
	conv := step.Op.(*Conv)
	step.Extras, conv.ExtraGains = append(step.Extras, id), append(conv.ExtraGains, 1)
	return ok
}

// start opens a convolution of v.
func (f *fuser) start(name string, v Value, k Kernel) term {
	sources := f.close(v)
	conv := f.program.newConv(k, sources.maps)
	conv.Upsample = sources.doubled
	return term{open: &Step{Name: name, Op: conv, Sources: sources.maps}}
}

// extend returns v's open convolution if it suits, and otherwise a new one that copies v.
func (f *fuser) extend(v Value, suits func(*Conv) bool) (term, *Conv) {
	t := f.terms[v]
	if t.open == nil || !suits(t.open.Op.(*Conv)) {
		n := f.graph.nodes[v]
		t = f.start(n.name+" (copy)", v, pickKernel(n.channels, n.channels, 0))
	}
	return t, t.open.Op.(*Conv)
}

// close puts v's open step, if it has one, into the program.
func (f *fuser) close(v Value) term {
	if step := f.terms[v].open; step != nil {
		_, zoom := step.Op.Footprint()
		step.Result = f.program.newMap(Map{Channels: step.Op.(*Conv).Outputs, Zoom: f.program.Maps[step.Sources[0]].Zoom * zoom})
		f.program.Steps = append(f.program.Steps, *step)
		f.terms[v] = term{maps: []MapID{step.Result}}
	}
	return f.terms[v]
}

// single returns the one map that holds v.
func (f *fuser) single(v Value) (MapID, bool) {
	t := f.close(v)
	return t.maps[0], len(t.maps) == 1 && !t.doubled
}
