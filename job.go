package upres

import (
	"context"
	"errors"
	"time"

	"upres/internal/frame"
	"upres/internal/job"
	"upres/internal/media"
	"upres/internal/rss"
)

// Job is some videos or pictures and what is to be made of them. Only Inputs is required.
type Job struct {
	// Inputs are files, or numbered pictures such as "frames/%04d.png". A lone "-" is Y4M on standard input.
	Inputs []string
	// Output is a file, whose extension chooses its kind; a folder; or "-" for Y4M on standard
	// output. By default each output is NAME_upres.EXT beside its input.
	Output string

	// Scale or Size, but not both, sets the output's size; by default it is the model's scale.
	Scale float64
	// Size is WxH, or one of "720p", "1080p", "1440p", "4k" and "8k", which follow the orientation.
	Size string
	// Fit says how a picture of another shape meets Size: "contain" (the default), "cover" or "pad".
	Fit string

	// Codec is "h264", "hevc", "av1", "prores", "ffv1" or the name of an ffmpeg encoder.
	Codec string
	// CRF, unless nil, sets the encoder's quality; lower is better.
	CRF *int
	// EncoderOptions are further arguments for ffmpeg's encoder, such as {"-preset", "slow"}.
	EncoderOptions []string
	// FFmpeg is the path of an ffmpeg, or of its folder, that is not on the PATH.
	FFmpeg string

	// Start and Duration choose a part of each video. A Duration of 0 runs to the end.
	Start, Duration time.Duration
	// Deinterlace is "auto" (or empty), "off", "frame", "field" or "telecine".
	Deinterlace string
	// FPS is the rate of a video that is made from numbered pictures, such as "25", "23.976" or "30000/1001". By default it is 24.
	FPS string
	// SegmentFrames is how many frames are saved at a time; by default, about a minute's work.
	SegmentFrames int

	// Overwrite lets an existing file be replaced, though never an input.
	Overwrite bool
	// Progress, unless nil, is called as a video starts and after each of its frames. It must be quick.
	Progress func(Progress)
}

// Progress is the state of the video in hand.
type Progress struct {
	Input        string
	Frames       int // finished
	Resumed      int // of those, by an earlier run
	Total        int // an estimate; 0 when there is none
	Elapsed      time.Duration
	EncoderBound bool // the encoder, not the model, sets the pace
}

// Result is what became of one input. One that failed has only Input and Error.
type Result struct {
	Input          string  `json:"input"`
	Output         string  `json:"output,omitempty"`
	Width          int     `json:"width,omitempty"`
	Height         int     `json:"height,omitempty"`
	Frames         int     `json:"frames,omitempty"`
	ResumedFrames  int     `json:"resumed_frames,omitempty"`  // that an earlier run had finished
	ComputedFrames int     `json:"computed_frames,omitempty"` // neither resumed nor the same as the frame before
	Seconds        float64 `json:"seconds,omitempty"`         // that the work took
	Device         string  `json:"device,omitempty"`
	PeakRSSBytes   int64   `json:"peak_rss_bytes,omitempty"` // of this process, without ffmpeg
	Error          string  `json:"error,omitempty"`
}

// Run upscales the inputs in turn, and returns a Result for each that it reached. One that
// fails does not stop the rest; the error joins all the failures. An output appears under
// its name only when whole, and no process outlasts the call. A video that is not finished leaves
// its segments in OUTPUT.upres-part, and the same Job goes on from them.
func (u *Upscaler) Run(ctx context.Context, j Job) ([]Result, error) {
	target, err := frame.ParseTarget(j.Scale, j.Size, j.Fit)
	deinterlace, deinterlaceErr := media.ParseDeinterlace(j.Deinterlace)
	rate, rateErr := media.ParseRate(j.FPS)
	work := job.Job{
		Inputs: j.Inputs, Output: j.Output, Target: target, Codec: media.Codec{Name: j.Codec, CRF: j.CRF, Extra: j.EncoderOptions},
		Reading:      media.Reading{Deinterlace: deinterlace, Start: j.Start.Seconds(), Duration: j.Duration.Seconds()},
		SequenceRate: rate, SegmentFrames: j.SegmentFrames,
		FFmpeg: j.FFmpeg, Overwrite: j.Overwrite,
	}
	if err = errors.Join(err, deinterlaceErr, rateErr, work.Validate()); err != nil {
		return nil, usageError{err}
	}
	if j.Progress != nil {
		work.Progress = func(p job.Progress) { j.Progress(Progress(p)) }
	}
	var results []Result
	for _, r := range u.runner.Run(ctx, work) {
		if r.Err != nil {
			results, err = append(results, Result{Input: r.Input, Error: r.Err.Error()}), errors.Join(err, r.Err)
			continue
		}
		results = append(results, Result{
			Input: r.Input, Output: r.Output, Width: r.Size.X, Height: r.Size.Y, Frames: r.Frames,
			ResumedFrames: r.Resumed, ComputedFrames: r.Computed,
			Seconds: r.Elapsed.Seconds(), Device: r.Info.Device, PeakRSSBytes: rss.Peak(),
		})
	}
	return results, err
}
