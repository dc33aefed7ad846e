package main

import (
	"fmt"
	"io"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"upres"
	"upres/internal/rss"
)

// display shows messages and progress: as a bar on a terminal, and otherwise as plain lines.
type display struct {
	out      io.Writer
	terminal bool

	mutex    sync.Mutex
	bars     *mpb.Progress // nil between videos
	bar      *mpb.Bar
	status   atomic.Value  // the text beside the bar
	nextShow time.Duration // by the video's own clock
}

const (
	barInterval  = 100 * time.Millisecond
	lineInterval = 10 * time.Second
)

func (d *display) say(message string) {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.bars != nil {
		_, _ = fmt.Fprintln(d.bars, message)
	} else {
		_, _ = fmt.Fprintln(d.out, message)
	}
}

func (d *display) update(p upres.Progress) {
	if p.Frames == p.Resumed {
		d.close()
	}
	d.mutex.Lock()
	defer d.mutex.Unlock()
	switch {
	case p.Frames == p.Resumed:
		d.nextShow = 0
		if d.terminal {
			d.status.Store("starting")
			d.bars = mpb.New(mpb.WithOutput(d.out))
			d.bar = d.bars.AddBar(0, mpb.AppendDecorators(decor.Any(func(decor.Statistics) string { return d.status.Load().(string) })))
		}
	case p.Elapsed < d.nextShow && p.Frames != p.Total:
	case d.terminal:
		d.nextShow = p.Elapsed + barInterval
		d.status.Store(describe(p, rss.Peak()))
		if p.Total > 0 {
			d.bar.SetTotal(int64(max(p.Total, p.Frames)), false)
			d.bar.SetCurrent(int64(p.Frames))
		}
	default:
		d.nextShow = p.Elapsed + lineInterval
		_, _ = fmt.Fprintf(d.out, "%s: %s\n", filepath.Base(p.Input), describe(p, rss.Peak()))
	}
}

// close leaves the bar as it stands.
func (d *display) close() {
	d.mutex.Lock()
	defer d.mutex.Unlock()
	if d.bars != nil {
		d.bar.Abort(false)
		d.bars.Wait()
		d.bars = nil
	}
}

func describe(p upres.Progress, memory int64) string {
	fps := float64(p.Frames-p.Resumed) / max(p.Elapsed.Seconds(), 1e-3)
	text := fmt.Sprintf("%s, %.2f fps", countFrames(p.Frames), fps)
	if p.Total >= p.Frames {
		left := time.Duration(float64(p.Total-p.Frames) / fps * float64(time.Second))
		text = fmt.Sprintf("%d/%d frames, %.2f fps, %s left", p.Frames, p.Total, fps, left.Round(time.Second))
	}
	text += ", " + formatBytes(memory)
	if p.EncoderBound {
		text += ", encoder is the limit"
	}
	return text
}
