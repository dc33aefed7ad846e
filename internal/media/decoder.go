package media

import (
	"bufio"
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math"
	"strconv"
	"strings"
	"sync"

	"upres/internal/frame"
)

// Decoder reads a source's frames as RGB, each with its own timestamp. ffmpeg delivers
// the pixels unconverted on standard output, and prints the timestamps on standard error.
type Decoder struct {
	source     *Source
	child      *child
	stop       context.CancelFunc
	pixels     *bufio.Reader
	unpacker   *frame.Unpacker
	timestamps chan int64
	wait       func() error
	frames     int
	last       int64
}

const noTimestamp = math.MinInt64

func decodeArgs(s *Source) []string {
	c := s.Clip
	format, _ := rawFormat(c.Format)
	if c.Layout != frame.RGB && strings.HasPrefix(s.video.PixelFormat, "yuvj") {
		format = strings.Replace(format, "yuv", "yuvj", 1)
	}
	// The scaler does nothing for planar YUV, unless the size changes on the way.
	scale := fmt.Sprintf("scale=%d:%d:flags=bicubic+accurate_rnd+full_chroma_int", c.Width, c.Height)
	if c.Layout != frame.RGB {
		scale += fmt.Sprintf(":in_range=%s:out_range=%[1]s", rangeName(c.Format))
	}
	filters := []string{
		scale, "format=" + format, "settb=" + c.TimeBase.String(),
		// Only a frame that has some metadata is printed.
		"metadata=mode=delete", "metadata=mode=add:key=" + timestampKey + ":value=1", `metadata=mode=print:direct=1:file=pipe\\:2`,
	}
	return quiet("-copyts", "-i", fileURL(s.Path), "-map", "0:"+strconv.Itoa(s.video.Index), "-vf", strings.Join(filters, ","),
		"-fps_mode", "passthrough", "-enc_time_base", c.TimeBase.String(), "-flush_packets", "1", "-f", "rawvideo", "pipe:1")
}

const timestampKey = "upres"

// Decode starts ffmpeg. The Decoder must be closed.
func (t Tools) Decode(ctx context.Context, s *Source) (*Decoder, error) {
	pipe, childEnd, err := framePipe()
	if err != nil {
		return nil, err
	}
	defer func() { _ = childEnd.Close() }()
	ctx, stop := context.WithCancel(ctx)
	d := &Decoder{
		source: s, child: newChild(ctx, t.FFmpeg, decodeArgs(s)), stop: stop,
		pixels: bufio.NewReaderSize(pipe, 256<<10), unpacker: frame.NewUnpacker(s.Clip), timestamps: make(chan int64, 256),
	}
	d.child.Stdout, d.child.Stderr = childEnd, nil
	messages, err := d.child.StderrPipe()
	if err == nil {
		err = d.child.Start()
	}
	if err != nil {
		stop()
		return nil, errors.Join(err, pipe.Close())
	}
	context.AfterFunc(ctx, func() { _, _ = pipe.Close(), messages.Close() })
	// ffmpeg may exit long before its last timestamps are wanted, and Wait would throw them away.
	var listening sync.WaitGroup
	listening.Go(func() { d.listen(ctx, messages) })
	d.wait = sync.OnceValue(func() error {
		listening.Wait()
		return d.child.explain(d.child.Wait())
	})
	return d, nil
}

// listen sorts standard error into timestamps and complaints.
func (d *Decoder) listen(ctx context.Context, messages io.Reader) {
	defer close(d.timestamps)
	lines := bufio.NewReader(messages)
	for {
		line, err := lines.ReadSlice('\n')
		if timestamp, ok := parseTimestamp(line); ok {
			select {
			case d.timestamps <- timestamp:
			case <-ctx.Done():
			}
		} else if !bytes.HasSuffix(line, []byte(timestampKey+"=1\n")) {
			_, _ = d.child.log.Write(line)
		}
		if err != nil && !errors.Is(err, bufio.ErrBufferFull) {
			return
		}
	}
}

// parseTimestamp reads "frame:7 pts:3584 pts_time:0.29". Half a line from another of
// ffmpeg's threads may come before it.
func parseTimestamp(line []byte) (int64, bool) {
	head, _, found := bytes.Cut(line, []byte(" pts_time:"))
	at := bytes.LastIndex(head, []byte(" pts:"))
	if !found || at < 0 {
		return 0, false
	}
	digits := bytes.TrimSpace(head[at+len(" pts:"):])
	if string(digits) == "NOPTS" {
		return noTimestamp, true
	}
	timestamp, err := strconv.ParseInt(string(digits), 10, 64)
	return timestamp, err == nil
}

// Read implements pipeline.Source. Timestamps always rise.
func (d *Decoder) Read(rgb []byte) (int64, error) {
	if err := d.unpacker.Read(d.pixels, rgb); err != nil {
		return 0, d.finish(err)
	}
	timestamp, ok := <-d.timestamps
	c := d.source.Clip
	switch {
	case !ok:
		return 0, d.finish(errors.New("a frame came without its timestamp"))
	case timestamp == noTimestamp && d.frames == 0:
		timestamp = 0
	case timestamp == noTimestamp:
		timestamp = d.last + int64(math.Round(1/c.Rate.Float()/c.TimeBase.Float()))
	}
	if d.frames > 0 {
		timestamp = max(timestamp, d.last+1)
	}
	d.frames, d.last = d.frames+1, timestamp
	return timestamp, nil
}

// finish tells the true end of the video, io.EOF, from a failure. ffmpeg exits with 0
// from a file that is cut short.
func (d *Decoder) finish(cause error) error {
	for range d.timestamps {
		if errors.Is(cause, io.EOF) {
			cause = errors.New("a frame went missing")
		}
	}
	if err := d.wait(); err != nil {
		cause = err
	}
	if !errors.Is(cause, io.EOF) {
		return fmt.Errorf("decoding failed after %d frames: %w", d.frames, cause)
	}
	s := d.source
	reached := float64(d.last)*s.Clip.TimeBase.Float() + 1/s.Clip.Rate.Float()
	if damage := d.Damage(); damage != "" && (d.frames == 0 || reached < s.end-0.5) {
		return fmt.Errorf("it is damaged or cut short: its video stops at %.1f s of %.1f s (ffmpeg says: %s); "+
			"to keep what there is, copy it first with 'ffmpeg -i FILE -c copy NEW'", reached, s.end, damage)
	}
	return io.EOF
}

// Damage is what ffmpeg complained of and went past. It may be called once Read has returned io.EOF.
func (d *Decoder) Damage() string { return d.child.log.String() }

// Close ends ffmpeg and waits for it.
func (d *Decoder) Close() {
	d.stop()
	_ = d.wait()
}
