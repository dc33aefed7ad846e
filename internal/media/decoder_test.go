package media

import (
	"errors"
	"io"
	"os/exec"
	"path/filepath"
	"testing"
	"time"
)

// All of a clip of tiny frames fits in the pipe, so ffmpeg is gone while a slow model is still on the first.
func TestTimestampsOutliveFFmpeg(t *testing.T) {
	tools, err := Find("")
	if err != nil {
		t.Skip(err)
	}
	path := filepath.Join(t.TempDir(), "in.mkv")
	if err := exec.CommandContext(t.Context(), tools.FFmpeg, "-f", "lavfi", "-i", "color=s=8x8:r=25:d=40", "-c:v", "ffv1", path).Run(); err != nil {
		t.Fatal(err)
	}
	source, err := tools.Probe(t.Context(), path, Reading{})
	if err != nil {
		t.Fatal(err)
	}
	decoder, err := tools.Decode(t.Context(), source)
	if err != nil {
		t.Fatal(err)
	}
	defer decoder.Close()
	time.Sleep(decoder.child.WaitDelay + time.Second)
	rgb := make([]byte, source.Clip.RGB().Bytes())
	for i := range int64(1000) {
		if timestamp, err := decoder.Read(rgb); timestamp != 40*i || err != nil {
			t.Fatalf("frame %d is at %d ms, %v", i, timestamp, err)
		}
	}
	if _, err := decoder.Read(rgb); !errors.Is(err, io.EOF) {
		t.Errorf("after the last frame comes %v", err)
	}
}
