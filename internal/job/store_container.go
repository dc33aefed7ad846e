package job

import (
	"context"
	"os"

	"upres/internal/frame"
	"upres/internal/journal"
	"upres/internal/media"
)

// containerStore keeps each segment as a small video, and has ffmpeg join them to the source's other streams.
type containerStore struct {
	tools    media.Tools
	encoding media.Encoding
	clip     frame.Clip
	source   *media.Source // nil for Y4M
	mux      media.Mux
}

func (s *containerStore) check(ctx context.Context, d *draft, blankFrame []byte) (journal.Settings, error) {
	trial, notify := d.path+"-trial", d.task.options.Notify
	if err := s.tools.TryEncoding(ctx, s.encoding, blankFrame, trial); err != nil {
		return nil, err
	}
	var err error
	if s.mux, err = s.tools.PlanMux(ctx, s.encoding, s.source, trial, notify); err != nil {
		return nil, err
	}
	for _, caveat := range s.encoding.Caveats(s.clip) {
		notify(caveat)
	}
	header, err := s.tools.StreamHeader(ctx, trial)
	return journal.Settings{"encoding": s.encoding.String() + header}, err
}

func (s *containerStore) space(frames int) (int64, bool) {
	return 2 * int64(frames) * s.encoding.FrameBytes(), false // the segments, and their copy in the output
}

func (s *containerStore) advice() string { return s.encoding.Advice() }

type encodedSegment struct {
	*media.Encoder
	store *containerStore
	path  string
}

func (s *containerStore) begin(ctx context.Context, j *journal.Journal, _ int) (segmentWriter, error) {
	path := j.NewFile("segment")
	encoder, err := s.tools.Encode(ctx, s.encoding, path)
	return encodedSegment{encoder, s, path}, err
}

func (w encodedSegment) finish(ctx context.Context, s *journal.Segment) error {
	if err := w.Finish(); err != nil {
		return err
	}
	info, err := os.Stat(w.path)
	if err != nil {
		return err
	}
	s.File, s.Bytes, s.Spread = info.Name(), info.Size(), w.Spread()
	return w.store.tools.VerifySegment(ctx, w.store.encoding, w.path, s.Span)
}

func (s *containerStore) join(ctx context.Context, d *draft, j *journal.Journal) error {
	var pieces []media.Piece
	var bytes int64
	for _, segment := range j.Segments() {
		pieces, bytes = append(pieces, media.Piece{Span: segment.Span, Name: segment.File}), bytes+segment.Bytes
	}
	if err := d.needSpace(ctx, bytes); err != nil {
		return err
	}
	path := j.NewFile("output")
	if err := s.tools.Join(ctx, s.mux, pieces, path); err != nil {
		return err
	}
	return d.commit(path)
}
