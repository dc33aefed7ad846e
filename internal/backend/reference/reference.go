// Package reference is the slow, obvious back end that the others are tested against.
package reference

import (
	"context"
	"errors"
	"fmt"
	"math"

	"upres/internal/backend"
	"upres/internal/graph"
)

// Backend sums in float64 and stores float32.
type Backend struct{}

// Traits implements backend.Backend.
func (Backend) Traits(*graph.Program) backend.Traits {
	return backend.Traits{ValueBytes: 4, BandBytes: math.MaxInt32}
}

// Load implements backend.Backend.
func (Backend) Load(_ context.Context, program *graph.Program) (backend.Model, error) {
	for _, step := range program.Steps {
		if _, ok := step.Op.(*graph.Conv); !ok {
			return nil, fmt.Errorf("%s: %w", step.Name, errors.ErrUnsupported)
		}
	}
	return model{}, nil
}

type model struct{}

func (model) Open(plan *backend.Plan) (backend.Session, error) { return session{plan}, nil }
func (model) Close()                                           {}

type session struct{ plan *backend.Plan }

func (session) Close() {}

func (s session) Run(ctx context.Context, in, out []byte) error {
	// A plan that reads what it never wrote then fails as non-finite.
	maps := make(arena, s.plan.ArenaPixels*graph.Lanes)
	for i := range maps {
		maps[i] = float32(math.NaN())
	}
	for _, task := range s.plan.Tasks {
		if err := ctx.Err(); err != nil {
			return err
		}
		switch task := task.(type) {
		case *backend.Load:
			maps.load(s.plan, task, in)
		case *backend.Compute:
			maps.convolve(s.plan.Program.Steps[task.Step].Op.(*graph.Conv), task)
		case *backend.Emit:
			if err := maps.emit(s.plan, task, out); err != nil {
				return err
			}
		}
	}
	return nil
}

type arena []float32

func (a arena) at(view backend.View, lane, x, y int) *float32 {
	return &a[(view.Planes[lane/graph.Lanes]+view.Offset(x, y))*graph.Lanes+lane%graph.Lanes]
}
