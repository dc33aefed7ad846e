package job

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"

	"upres/internal/frame"
	"upres/internal/media"
	"upres/internal/picture"
	"upres/internal/pipeline"
	"upres/internal/y4m"
)

const y4mExtension = ".y4m"

// runY4M upscales a file of the given size in bytes. A pipe has none, and a way to interrupt it instead.
func (t *task) runY4M(ctx context.Context, stream *bufio.Reader, size int64, interrupt func()) error {
	reader, err := y4m.NewReader(stream)
	if err != nil {
		return err
	}
	way := t.Reading.Deinterlace
	if asked := way != "" && way != media.Auto; way != media.Off && (asked || reader.Interlaced) {
		if _, err := media.Find(t.FFmpeg); err == nil && size > 0 {
			return t.runVideo(ctx, []string{t.Input}, t.Reading)
		} else if asked {
			return errors.New("--deinterlace needs ffmpeg, and a file rather than a pipe")
		}
		t.options.Notify("The Y4M is interlaced, which only ffmpeg can undo, and only in a file; its fields are upscaled together.")
	}
	v := video{clip: reader.Clip}
	v.clip.Frames = int(size / int64(y4m.FrameBytes(v.clip)))
	v.start = func(context.Context) (source, error) { return newY4MSource(reader, t.Reading, interrupt), nil }
	if size > 0 {
		v.files, v.start = []string{t.Input}, func(context.Context) (source, error) { return openY4M(t.Input, t.Reading) }
	}
	extension := y4mExtension
	if t.Codec.Chosen() {
		extension = t.Codec.Extension(".mp4")
	}
	return t.upscale(ctx, extension, v)
}

var fieldNotices = map[media.Deinterlace]string{
	media.ByFrame:  "Deinterlacing, to one frame from each two fields; --deinterlace field keeps all the motion, and --deinterlace off the fields.",
	media.Telecine: "Undoing telecine, to the film's own frames; --deinterlace overrides that.",
}

// runVideo upscales the input, which stands for the given files.
func (t *task) runVideo(ctx context.Context, files []string, reading media.Reading) error {
	tools, err := media.Find(t.FFmpeg)
	if err != nil {
		return err
	}
	file, err := tools.Probe(ctx, t.Input, reading)
	if err != nil {
		return err
	}
	if file.Alpha {
		t.options.Notify("Any transparency in the video is dropped.")
	}
	if notice := fieldNotices[file.Deinterlace]; notice != "" && file.Deinterlace != reading.Deinterlace {
		t.options.Notify(notice)
	}
	v := decodedVideo(tools, file)
	v.files = files
	return t.upscale(ctx, t.Codec.Extension(filepath.Ext(t.Input)), v)
}

// upscale writes a video under the user's name for it, or else with the given extension.
func (t *task) upscale(ctx context.Context, extension string, v video) error {
	t.Result.Output, v.clip.Frames = t.outputPath(t.Input, extension), t.Reading.Frames(v.clip)
	g, err := t.Target.Resolve(v.clip.Size(), v.clip.Aspect, t.defaultScale(), 2)
	if err == nil && v.files != nil && t.Result.Output != Standard {
		v.identity, err = identify(v.files)
	}
	if err != nil {
		return err
	}
	container, toContainer := media.Containers[extensionOf(t.Result.Output)]
	names, toSequence := parseSequence(t.Result.Output)
	switch {
	case toContainer:
		return t.toContainer(ctx, v, g, container)
	case !toSequence && t.Result.Output != Standard && extensionOf(t.Result.Output) != y4mExtension:
		return fmt.Errorf("a video cannot be written to %s; end the name with .mp4, .mkv, .mov, .webm or .y4m, or number pictures with %%04d.png", t.Result.Output)
	case t.Codec.Chosen():
		return errors.New("--codec, --crf and --encoder-options do not apply to Y4M or pictures; name another kind of file with -o")
	case toSequence:
		s := sequenceStore{names: names, kind: picture.Kinds[extensionOf(t.Result.Output)]}
		s.format = frame.Format{Width: g.Size.X, Height: g.Size.Y, Depth: s.kind.Depth(v.clip.RGB().Depth)}
		if s.encoder, err = t.webpEncoder(ctx, s.kind); err != nil {
			return err
		}
		t.makeFolder = true
		return t.produce(ctx, v, g, s.format, s)
	}
	out := v.clip
	out.Width, out.Height, out.Aspect = g.Size.X, g.Size.Y, g.Aspect
	if out.Layout == frame.RGB {
		out.Layout, out.Matrix = frame.YUV444, frame.GuessMatrix(g.Size)
	}
	if t.Result.Output == Standard {
		return t.toStandardOutput(ctx, v, g, out)
	}
	return t.produce(ctx, v, g, out.Format, y4mStore{out})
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
	return t.produce(ctx, v, g, encoding.Clip.Format, &containerStore{tools: tools, encoding: encoding, clip: v.clip, source: v.file})
}

// toStandardOutput has no segments, since what is written there cannot be kept.
func (t *task) toStandardOutput(ctx context.Context, v video, g frame.Geometry, out frame.Clip) error {
	upscaler, err := t.prepare(ctx, g, v.clip.RGB(), out.Format, pipeline.WantedBuffers)
	if err != nil {
		return err
	}
	defer upscaler.Close()
	frames, err := v.start(ctx)
	if err != nil {
		return err
	}
	defer frames.Close()
	stats, err := pipeline.Run(ctx, frames, upscaler, y4m.NewWriter(os.Stdout, out), t.newMeter(v, "").observe)
	if err != nil {
		return err
	}
	if t.Frames, t.Computed, t.Info = stats.Frames, stats.Computed, upscaler.Info(); t.Frames == 0 {
		return t.noFrames()
	}
	t.reportDamage(frames.Damage())
	return nil
}

func (t *task) noFrames() error {
	if t.Reading.Part() {
		return errors.New("it holds no frames in the part that --start and --duration choose")
	}
	return errors.New("it holds no frames")
}

func (t *task) reportDamage(damage string) {
	if damage != "" {
		t.options.Notify(fmt.Sprintf("%s has damage, which may show in the output (ffmpeg says: %s).", t.Input, damage))
	}
}
