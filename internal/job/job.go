package job

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"image"
	"io"
	"io/fs"
	"os"
	"slices"
	"strings"
	"time"

	"upres/internal/engine"
	"upres/internal/frame"
	"upres/internal/media"
	"upres/internal/picture"
	"upres/internal/y4m"
)

// Standard names standard input or output, which carry Y4M.
const Standard = "-"

// Job is some inputs and what is to be made of them.
type Job struct {
	Inputs        []string
	Output        string
	Target        frame.Target
	Codec         media.Codec
	Reading       media.Reading
	SequenceRate  frame.Ratio // of a video that is made from numbered pictures; zero for the default
	SegmentFrames int         // 0 goes by the clock
	FFmpeg        string
	Overwrite     bool
	Progress      func(Progress)

	makeFolder bool // the output's, if it is missing
}

// Progress is the state of the input in hand.
type Progress struct {
	Input        string
	Frames       int
	Resumed      int
	Total        int
	Elapsed      time.Duration
	EncoderBound bool
}

// Result is what became of one input.
type Result struct {
	Input, Output     string
	Size              image.Point
	Frames            int
	Resumed, Computed int // of those: found in the journal; put through the model
	Elapsed           time.Duration
	Info              engine.Info
	Err               error
}

// Validate reports a job that is wrong whatever its inputs hold.
func (j Job) Validate() error {
	switch {
	case len(j.Inputs) == 0:
		return errors.New("name a video or a picture to upscale")
	case len(j.Inputs) > 1 && (j.Output == Standard || slices.Contains(j.Inputs, Standard)):
		return errors.New("with - for standard input or output there can be only one input")
	case len(j.Inputs) > 1 && !j.outputIsFolder() && j.Output != "":
		return fmt.Errorf("with several inputs, -o %s must be a folder", j.Output)
	case j.SegmentFrames < 0:
		return fmt.Errorf("--segment-frames %d is out of range: give a positive number", j.SegmentFrames)
	case j.Reading.Start < 0 || j.Reading.Duration < 0:
		return errors.New("--start and --duration cannot be negative")
	}
	return j.Codec.Validate()
}

// task is one input on its way.
type task struct {
	*Runner
	Job
	Result
	// protected is the files that must not be replaced: every input, and the outputs so far.
	protected []fs.FileInfo
}

// Run takes the inputs in turn. One that fails does not stop the rest.
func (r *Runner) Run(ctx context.Context, j Job) []Result {
	if j.Progress == nil {
		j.Progress = func(Progress) {}
	}
	var results []Result
	var protected []fs.FileInfo
	steps := j.steps()
	for _, s := range steps {
		protected = protect(protected, s.input)
	}
	for _, s := range steps {
		input := s.input
		t := task{Runner: r, Job: s.job, Result: Result{Input: input}, protected: protected}
		start := time.Now()
		err := t.run(ctx)
		t.Elapsed = time.Since(start)
		if err == nil {
			protected, results = protect(protected, t.Result.Output), append(results, t.Result)
			continue
		}
		if ctx.Err() != nil {
			return append(results, Result{Input: input, Err: context.Cause(ctx)})
		}
		name := input
		if input == Standard {
			name = "standard input"
		}
		results = append(results, Result{Input: input, Err: fmt.Errorf("%s: %w", name, err)})
	}
	return results
}

func protect(files []fs.FileInfo, path string) []fs.FileInfo {
	info, err := os.Stat(path)
	if path == Standard {
		info, err = os.Stdin.Stat()
	}
	if err != nil {
		return files
	}
	return append(files, info)
}

// readBuffer is the size of the buffer on an input.
const readBuffer = 256 << 10

// run goes by what the input holds, whatever its name says.
func (t *task) run(ctx context.Context) error {
	if names, ok := parseSequence(t.Input); ok {
		return t.runSequence(ctx, names)
	}
	file := os.Stdin
	if t.Input != Standard {
		var err error
		if file, err = os.Open(t.Input); err != nil {
			return fmt.Errorf("it cannot be opened: %w", withoutPath(err))
		}
		defer func() { _ = file.Close() }()
	}
	info, err := file.Stat()
	switch {
	case err != nil:
		return err
	case info.IsDir():
		return errors.New("it is a folder; name the files in it")
	case t.Input == Standard || !info.Mode().IsRegular():
		return t.runPipe(ctx, file)
	case info.Size() == 0:
		return errors.New("the file is empty")
	}
	reader := bufio.NewReaderSize(file, readBuffer)
	start, _ := reader.Peek(max(len(y4m.Magic), picture.MagicBytes))
	switch kind := picture.Recognise(start); {
	case kind != "":
		return t.runPicture(ctx, file, kind)
	case strings.HasPrefix(string(start), y4m.Magic):
		return t.runY4M(ctx, reader, info.Size(), nil)
	}
	return t.runVideo(ctx, []string{t.Input}, t.Reading)
}

// runPipe reads through a pipe of its own, since a read from the real one cannot be interrupted.
func (t *task) runPipe(ctx context.Context, file *os.File) error {
	reader, writer := io.Pipe()
	go func() {
		_, err := io.CopyBuffer(writer, struct{ io.Reader }{file}, make([]byte, readBuffer))
		writer.CloseWithError(err)
	}()
	interrupt := func() { _ = reader.Close() }
	defer interrupt()
	defer context.AfterFunc(ctx, interrupt)()
	return t.runY4M(ctx, bufio.NewReaderSize(reader, readBuffer), 0, interrupt)
}

// prepare readies the model and its memory for one input's frames.
func (t *task) prepare(ctx context.Context, g frame.Geometry, in, out frame.Format, buffers int) (*engine.Upscaler, error) {
	if err := t.open(ctx, g.Enlargement()); err != nil {
		return nil, err
	}
	t.Size = g.Size
	return t.engine.Prepare(ctx, g.Spec(in, out), buffers)
}

// withoutPath leaves the cause alone, for a message that names the file itself.
func withoutPath(err error) error {
	var pathError *fs.PathError
	if errors.As(err, &pathError) {
		return pathError.Err
	}
	return err
}
