package media

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"math"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// Mux says what goes into the output beside the new video.
type Mux struct {
	encoding Encoding
	source   *Source // nil when there is only the video
	tracks   []track // the video among them
}

// track is a stream of the source and the way in which it is carried over.
type track struct {
	stream
	codec      string // "copy" or an encoder
	attachment string // the file that a cover was saved to, for a container that attaches covers
}

const copyCodec = "copy"

// PlanMux finds out, by trying it on a segment, which of the source's streams the container
// holds. It converts or leaves out the others, and says so. The source may be nil.
func (t Tools) PlanMux(ctx context.Context, e Encoding, s *Source, segment string, notify func(string)) (Mux, error) {
	m := Mux{encoding: e, source: s}
	if s == nil {
		return m, nil
	}
	// A trial writes to no disk, so that a full one is not taken for a refusal.
	try := func(tracks ...track) error {
		trial := Mux{e, s, tracks}
		return run(ctx, t.FFmpeg, trial.args(nil, segment, []string{"-t", "2"}, os.DevNull), nil)
	}
	leaveOut := func(other stream) {
		notify(fmt.Sprintf("Leaving out %s, which %s cannot hold.", other, e.container))
	}
	for _, other := range s.streams {
		next := track{stream: other, codec: copyCodec}
		switch {
		case other.Type == "data":
			// Time codes and chapter titles are written anew from the metadata.
			if other.Tag != "tmcd" && other.Tag != "text" {
				notify(fmt.Sprintf("Leaving out %s.", other))
			}
			continue
		case other.Type == "attachment" && e.container != matroska:
			leaveOut(other)
			continue
		case other.Disposition.Cover == 1 && e.container == matroska:
			next.attachment = filepath.Join(filepath.Dir(segment), "cover"+strconv.Itoa(other.Index))
			args := quiet("-i", fileURL(s.Path), "-map", "0:"+strconv.Itoa(other.Index), "-c", copyCodec, "-frames:v", "1",
				"-f", "rawvideo", fileURL(next.attachment))
			if err := run(ctx, t.FFmpeg, args, nil); err != nil {
				return m, fmt.Errorf("its cover cannot be read: %w", err)
			}
		}
		m.tracks = append(m.tracks, next)
	}
	if len(m.tracks) == 1 || try(m.tracks...) == nil {
		return m, nil
	}

	video := track{stream: s.video, codec: copyCodec}
	if err := try(video); err != nil {
		return m, err
	}
	var kept []track
	for _, next := range m.tracks {
		if next.Index != video.Index && try(video, next) != nil {
			next.codec = e.container.substitute(next.Type)
			held := next.codec != "" && try(video, next) == nil
			if ctx.Err() != nil {
				return m, ctx.Err()
			}
			if !held {
				leaveOut(next.stream)
				continue
			}
			notify(fmt.Sprintf("Converting %s with %s, as %s cannot hold it.", next.stream, next.codec, e.container))
		}
		kept = append(kept, next)
	}
	m.tracks = kept
	return m, try(kept...)
}

func (s stream) String() string {
	return fmt.Sprintf("stream %d (%s)", s.Index, strings.TrimSpace(s.Type+" "+s.Codec))
}

// substitute is the encoder for a type of stream that cannot be copied, if there is one.
func (c Container) substitute(streamType string) string {
	switch c {
	case matroska:
		return map[string]string{"audio": "flac", "subtitle": "ass"}[streamType]
	case webm:
		return map[string]string{"audio": "libopus", "subtitle": "webvtt"}[streamType]
	default:
		return map[string]string{"audio": "aac", "subtitle": "mov_text"}[streamType]
	}
}

