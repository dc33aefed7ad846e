package job

import (
	"context"
	"image"
	"math/rand/v2"
	"slices"
	"time"

	"upres/internal/engine"
	"upres/internal/frame"
)

// Timing is the speed of a model on a device.
type Timing struct {
	engine.Info
	Seconds float64 // the median frame
	FLOPs   float64 // of one frame, by direct convolution and without overlap
	Layers  []engine.LayerTime
}

// Bench times frames of 8-bit RGB noise one after another, from host memory to host
// memory, after one that warms up.
func (r *Runner) Bench(ctx context.Context, size image.Point, frames int, profile bool) (Timing, error) {
	g, err := frame.Target{}.Resolve(size, frame.Square, r.defaultScale(), 1)
	if err != nil {
		return Timing{}, err
	}
	if err := r.open(ctx, g.Enlargement()); err != nil {
		return Timing{}, err
	}
	rgb := frame.Format{Width: size.X, Height: size.Y, Depth: 8}
	upscaler, err := r.engine.Prepare(ctx, g.Spec(rgb, rgb), 1)
	if err != nil {
		return Timing{}, err
	}
	defer upscaler.Close()
	buffers := upscaler.Buffers()[0]
	_, _ = rand.NewChaCha8([32]byte{}).Read(buffers.In)

	var seconds []float64
	for range 1 + frames {
		start := time.Now()
		if err := upscaler.Run(ctx, buffers); err != nil {
			return Timing{}, err
		}
		seconds = append(seconds, time.Since(start).Seconds())
	}
	seconds = seconds[1:]
	slices.Sort(seconds)
	timing := Timing{
		Info:    upscaler.Info(),
		Seconds: (seconds[(frames-1)/2] + seconds[frames/2]) / 2,
		FLOPs:   r.opened.Program.FLOPsPerPixel() * float64(size.X*size.Y),
	}
	if profile {
		timing.Layers, err = upscaler.Profile(ctx)
	}
	return timing, err
}
