package cpu

import (
	"context"
	"errors"
	"fmt"
	"time"

	"upres/internal/backend"
	"upres/internal/backend/cpu/kernel"
	"upres/internal/frame"
	"upres/internal/graph"
)

type session struct {
	*model
	plan    *backend.Plan
	memory  memory
	arena   []float32
	emitter *emitter
	crew    *crew

	turn     chan struct{} // holds a token while a frame runs
	frames   frame.Buffers
	complete bool // whether the last frame ran to its end
}

// worker is what one thread needs. The kernels' arguments live here, off the heap's garbage.
type worker struct {
	scratch  []float32
	patches  [maxGroups * kernel.GroupPatches]kernel.Patch
	gather   kernel.Gather
	multiply kernel.Multiply
	scatter  kernel.Scatter
}

// workerValues is the scratch of each thread. Output frames too wide for
// it, above 16K, take some more than Traits says.
func workerValues(layers []layer) int {
	const widest = 16 << 10
	values := rowValues(widest, 2*widest)
	for i := range layers {
		values = max(values, layers[i].blockValues(layers[i].mostGroups()))
	}
	return wholeLines(values)
}

func (m *model) Open(plan *backend.Plan) (backend.Session, error) {
	s := &session{model: m, plan: plan, emitter: newEmitter(plan, m.kernels), turn: make(chan struct{}, 1)}
	arena, picture := plan.ArenaPixels*graph.Lanes, plan.ScratchPixels*colours
	scratch := max(workerValues(m.layers), wholeLines(s.emitter.rowValues()))
	var err error
	if s.memory, err = allocate(wholeLines(arena) + wholeLines(picture) + m.threads*scratch); err != nil {
		return nil, err
	}
	s.arena, s.emitter.picture = s.memory.take(arena), s.memory.take(picture)
	workers := make([]*worker, m.threads)
	for i := range workers {
		workers[i] = &worker{scratch: s.memory.take(scratch)}
	}
	s.crew = newCrew(s.stages(), workers, m.kernels.Pause)
	return s, nil
}

func (s *session) stages() []stage {
	var stages []stage
	for i, task := range s.plan.Tasks {
		first := len(stages)
		switch task := task.(type) {
		case *backend.Load:
			stages = append(stages, s.loadStage(task))
		case *backend.Compute:
			stages = append(stages, s.computeStage(task))
		case *backend.Emit:
			stages = append(stages, s.unpackStage(task), s.encodeStage(task))
		}
		for j := first; j < len(stages); j++ {
			stages[j].task = i
		}
	}
	return stages
}

// rowStage divides rows into pieces long enough to be worth drawing.
func rowStage(rows, rowPixels int, run func(w *worker, row int) error) stage {
	const piecePixels = 8 << 10
	each := ceilDiv(piecePixels, rowPixels)
	return stage{pieces: ceilDiv(rows, each), run: func(w *worker, piece int) error {
		for row := piece * each; row < min((piece+1)*each, rows); row++ {
			if err := run(w, row); err != nil {
				return err
			}
		}
		return nil
	}}
}

func (s *session) takeTurn(ctx context.Context) error {
	select {
	case s.turn <- struct{}{}:
		return nil
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (s *session) endTurn() {
	s.frames = frame.Buffers{}
	<-s.turn
}

func (s *session) Run(ctx context.Context, in, out []byte) error {
	// The assembly checks no bounds.
	if spec := &s.plan.Spec; len(in) < spec.In.Bytes() || len(out) < spec.Out.Bytes() {
		return fmt.Errorf("frames of %d and %d bytes were given, and %d and %d planned", len(in), len(out), spec.In.Bytes(), spec.Out.Bytes())
	}
	if err := s.takeTurn(ctx); err != nil {
		return err
	}
	defer s.endTurn()
	s.frames = frame.Buffers{In: in, Out: out}
	err := s.crew.run(ctx)
	s.complete = err == nil
	return err
}

// Profile implements backend.Profiler.
func (s *session) Profile(ctx context.Context) ([]time.Duration, error) {
	if err := s.takeTurn(ctx); err != nil {
		return nil, err
	}
	defer s.endTurn()
	if !s.complete {
		return nil, errors.New("there is no finished frame to profile")
	}
	times := make([]time.Duration, len(s.plan.Tasks))
	previous := s.crew.started
	for _, stage := range s.crew.stages {
		if stage.finished.After(previous) {
			times[stage.task] += stage.finished.Sub(previous)
			previous = stage.finished
		}
	}
	return times, nil
}

func (s *session) Close() {
	if s.crew != nil {
		s.crew.stop()
		s.crew = nil
	}
	s.memory.free()
}