// args builds the command, given the options for each of its two inputs.
func (m Mux) args(segmentOptions []string, segment string, sourceOptions []string, path string) []string {
	args := slices.Concat(quiet(segmentOptions...), []string{"-i", fileURL(segment)})
	if m.source == nil {
		args = append(args, "-c", copyCodec)
	} else {
		args = append(append(args, sourceOptions...), "-i", fileURL(m.source.Path), "-map_metadata", "1", "-map_chapters", "1")
	}
	// The video goes first, and ffmpeg puts attached files last.
	tracks := slices.Clone(m.tracks)
	rank := func(t track) int {
		switch {
		case t.Index == m.source.video.Index:
			return 0
		case t.attachment != "":
			return 2
		}
		return 1
	}
	slices.SortStableFunc(tracks, func(a, b track) int { return rank(a) - rank(b) })
	for i, t := range tracks {
		n := strconv.Itoa(i)
		tag := func(name, value string) {
			if value != "" {
				args = append(args, "-metadata:s:"+n, name+"="+value)
			}
		}
		switch {
		case i == 0:
			args = append(args, "-map", "0:0", "-c:0", copyCodec)
			tag("language", t.Tags.Language)
			tag("title", t.Tags.Title)
		case t.attachment != "":
			kind := strings.TrimPrefix(t.Codec, "m") // mjpeg or png
			args = append(args, "-attach", fileURL(t.attachment))
			tag("mimetype", "image/"+kind)
			tag("filename", "cover."+kind)
			tag("filename", t.Tags.Filename)
		default:
			args = append(args, "-map", "1:"+strconv.Itoa(t.Index), "-c:"+n, t.codec)
			if t.codec == "aac" || t.codec == "libopus" {
				args = append(args, "-b:"+n, strconv.Itoa(128_000*max(t.Channels, 1)))
			}
		}
	}
	if m.encoding.container.quickTime() && path != os.DevNull { // this reads the file back
		args = append(args, "-movflags", "+faststart")
	}
	return slices.Concat(args, []string{"-avoid_negative_ts", "disabled"}, m.encoding.muxerArgs(path))
}

// Span is the frames that were encoded, by the source's timestamps.
type Span struct {
	Frames      int
	First, Last int64
}

func (m Mux) origin() float64 {
	if m.source == nil {
		return 0
	}
	return m.source.origin
}

// seconds is the time in the output of one of the source's timestamps.
func (m Mux) seconds(timestamp int64) float64 {
	return float64(timestamp)*m.encoding.Clip.TimeBase.Float() - m.origin()
}

func (m Mux) joinArgs(segment string, span Span, path string) []string {
	offset := func(seconds float64) []string {
		return []string{"-itsoffset", strconv.FormatFloat(seconds, 'f', 6, 64)}
	}
	return m.args(append([]string{"-copyts"}, offset(m.seconds(span.First))...), segment, offset(0-m.origin()), path)
}

// Join writes the output, and reads it back to check that it has every frame at its time.
func (t Tools) Join(ctx context.Context, m Mux, segment string, span Span, path string) error {
	if err := run(ctx, t.FFmpeg, m.joinArgs(segment, span, path), nil); err != nil {
		return fmt.Errorf("writing the output failed: %w", err)
	}
	list, sink := io.Pipe()
	go func() {
		args := []string{"-v", "error", "-select_streams", "v:0", "-show_entries", "packet=pts_time", "-of", "default=nw=1:nk=1", fileURL(path)}
		sink.CloseWithError(run(ctx, t.FFprobe, args, sink))
	}()
	frames, first, last := 0, math.Inf(1), math.Inf(-1)
	lines := bufio.NewScanner(list)
	for ; lines.Scan(); frames++ {
		if seconds, err := strconv.ParseFloat(lines.Text(), 64); err == nil {
			first, last = min(first, seconds), max(last, seconds)
		}
	}
	if err := lines.Err(); err != nil {
		return fmt.Errorf("the output cannot be read back: %w", err)
	}
	// Containers round to milliseconds, and Matroska has no time before zero.
	wantFirst, wantLast := m.seconds(span.First), m.seconds(span.Last)
	tolerance := 0.002 + max(-wantFirst, 0)
	if frames != span.Frames || !(math.Abs(first-wantFirst) <= tolerance && math.Abs(last-wantLast) <= tolerance) {
		return fmt.Errorf("the output has %d frames from %.3f s to %.3f s, where %d from %.3f s to %.3f s were written; is the disk full?",
			frames, first, last, span.Frames, wantFirst, wantLast)
	}
	return nil
}
