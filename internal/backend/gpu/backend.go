package gpu

import (
	"context"
	"errors"
	"fmt"

	"upres/internal/backend"
	"upres/internal/graph"
)

// Lanes is the number of frames that a session keeps in flight.
const Lanes = 2

// Options adjusts a Backend. The zero value takes each driver's best guess.
type Options struct {
	// Cache, unless nil, turns tuning on and keeps its results.
	Cache *Cache
	// TuningBytes bounds the memory that tuning takes; 0 is no bound.
	TuningBytes int64
	// OnTuning is called before a model's kernels are timed, which takes seconds.
	OnTuning func()
	// Kernel is used for every shape that it can run.
	Kernel ConvKernel
}

// Backend is an open card at one tier.
type Backend struct {
	card    Card
	tier    Tier
	driver  Driver
	options Options
}

// New opens the card.
func New(card Card, tier Tier, options Options) (*Backend, error) {
	driver, err := card.Open(tier)
	if err != nil {
		return nil, err
	}
	return &Backend{card: card, tier: tier, driver: driver, options: options}, nil
}

// Close releases the card, once its models are closed.
func (b *Backend) Close() { b.driver.Close() }

// ConvKernels lists the variants that can run a shape.
func (b *Backend) ConvKernels(shape ConvShape) []ConvKernel { return b.driver.ConvKernels(shape) }

// Traits implements backend.Backend.
func (b *Backend) Traits(program *graph.Program) backend.Traits {
	// Tables, filters and the drivers' rounding of allocations.
	const smallBuffers = 16 << 20
	traits := backend.Traits{
		ValueBytes: b.tier.ValueBytes(), FixedBytes: smallBuffers, EmitBytes: 2 * b.scratchPixelBytes(),
		DeviceFrames: Lanes, BandBytes: 384 << 20, StripMultiple: 32,
	}
	for _, step := range program.Steps {
		if conv, ok := step.Op.(*graph.Conv); ok {
			traits.FixedBytes += shapeOf(conv).packedBytes(b.tier)
		}
	}
	return traits
}

func (b *Backend) scratchPixelBytes() int { return 4 * b.tier.ValueBytes() }

// Load implements backend.Backend.
func (b *Backend) Load(ctx context.Context, program *graph.Program) (backend.Model, error) {
	m := &model{Backend: b, layers: make([]layer, len(program.Steps))}
	var bytes int64
	for i, step := range program.Steps {
		conv, ok := step.Op.(*graph.Conv)
		if !ok || len(b.driver.ConvKernels(shapeOf(conv))) == 0 {
			return nil, fmt.Errorf("%s cannot run %s: %w", b.card.API, step.Name, errors.ErrUnsupported)
		}
		m.layers[i] = layer{conv: conv, shape: shapeOf(conv), offset: bytes}
		bytes += shapeOf(conv).packedBytes(b.tier)
	}
	if err := b.chooseKernels(ctx, m.layers); err != nil {
		return nil, err
	}
	var err error
	if m.weights, err = b.driver.Alloc(bytes); err != nil {
		return nil, err
	}
	var packed []byte
	for _, l := range m.layers {
		packed = pack(packed, l.conv, b.tier)
		if err := m.weights.Write(l.offset, packed); err != nil {
			m.Close()
			return nil, err
		}
	}
	return m, nil
}

type model struct {
	*Backend
	layers  []layer // by step
	weights Buffer
}

type layer struct {
	conv   *graph.Conv
	shape  ConvShape
	kernel ConvKernel
	offset int64 // in the model's weights
}

func (m *model) Close() { m.weights.Free() }
