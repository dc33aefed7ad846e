package tile

import (
	"slices"

	"upres/internal/graph"
)

// layout assigns every map its planes. Maps of one stage and zoom form a pool:
// they share a window on the frame, and reuse each other's planes once dead.
type layout struct {
	tailStart int    // the first step of the tail
	pools     []pool // pools[trunkPool] is the trunk's
	poolOf    []int  // by map
	slots     [][]int
}

const trunkPool = 0

type pool struct {
	zoom   int
	planes int
}

func newLayout(p *graph.Program) *layout {
	l := &layout{
		tailStart: tailStart(p),
		pools:     []pool{{zoom: 1}},
		poolOf:    make([]int, len(p.Maps)),
		slots:     make([][]int, len(p.Maps)),
	}
	for _, step := range p.Steps[l.tailStart:] {
		zoom := p.Maps[step.Result].Zoom
		if len(l.pools) == 1 || l.pools[len(l.pools)-1].zoom != zoom {
			l.pools = append(l.pools, pool{zoom: zoom})
		}
		l.poolOf[step.Result] = len(l.pools) - 1
	}
	l.assignSlots(p)
	return l
}

// tailStart is the first step that enlarges, or else the last step: its result is
// often the widest map, and need never exist for a whole tile.
func tailStart(p *graph.Program) int {
	first := slices.IndexFunc(p.Steps, func(s graph.Step) bool { return p.Maps[s.Result].Zoom > 1 })
	if first < 0 {
		return len(p.Steps) - 1
	}
	return first
}

func (l *layout) assignSlots(p *graph.Program) {
	lastRead := make([]int, len(p.Maps))
	for i, step := range p.Steps {
		for _, id := range slices.Concat(step.Sources, step.Extras) {
			lastRead[id] = i
			if i >= l.tailStart && l.poolOf[id] == trunkPool {
				lastRead[id] = len(p.Steps) // every band reads it again
			}
		}
	}
	// The slot freed last is taken first, while it is still in the cache.
	free := make([][]int, len(l.pools))
	take := func(id graph.MapID) {
		at := l.poolOf[id]
		for range p.Maps[id].Planes() {
			if len(free[at]) == 0 {
				free[at] = append(free[at], l.pools[at].planes)
				l.pools[at].planes++
			}
			last := len(free[at]) - 1
			l.slots[id], free[at] = append(l.slots[id], free[at][last]), free[at][:last]
		}
		slices.Sort(l.slots[id])
	}
	take(p.Input.Map)
	for i, step := range p.Steps {
		take(step.Result)
		for _, id := range slices.Concat(step.Sources, step.Extras) {
			if lastRead[id] == i {
				lastRead[id] = -1
				free[l.poolOf[id]] = append(free[l.poolOf[id]], l.slots[id]...)
			}
		}
	}
}
