// Command demo makes a small clip with sound in ./demo, and upscales it with the built-in model.
package main

import (
	"context"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"

	"upres"
)

func main() {
	if err := demo(); err != nil {
		fmt.Fprintln(os.Stderr, "demo:", err)
		os.Exit(1)
	}
}

func demo() error {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	defer stop()
	clip := filepath.Join("demo", "clip.mp4")
	if err := os.MkdirAll(filepath.Dir(clip), 0o777); err != nil {
		return err
	}
	// A dive into the Mandelbrot set, drawn large and reduced, as a camera would see it.
	ffmpeg := exec.CommandContext(ctx, "ffmpeg", "-nostdin", "-v", "error", "-y",
		"-f", "lavfi", "-i", "mandelbrot=size=640x360:rate=24:maxiter=256:end_pts=120,scale=320:180,format=yuv420p",
		"-f", "lavfi", "-i", "sine=frequency=330:beep_factor=2", "-t", "2", "-crf", "16", clip)
	ffmpeg.Stderr = os.Stderr
	if err := ffmpeg.Run(); err != nil {
		return fmt.Errorf("making %s needs ffmpeg: %w", clip, err)
	}

	upscaler, err := upres.New(upres.Options{Notify: func(message string) { fmt.Println(message) }})
	if err != nil {
		return err
	}
	defer upscaler.Close()
	results, err := upscaler.Run(ctx, upres.Job{Inputs: []string{clip}, Overwrite: true})
	if err != nil {
		return err
	}
	r := results[0]
	fmt.Printf("Upscaled %d frames in %.1f s. Compare %s (320x180) with %s (%dx%d).\n", r.Frames, r.Seconds, clip, r.Output, r.Width, r.Height)
	return nil
}
