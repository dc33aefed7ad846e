// Package media is everything that knows ffmpeg and ffprobe.
//
// A video is made in two steps. An Encoder writes frames into a segment, a file of video
// alone whose timestamps start at zero. Join then copies the segments and the source's other
// streams into the output, and restores each segment's first timestamp. Only the three standard
// streams of a child are used, since Windows passes on no others.
package media

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"
	"time"
)

// Tools is an ffmpeg and its ffprobe.
type Tools struct {
	FFmpeg, FFprobe string
}

// Find locates the tools: on the PATH, or by the path of ffmpeg or of its folder.
func Find(path string) (Tools, error) {
	name := path
	if path == "" {
		name = "ffmpeg"
	} else if info, err := os.Stat(path); err == nil {
		if name, err = filepath.Abs(path); err != nil {
			return Tools{}, err
		}
		if info.IsDir() {
			name = filepath.Join(name, "ffmpeg")
		}
	}
	ffmpeg, err := exec.LookPath(name)
	if err == nil {
		ffmpeg, err = filepath.Abs(ffmpeg) // Join runs it in another folder
	}
	if err != nil && path != "" {
		return Tools{}, fmt.Errorf("--ffmpeg %s names no program that can be run; give the path of ffmpeg or of its folder", path)
	} else if err != nil {
		return Tools{}, errors.New("video needs ffmpeg, which is not on the PATH; install it (winget install ffmpeg, " +
			"brew install ffmpeg or apt install ffmpeg), or name it with --ffmpeg PATH")
	}
	for _, name := range []string{filepath.Join(filepath.Dir(ffmpeg), "ffprobe"), "ffprobe"} {
		if ffprobe, err := exec.LookPath(name); err == nil {
			return Tools{ffmpeg, ffprobe}, nil
		}
	}
	return Tools{}, fmt.Errorf("ffprobe is neither beside %s nor on the PATH; install the whole of ffmpeg", ffmpeg)
}

// fileURL keeps a name from being taken for an option or a protocol.
func fileURL(path string) string { return "file:" + path }

// quiet starts every ffmpeg command.
func quiet(args ...string) []string {
	return append([]string{"-nostdin", "-v", "error", "-y"}, args...)
}

// child is a process that dies with its context.
type child struct {
	*exec.Cmd
	log log
}

func newChild(ctx context.Context, program string, args []string) *child {
	c := &child{Cmd: exec.CommandContext(ctx, program, args...)}
	c.Env = append(os.Environ(), "AV_LOG_FORCE_NOCOLOR=1", "SVT_LOG=1")
	c.Stderr = &c.log
	c.WaitDelay = 2 * time.Second // a wrapper script's own child may hold the pipes
	return c
}

// explain words the result of Run or Wait.
func (c *child) explain(err error) error {
	if err == nil && !c.log.lostOutput {
		return nil
	}
	name := strings.TrimSuffix(filepath.Base(c.Path), ".exe")
	switch {
	case len(c.log.lines) == 0:
		return fmt.Errorf("%s stopped (%w)", name, err)
	case c.ProcessState != nil && !c.ProcessState.Exited():
		return fmt.Errorf("%s stopped (%w) after saying: %s", name, err, &c.log)
	}
	return fmt.Errorf("%s says: %s", name, &c.log)
}

// run runs a program to its end. Stdout may be nil.
func run(ctx context.Context, program string, args []string, stdout io.Writer) error {
	c := newChild(ctx, program, args)
	c.Stdout = stdout
	return c.explain(c.Run())
}

// probe decodes ffprobe's answer into report.
func (t Tools) probe(ctx context.Context, report any, args ...string) error {
	var output bytes.Buffer
	if err := run(ctx, t.FFprobe, append([]string{"-v", "error", "-of", "json"}, args...), &output); err != nil {
		return err
	}
	if err := json.Unmarshal(output.Bytes(), report); err != nil {
		return fmt.Errorf("%s gave an answer that cannot be read: %w", t.FFprobe, err)
	}
	return nil
}

// decimal is seconds as ffmpeg's options take them.
func decimal(seconds float64) string { return strconv.FormatFloat(seconds, 'f', 6, 64) }

// log keeps a child's first and last complaints, however many it makes.
type log struct {
	mutex   sync.Mutex // a decoder's log is read while it runs
	lines   []string
	partial []byte
	// lostOutput is set by the failures to write after which ffmpeg 5 still exits with 0.
	lostOutput bool
}

const (
	logLines     = 4
	logLineBytes = 300
)

var logPrefix = regexp.MustCompile(`\[[^\]]* @ [0-9a-fA-Fx]+\] *|file:`)

func (l *log) Write(text []byte) (int, error) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	for _, b := range text {
		if b == '\n' {
			l.add(l.partial)
			l.partial = l.partial[:0]
		} else if len(l.partial) < logLineBytes {
			l.partial = append(l.partial, b)
		}
	}
	return len(text), nil
}

func (l *log) add(text []byte) {
	line := strings.Trim(logPrefix.ReplaceAllString(string(text), ""), " .\r\n")
	if line == "" || slices.Contains(l.lines, line) || strings.HasPrefix(line, "Last message repeated") {
		return
	}
	l.lostOutput = l.lostOutput || strings.HasPrefix(line, "Error writing trailer") || strings.HasPrefix(line, "Error closing file")
	l.lines = append(l.lines[:min(len(l.lines), logLines-1)], line)
}

func (l *log) String() string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return strings.Join(l.lines, "; ")
}

func (l *log) forget() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.lines = nil
}

// pipeBytes is the capacity asked for a pipe of frames. The usual 4 to 64 KiB
// would take hundreds of task switches for each 4K frame.
const pipeBytes = 1 << 20
