package job

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"

	"upres/internal/engine"
	"upres/internal/frame"
	"upres/internal/media"
	"upres/internal/pipeline"
	"upres/internal/y4m"
)

const y4mExtension = ".y4m"

// video is a source of frames that has not been started.
type video struct {
	clip  frame.Clip
	file  *media.Source // nil for Y4M
	start func() (pipeline.Source, error)
}

type y4mSource struct {
	*y4m.Reader
	interrupt func()
}

func (s y4mSource) Close() { s.interrupt() }

// runY4M upscales a stream of the given size in bytes, which is 0 for a pipe.
func (t *task) runY4M(ctx context.Context, stream *bufio.Reader, size int64, interrupt func()) error {
	reader, err := y4m.NewReader(stream)
	if err != nil {
		return err
	}
	clip := reader.Clip
	clip.Frames = int(size / int64(y4m.FrameBytes(clip)))
	extension := y4mExtension
	if t.Codec.Name != "" || t.Codec.CRF != nil {
		extension = t.Codec.Extension(".mp4")
	}
	return t.upscale(ctx, extension, video{clip: clip, start: func() (pipeline.Source, error) { return y4mSource{reader, interrupt}, nil }})
}

func (t *task) runVideo(ctx context.Context) error {
	tools, err := media.Find(t.FFmpeg)
	if err != nil {
		return err
	}
	source, err := tools.Probe(ctx, t.Input)
	if err != nil {
		return err
	}
	if source.Alpha {
		t.options.Notify("Any transparency in the video is dropped.")
	}
	var decoder *media.Decoder
	err = t.upscale(ctx, t.Codec.Extension(filepath.Ext(t.Input)), video{source.Clip, source, func() (_ pipeline.Source, err error) {
		decoder, err = tools.Decode(ctx, source)
		return decoder, err
	}})
	if err == nil && decoder.Damage() != "" {
		t.options.Notify(fmt.Sprintf("%s has damage, which may show in the output (ffmpeg says: %s).", t.Input, decoder.Damage()))
	}
	return err
}

// upscale writes a video under the user's name for it, or else with the given extension.
func (t *task) upscale(ctx context.Context, extension string, v video) error {
	t.Result.Output = t.outputPath(t.Input, extension)
	g, err := t.Target.Resolve(v.clip.Size(), v.clip.Aspect, t.defaultScale(), 2)
	if err != nil {
		return err
	}
	if t.Result.Output == Standard || extensionOf(t.Result.Output) == y4mExtension {
		return t.toY4M(ctx, v, g)
	}
	container, known := media.Containers[extensionOf(t.Result.Output)]
	if !known {
		return fmt.Errorf("a video cannot be written to %s; end the name with .mp4, .mkv, .mov, .webm or .y4m", t.Result.Output)
	}
	return t.toContainer(ctx, v, g, container)
}

func (t *task) toY4M(ctx context.Context, v video, g frame.Geometry) error {
	if t.Codec.Name != "" || t.Codec.CRF != nil {
		return errors.New("--codec and --crf do not apply to Y4M, which is uncompressed; name another kind of file with -o")
	}
	out := v.clip
	out.Width, out.Height, out.Aspect = g.Size.X, g.Size.Y, g.Aspect
	if out.Layout == frame.RGB {
		out.Layout, out.Matrix = frame.YUV444, frame.GuessMatrix(g.Size)
	}
	write := func(sink io.Writer) error {
		upscaler, err := t.prepare(ctx, g, v.clip.RGB(), out.Format, pipeline.WantedBuffers)
		if err != nil {
			return err
		}
		defer upscaler.Close()
		_, err = t.stream(ctx, v, upscaler, y4m.NewWriter(sink, out), "")
		return err
	}
	if t.Result.Output == Standard {
		return write(os.Stdout)
	}
	draft, err := t.newDraft()
	if err != nil {
		return err
	}
	defer draft.discard()
	if err := draft.write(ctx, write); err != nil {
		return err
	}
	return draft.commit()
}

func (t *task) toContainer(ctx context.Context, v video, g frame.Geometry, container media.Container) error {
	tools, err := media.Find(t.FFmpeg)
	if err != nil {
		return err
	}
	var colour media.Colour
	if v.file != nil {
		colour = v.file.Colour
	}
	encoding := t.Codec.Plan(v.clip, colour, g, container)
	draft, err := t.newDraft()
	if err != nil {
		return err
	}
	defer draft.discard()
	upscaler, err := t.prepare(ctx, g, v.clip.RGB(), encoding.Clip.Format, pipeline.WantedBuffers)
	if err != nil {
		return err
	}
	defer upscaler.Close()
	segment := filepath.Join(draft.folder, "segment")
	if err := tools.TryEncoding(ctx, encoding, upscaler.Buffers()[0].Out, segment); err != nil {
		return err
	}
	mux, err := tools.PlanMux(ctx, encoding, v.file, segment, t.options.Notify)
	if err != nil {
		return err
	}
	for _, caveat := range encoding.Caveats(v.clip) {
		t.options.Notify(caveat)
	}

	encoder, err := tools.Encode(ctx, encoding, segment)
	if err != nil {
		return err
	}
	defer encoder.Close()
	stats, err := t.stream(ctx, v, upscaler, encoder, encoding.Advice())
	if err != nil {
		return err
	}
	if err := encoder.Finish(); err != nil {
		return err
	}
	if err := tools.Join(ctx, mux, segment, media.Span{Frames: stats.Frames, First: stats.First, Last: stats.Last}, draft.path); err != nil {
		return err
	}
	return draft.commit()
}

// stream takes all the frames to the sink. The advice is given once, if the sink proves the limit.
func (t *task) stream(ctx context.Context, v video, upscaler *engine.Upscaler, sink pipeline.Sink, advice string) (pipeline.Stats, error) {
	source, err := v.start()
	if err != nil {
		return pipeline.Stats{}, err
	}
	defer source.Close()
	t.Progress(Progress{Input: t.Input, Total: v.clip.Frames})
	stats, err := pipeline.Run(ctx, source, upscaler, sink, func(s pipeline.Stats) {
		bound := s.SinkBound()
		if bound && advice != "" {
			t.options.Notify(advice)
			advice = ""
		}
		t.Progress(Progress{Input: t.Input, Frames: s.Frames, Total: v.clip.Frames, Elapsed: s.Elapsed, EncoderBound: bound})
	})
	if err == nil && stats.Frames == 0 {
		err = errors.New("it holds no frames")
	}
	t.Frames, t.Info = stats.Frames, upscaler.Info()
	return stats, err
}
