// Package job turns one input into one output: it names the output, refuses what cannot
// work before the first frame, and gives the output its name only once it is whole.
package job

import (
	"context"
	"crypto/sha256"
	"fmt"
	"strings"

	"upres/internal/arch"
	"upres/internal/builtin"
	"upres/internal/engine"
)

// Runner runs jobs one after another, and keeps its model on the device between them.
type Runner struct {
	options  engine.Options
	model    *arch.Model // nil when a built-in model is chosen for each job
	engine   *engine.Engine
	opened   *arch.Model // the model in engine
	modelSum string      // its file's checksum
}

// builtinScale is the scale of the built-in model when no size is asked for.
const builtinScale = 4

// NewRunner reads the model, if it is a file. The device is opened by the first job.
func NewRunner(model string, options engine.Options) (*Runner, error) {
	if options.Notify == nil {
		options.Notify = func(string) {}
	}
	r := &Runner{options: options}
	if isBuiltin(model) {
		return r, nil
	}
	var err error
	if r.model, err = arch.Open(model); err == nil {
		r.modelSum, err = identify([]string{model})
	}
	return r, err
}

// LoadModel reads a model file, or the built-in model that "builtin" stands for.
func LoadModel(name string) (*arch.Model, error) {
	if isBuiltin(name) {
		return builtin.Load(builtinScale)
	}
	return arch.Open(name)
}

func isBuiltin(name string) bool {
	return name == "" || strings.EqualFold(name, "auto") || strings.EqualFold(name, "builtin")
}

// Close frees the device.
func (r *Runner) Close() {
	if r.engine != nil {
		r.engine.Close()
		r.engine = nil
	}
}

// defaultScale is the enlargement of a job that asks for no size.
func (r *Runner) defaultScale() int {
	if r.model == nil {
		return builtinScale
	}
	return r.model.Scale
}

// open readies the engine with the model that suits an enlargement.
func (r *Runner) open(ctx context.Context, enlargement float64) (err error) {
	model := r.model
	if model == nil {
		scale := builtinScale
		if enlargement <= 2 {
			scale = 2
		}
		if r.engine != nil && r.opened.Scale == scale {
			return nil
		}
		if model, err = builtin.Load(scale); err != nil {
			return err
		}
		file, _ := builtin.File(scale)
		r.modelSum = fmt.Sprintf("%x", sha256.Sum256(file))
		if r.opened == nil {
			r.options.Notify("Using the small built-in model. For a stronger one, download an ESRGAN, Compact or SPAN " +
				"model (openmodeldb.info, or ComfyUI's models/upscale_models folder) and name it with -m FILE.")
		}
		r.Close()
	}
	if r.engine == nil {
		r.opened = model
		r.engine, err = engine.Open(ctx, model, r.options)
	}
	return err
}
