package job

import (
	"cmp"
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"image"
	"io"
	"maps"
	"os"
	"strings"

	"github.com/shirou/gopsutil/v4/disk"

	"upres/internal/engine"
	"upres/internal/frame"
	"upres/internal/hostmem"
	"upres/internal/journal"
	"upres/internal/pipeline"
)

// store is a kind of output, which is made in segments and then joined.
type store interface {
	// check tries what may fail later. It returns what, beside the source and the model, decides a segment's bytes.
	check(ctx context.Context, d *draft, blankFrame []byte) (journal.Settings, error)
	// space is the most room that the frames take at any time. It may be a guess.
	space(frames int) (bytes int64, exact bool)
	// begin starts a segment that follows the given number of frames.
	begin(ctx context.Context, j *journal.Journal, after int) (segmentWriter, error)
	// join makes the output from all the segments, and gives it its name.
	join(ctx context.Context, d *draft, j *journal.Journal) error
	// advice is what to say if writing proves the slowest stage, or empty.
	advice() string
}

// segmentWriter takes one segment's frames. It must be closed.
type segmentWriter interface {
	pipeline.Sink
	// finish completes and verifies the segment, and fills in where it is.
	finish(ctx context.Context, s *journal.Segment) error
	Close()
}

// produce upscales a video into a store. It computes only what the journal lacks.
func (t *task) produce(ctx context.Context, v video, g frame.Geometry, out frame.Format, s store) (err error) {
	d, err := t.newDraft()
	if err != nil {
		return err
	}
	defer d.close()
	spec := g.Spec(v.clip.RGB(), out)
	upscaler, err := t.prepare(ctx, g, spec.In, spec.Out, pipeline.WantedBuffers)
	if err != nil {
		return err
	}
	defer func() {
		if upscaler != nil {
			upscaler.Close()
		}
	}()
	settings, err := s.check(ctx, d, upscaler.Buffers()[0].Out)
	if err != nil {
		return err
	}
	settings["size"], settings["part"] = fmt.Sprint(spec), fmt.Sprint(t.Reading.Start, t.Reading.Duration)
	j, err := t.openJournal(d, v, settings)
	if err != nil {
		return err
	}
	defer func() {
		if _ = j.Close(); v.identity == "" {
			journal.Remove(j.Folder) // a pipe cannot be read again
		} else if err != nil && !d.finished && j.Frames() > 0 {
			t.options.Notify(fmt.Sprintf("%d finished frames are kept in %s; the same command goes on from there.", j.Frames(), d.folder))
		}
	}()
	if err := t.checkSpace(ctx, d, j, s, v.clip.Frames); err != nil {
		return err
	}
	if grid := cmp.Or(j.Grid(), t.frugalGrid(upscaler.Info(), spec)); grid.X > 0 && grid != upscaler.Info().Tiles && t.options.Tile == 0 {
		upscaler.Close()
		if upscaler, err = t.engine.PrepareGrid(ctx, spec, pipeline.WantedBuffers, grid); err != nil {
			return err
		}
	}
	if err := t.fillGaps(ctx, v, upscaler, s, j); err != nil {
		return d.explain(err)
	}
	if identity, _ := identify(v.files); v.identity != "" && identity != v.identity {
		return errors.New("it changed while it was being upscaled; run the command again once it is complete")
	}
	return d.explain(s.join(ctx, d, j))
}

// frugalGrid is the tiles that leave room in 1.4 GB for an encoder at 4K, or zero if none are needed.
// It is only for the built-in models, whose tiles are exact and overlap little.
func (t *task) frugalGrid(info engine.Info, spec frame.Spec) image.Point {
	const share, side = 400 << 20, 1024
	if t.model != nil || t.options.Memory != 0 || info.DeviceBytes > 0 || info.HostBytes <= share {
		return image.Point{}
	}
	return spec.In.Size().Add(image.Pt(side-1, side-1)).Div(side)
}

