// Package graph describes a network as operators over feature maps, and
// compiles that description into the fused steps that back ends run.
package graph

// Value names the result of a node.
type Value int

// Graph is a network as its architecture defines it. It is immutable once built.
type Graph struct {
	nodes  []node // every node comes after its operands; node 0 is the input
	output Value

	// Padding is applied to a picture before the network and cropped off after.
	Padding Padding
}

// Padding raises each side of a picture to Minimum, then to a multiple of Multiple.
// The zero value pads nothing.
type Padding struct {
	Minimum, Multiple int
}

// Apply returns the padded length of a side.
func (p Padding) Apply(length int) int {
	multiple := max(p.Multiple, 1)
	return (max(length, p.Minimum) + multiple - 1) / multiple * multiple
}

// Kernel holds the parameters of a square, zero-padded convolution of stride 1.
type Kernel struct {
	Outputs, Inputs, Size int
	Weights               []float32 // [Outputs][Inputs][Size][Size]
	Bias                  []float32 // nil means zero
}

type operator int

const (
	opInput operator = iota
	opNormalize
	opUnshuffle
	opConv
	opLeaky
	opSiLU
	opGate
	opScale
	opAdd
	opConcat
	opNearest
	opShuffle
)

// zoom is a map's resolution relative to the picture: up/down.
type zoom struct{ up, down int }

func (z zoom) equals(other zoom) bool { return z.up*other.down == other.up*z.down }

type node struct {
	op       operator
	name     string
	operands []Value
	channels int
	zoom     zoom

	kernel     Kernel    // opConv
	perChannel []float32 // opLeaky: slopes; opNormalize: means
	gain       float32   // opScale, opNormalize
	factor     int       // opNearest, opShuffle, opUnshuffle
}

// Channels is the number of picture channels that the network reads and writes.
func (g *Graph) Channels() int { return g.nodes[0].channels }

// Scale is the factor by which the network enlarges a picture.
func (g *Graph) Scale() int {
	z := g.nodes[g.output].zoom
	return z.up / z.down
}
