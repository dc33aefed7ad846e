package graph

import (
	"fmt"
	"slices"
)

// Builder assembles a Graph. The first mistake in shapes is kept and returned by
// Finish, so an architecture reads as plain arithmetic.
type Builder struct {
	nodes []node
	err   error
}

// NewBuilder starts a network over a picture of the given channels, valued 0 to 1.
func NewBuilder(channels int) (*Builder, Value) {
	return &Builder{nodes: []node{{op: opInput, channels: channels, zoom: zoom{1, 1}}}}, 0
}

// Finish returns the network whose result is output.
func (b *Builder) Finish(output Value, padding Padding) (*Graph, error) {
	in, out := b.nodes[0], b.nodes[output]
	b.require(in.channels == out.channels, "the network reads %d channels but writes %d", in.channels, out.channels)
	b.require(out.zoom.up%out.zoom.down == 0, "the network's scale, %d/%d, is not a whole number", out.zoom.up, out.zoom.down)
	if b.err != nil {
		return nil, b.err
	}
	return &Graph{nodes: b.nodes, output: output, Padding: padding}, nil
}

// Channels is the channel count of x.
func (b *Builder) Channels(x Value) int { return b.nodes[x].channels }

// Normalize is (x - mean[channel]) * gain.
func (b *Builder) Normalize(x Value, mean []float32, gain float32) Value {
	n := b.derive(opNormalize, x)
	b.require(len(mean) == n.channels, "%d means for %d channels", len(mean), n.channels)
	n.perChannel, n.gain = mean, gain
	return b.add(n)
}

// Conv convolves x. The name appears in errors and profiles.
func (b *Builder) Conv(name string, x Value, k Kernel) Value {
	n := b.derive(opConv, x)
	b.require(k.Inputs == n.channels, "%s takes %d channels but is given %d", name, k.Inputs, n.channels)
	b.require(k.Size == 1 || k.Size == 3, "%s has a %dx%[2]d kernel; only 1x1 and 3x3 are supported", name, k.Size)
	b.require(k.Outputs > 0 && len(k.Weights) == k.Outputs*k.Inputs*k.Size*k.Size, "%s has %d weights, which does not fit its shape", name, len(k.Weights))
	b.require(k.Bias == nil || len(k.Bias) == k.Outputs, "%s has %d biases for %d outputs", name, len(k.Bias), k.Outputs)
	n.name, n.kernel, n.channels = name, k, k.Outputs
	return b.add(n)
}

// LeakyReLU multiplies negative values by slope.
func (b *Builder) LeakyReLU(x Value, slope float32) Value {
	return b.PReLU(x, slices.Repeat([]float32{slope}, b.Channels(x)))
}

// PReLU multiplies negative values by their channel's slope.
func (b *Builder) PReLU(x Value, slopes []float32) Value {
	n := b.derive(opLeaky, x)
	b.require(len(slopes) == n.channels, "%d slopes follow %s, which has %d channels", len(slopes), n.name, n.channels)
	n.perChannel = slopes
	return b.add(n)
}

// SiLU is x * sigmoid(x).
func (b *Builder) SiLU(x Value) Value { return b.add(b.derive(opSiLU, x)) }

// Gate is (t + x) * (sigmoid(t) - 0.5), SPAN's attention.
func (b *Builder) Gate(t, x Value) Value { return b.pointwise(opGate, t, x) }

// Add is x + y.
func (b *Builder) Add(x, y Value) Value { return b.pointwise(opAdd, x, y) }

// Scale is x * gain.
func (b *Builder) Scale(x Value, gain float32) Value {
	n := b.derive(opScale, x)
	n.gain = gain
	return b.add(n)
}

// Concat joins maps along channels. It never copies at run time.
func (b *Builder) Concat(first Value, rest ...Value) Value {
	n := b.derive(opConcat, first)
	for _, v := range rest {
		b.require(b.nodes[v].zoom.equals(n.zoom), "%s and %s differ in size", n.name, b.nodes[v].name)
		n.operands = append(n.operands, v)
		n.channels += b.Channels(v)
	}
	return b.add(n)
}

// Nearest enlarges x by repeating pixels.
func (b *Builder) Nearest(x Value, factor int) Value {
	return b.resample(opNearest, x, factor, b.Channels(x), zoom{factor, 1})
}

// Shuffle moves channel c*factor² + i*factor + j to row i, column j of a block of channel c.
func (b *Builder) Shuffle(x Value, factor int) Value {
	block := max(factor*factor, 1)
	b.require(b.Channels(x)%block == 0, "%d channels cannot be shuffled by %d", b.Channels(x), factor)
	return b.resample(opShuffle, x, factor, b.Channels(x)/block, zoom{factor, 1})
}

// Unshuffle is the inverse of Shuffle.
func (b *Builder) Unshuffle(x Value, factor int) Value {
	return b.resample(opUnshuffle, x, factor, b.Channels(x)*factor*factor, zoom{1, factor})
}

func (b *Builder) resample(op operator, x Value, factor, channels int, by zoom) Value {
	if !b.require(factor >= 1, "a resampling factor of %d", factor) {
		return x
	}
	n := b.derive(op, x)
	n.factor, n.channels, n.zoom = factor, channels, zoom{n.zoom.up * by.up, n.zoom.down * by.down}
	return b.add(n)
}

func (b *Builder) pointwise(op operator, x, y Value) Value {
	n, other := b.derive(op, x), b.nodes[y]
	b.require(n.channels == other.channels && n.zoom.equals(other.zoom),
		"%s (%d channels) and %s (%d channels) differ in shape", n.name, n.channels, other.name, other.channels)
	n.operands = append(n.operands, y)
	return b.add(n)
}

// derive starts a node with the name and shape of its first operand.
func (b *Builder) derive(op operator, x Value) node {
	from := b.nodes[x]
	return node{op: op, name: from.name, operands: []Value{x}, channels: from.channels, zoom: from.zoom}
}

func (b *Builder) add(n node) Value {
	b.nodes = append(b.nodes, n)
	return Value(len(b.nodes) - 1)
}

func (b *Builder) require(ok bool, format string, args ...any) bool {
	if !ok && b.err == nil {
		b.err = fmt.Errorf(format, args...)
	}
	return ok
}