func (t *task) fillGaps(ctx context.Context, v video, upscaler *engine.Upscaler, s store, j *journal.Journal) error {
	t.Resumed = j.Frames()
	meter := t.newMeter(v, s.advice())
	damage := ""
	for _, gap := range j.Gaps() {
		c := cutter{ctx: ctx, store: s, journal: j, upscaler: upscaler, limit: t.SegmentFrames}
		stats, err := c.fill(v, gap, meter.observe)
		if err != nil {
			return err
		}
		meter.add(stats)
		damage = cmp.Or(damage, c.source.Damage())
	}
	if t.Frames, t.Info = j.Frames(), upscaler.Info(); t.Frames == 0 {
		return t.noFrames()
	}
	for _, segment := range j.Segments() {
		damage = cmp.Or(damage, segment.Damage)
	}
	t.reportDamage(damage)
	return nil
}

func (t *task) openJournal(d *draft, v video, output journal.Settings) (*journal.Journal, error) {
	settings := journal.Settings{"input": v.identity, "model": t.modelSum, "deinterlacing": "", "frame rate": v.clip.Rate.String()}
	if v.file != nil {
		settings["deinterlacing"] = string(v.file.Deinterlace)
	}
	if v.identity == "" {
		settings["input"] = d.path // which no other run has
	}
	maps.Copy(settings, output)
	j, err := journal.Open(d.folder, settings)
	if err != nil {
		return nil, d.explain(err)
	}
	if j.Spoilt > 0 {
		t.options.Notify(fmt.Sprintf("%d of the segments in %s are damaged, and will be made again.", j.Spoilt, d.folder))
	}
	if j.Frames() > 0 {
		t.options.Notify(fmt.Sprintf("Resuming: %d frames are already finished.", j.Frames()))
	} else if changed := j.Differences(settings); len(changed) > 0 {
		t.options.Notify(fmt.Sprintf("Starting afresh: the unfinished work in %s differs in its %s. It is kept until the output is finished.",
			d.folder, strings.Join(changed, ", ")))
	}
	return j, nil
}

// checkSpace refuses what cannot fit, and warns of what may not.
func (t *task) checkSpace(ctx context.Context, d *draft, j *journal.Journal, s store, frames int) error {
	needed, exact := s.space(frames)
	for _, segment := range j.Segments() {
		needed -= segment.Bytes
	}
	err := d.needSpace(ctx, needed)
	if err != nil && !exact {
		t.options.Notify(fmt.Sprintf("By a rough guess, %v.", err))
		return nil
	}
	return err
}

// needSpace passes a drive that does not tell its free space.
func (d *draft) needSpace(ctx context.Context, bytes int64) error {
	if usage, err := disk.UsageWithContext(ctx, d.folder); err == nil && usage.Total > 0 && bytes > int64(usage.Free) {
		return fmt.Errorf("%s needs %s more, and its disk has %s free; make room, or choose another disk with -o",
			d.task.Result.Output, hostmem.Format(bytes), hostmem.Format(int64(usage.Free)))
	}
	return nil
}

// wholeFileBytes is the most that is read to identify an input.
const wholeFileBytes = 256 << 20

// identify is a text that changes with the files. Small ones are known by their contents,
// so they may be copied; large ones by their first bytes, their size and their time of change.
func identify(paths []string) (string, error) {
	hash := sha256.New()
	for _, path := range paths {
		file, err := os.Open(path)
		if err != nil {
			return "", err
		}
		info, err := file.Stat()
		if err == nil {
			sample := info.Size()
			if sample > wholeFileBytes/int64(len(paths)) {
				sample = wholeFileBytes / 64 / int64(len(paths))
				_, _ = fmt.Fprint(hash, info.Size(), info.ModTime().UnixNano())
			}
			_, err = io.CopyN(hash, file, sample)
		}
		if err := errors.Join(err, file.Close()); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf("%x", hash.Sum(nil)), nil
}
