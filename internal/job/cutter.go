package job

import (
	"context"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"time"

	"upres/internal/engine"
	"upres/internal/frame"
	"upres/internal/journal"
	"upres/internal/pipeline"
)

// A segment is about a minute of work, but not so few frames that its key frame would show in the file's size.
const (
	segmentWork   = time.Minute
	segmentFrames = 48
)

// cutter fills one gap of a journal on one device. Decoder and model run on without a break;
// it stands on both sides of them, and gives each segment's frames to a writer of its own.
type cutter struct {
	ctx      context.Context
	store    store
	journal  *journal.Journal
	upscaler *engine.Upscaler
	limit    int // frames in a segment; 0 goes by the clock

	source    source
	read, end int             // frame numbers; end is 0 when the source decides
	marks     chan frame.Mark // of the frames between Read and Write

	writer  segmentWriter // nil between segments
	span    frame.Span
	started time.Time
}

func (c *cutter) fill(v video, gap journal.Gap, observe func(pipeline.Stats)) (pipeline.Stats, error) {
	var err error
	if c.source, err = v.open(c.ctx, gap.After, c.upscaler.Buffers()[0].In); err != nil {
		return pipeline.Stats{}, err
	}
	defer c.Close()
	defer c.closeWriter()
	if c.read, c.marks, c.started = gap.After.Number, make(chan frame.Mark, pipeline.MaxAhead), time.Now(); gap.Frames > 0 {
		c.end = c.read + gap.Frames
	}
	stats, err := pipeline.Run(c.ctx, c, c.upscaler, c, observe)
	if err == nil && c.writer != nil {
		err = c.finishSegment()
	}
	if err == nil && c.end == 0 && c.read > 0 {
		err = c.journal.SetTotal(c.read)
	}
	return stats, err
}

// Read implements pipeline.Source.
func (c *cutter) Read(rgb []byte) (int64, error) {
	if c.end > 0 && c.read == c.end {
		return 0, io.EOF
	}
	timestamp, err := c.source.Read(rgb)
	if errors.Is(err, io.EOF) && c.end > 0 {
		return 0, errDecodedDifferently(c.read)
	} else if err != nil {
		return 0, err
	}
	c.read++
	c.marks <- frame.Mark{Number: c.read, Timestamp: timestamp, Checksum: crc32.ChecksumIEEE(rgb)}
	return timestamp, nil
}

func errDecodedDifferently(frames int) error {
	return fmt.Errorf("its first %d frames are not those that the earlier run found; use the same ffmpeg, or delete the %s folder", frames, workSuffix)
}

// Close implements pipeline.Source.
func (c *cutter) Close() { c.source.Close() }

// Write implements pipeline.Sink. One segment is finished before the next is begun, so that
// there is never a second encoder's memory.
func (c *cutter) Write(pixels []byte, timestamp int64) error {
	mark := <-c.marks
	if c.writer == nil {
		writer, err := c.store.begin(c.ctx, c.journal, mark.Number-1)
		if err != nil {
			return err
		}
		c.writer, c.span = writer, frame.Span{First: timestamp}
	}
	if err := c.writer.Write(pixels, timestamp); err != nil {
		return err
	}
	c.span.Frames, c.span.Last = c.span.Frames+1, mark
	if full(c.limit, c.span.Frames, time.Since(c.started)) {
		return c.finishSegment()
	}
	return nil
}

func full(limit, frames int, work time.Duration) bool {
	return frames == limit || limit == 0 && frames >= segmentFrames && work >= segmentWork
}

func (c *cutter) finishSegment() error {
	defer c.closeWriter()
	segment := journal.Segment{Span: c.span, Damage: c.source.Damage()}
	if err := c.writer.finish(c.ctx, &segment); err != nil {
		return err
	}
	if err := c.journal.SetGrid(c.upscaler.Info().Tiles); err != nil {
		return err
	}
	c.started = time.Now()
	return c.journal.Add(segment)
}

func (c *cutter) closeWriter() {
	if c.writer != nil {
		c.writer.Close()
		c.writer = nil
	}
}
