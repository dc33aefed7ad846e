package cpu

import (
	"image"

	"upres/internal/backend"
	"upres/internal/backend/cpu/kernel"
	"upres/internal/graph"
)

// More groups in a block spread the cost of fetching weights, and fewer keep it in L2.
const maxGroups = 16

var (
	minGroups  = tune("MING", 3)
	topGroups  = tune("MAXG", 8)
	blockBytes = tune("BLOCK", 256) << 10
	lead       = tune("LEAD", 0)
)

func (l *layer) blockValues(groups int) int {
	return max(len(l.lanes), l.ResultPlanes()) * groups * kernel.GroupValues
}

func (l *layer) mostGroups() int {
	return min(max(blockBytes/(valueBytes*l.blockValues(1)), minGroups), topGroups)
}

// convolution is a Compute task as a grid of patches, taken in reading order.
type convolution struct {
	*backend.Compute
	layer   *layer
	origin  image.Point     // of the grid
	read    image.Rectangle // the source pixels that Area depends on
	columns int
	patches int
}

func (s *session) computeStage(task *backend.Compute) stage {
	c := &convolution{Compute: task, layer: &s.layers[task.Step]}
	radius, zoom := c.layer.Footprint()
	c.origin = task.Area.Min.Div(zoom).Mul(zoom)
	// A transform mixes its whole window, so pixels that Area does not depend on must
	// count as zero too: they may never have been written.
	reach := task.Area.Inset(-radius)
	c.read = task.Valid.Intersect(image.Rectangle{Min: reach.Min.Div(zoom), Max: reach.Max.Add(image.Pt(zoom-1, zoom-1)).Div(zoom)})
	size := task.Area.Max.Sub(c.origin)
	c.columns = ceilDiv(size.X, kernel.PatchSide)
	c.patches = c.columns * ceilDiv(size.Y, kernel.PatchSide)

	// Every thread gets the same number of blocks, as equal in size as they can be.
	groups := ceilDiv(c.patches, kernel.GroupPatches)
	blocks := min(ceilDiv(groups, c.layer.mostGroups()*s.threads)*s.threads, groups)
	return stage{pieces: blocks, run: func(w *worker, block int) error {
		first, end := block*groups/blocks*kernel.GroupPatches, (block+1)*groups/blocks*kernel.GroupPatches
		patches := w.patches[:min(end, c.patches)-first]
		c.locate(patches, first)
		s.convolve(w, c, patches)
		return nil
	}}
}

// locate describes the patches that start with the given one.
func (c *convolution) locate(patches []kernel.Patch, first int) {
	radius, zoom := c.layer.Footprint()
	window := c.layer.scheme.Shape().Window
	column, row := first%c.columns, first/c.columns
	for i := range patches {
		at := c.origin.Add(image.Pt(column, row).Mul(kernel.PatchSide))
		from := image.Pt(at.X>>(zoom-1)-radius, at.Y>>(zoom-1)-radius)
		p := &patches[i]
		p.Slot = kernel.SlotOf(i)
		p.Source, p.SourceMask = c.Sources.Offset(from.X, from.Y), maskWithin(&c.read, from, window)
		p.Result, p.ResultMask = c.Result.Offset(at.X, at.Y), maskWithin(&c.Area, at, kernel.PatchSide)
		for e := range c.Extras {
			p.Extras[e] = c.Extras[e].Offset(at.X, at.Y)
		}
		if column++; column == c.columns {
			column, row = 0, row+1
		}
	}
}

// maskWithin has a bit for each pixel of a square that lies in r.
func maskWithin(r *image.Rectangle, corner image.Point, side int) uint64 {
	left, right := max(r.Min.X-corner.X, 0), min(r.Max.X-corner.X, side)
	top, bottom := max(r.Min.Y-corner.Y, 0), min(r.Max.Y-corner.Y, side)
	if right-left == side && bottom-top == side {
		return 1<<(side*side) - 1
	}
	var mask uint64
	for y := top; y < bottom && left < right; y++ {
		mask |= (1<<right - 1<<left) << (y * side)
	}
	return mask
}

func mapOf(view *backend.View) kernel.Map { return kernel.Map{Planes: view.Planes, Pitch: view.Pitch} }

func (s *session) convolve(w *worker, c *convolution, patches []kernel.Patch) {
	l, groups := c.layer, ceilDiv(len(patches), kernel.GroupPatches)
	block := kernel.Block{Values: w.scratch[:l.blockValues(groups)], PlaneStride: groups * kernel.GroupValues}

	gather := &w.gather
	gather.Block, gather.Patches, gather.Arena, gather.Source = block, patches, s.arena, mapOf(&c.Sources)
	s.kernels.Gather[l.scheme](gather)

	w.multiply = kernel.Multiply{
		Block: block, Groups: groups, Positions: l.positions(),
		Lanes: l.lanes, Weights: l.weights, WeightStride: l.weightStride(), Panels: l.panels,
		PrefetchLead: l.Inputs*64 + lead, PrefetchStep: ceilDiv(2*graph.Lanes*graph.Lanes*valueBytes, groups),
	}
	s.kernels.Multiply(&w.multiply)

	scatter := &w.scatter
	scatter.Block, scatter.Patches, scatter.Arena, scatter.Result = block, patches, s.arena, mapOf(&c.Result)
	scatter.Bias, scatter.Slopes, scatter.Activation = l.bias, l.slopes, l.Activation
	scatter.Gain, scatter.ExtraCount = l.Gain, len(c.Extras)
	copy(scatter.ExtraGains[:], l.ExtraGains)
	for e := range c.Extras {
		scatter.Extras[e] = mapOf(&c.Extras[e])
	}
	s.kernels.Scatter[l.scheme](scatter)
}
