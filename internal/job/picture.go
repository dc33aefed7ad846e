package job

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"upres/internal/frame"
	"upres/internal/picture"
)

var pictureExtensions = []string{".png", ".jpg", ".jpeg"}

func (t *task) runPicture(ctx context.Context, file *os.File) error {
	extension := filepath.Ext(t.Input)
	if !slices.Contains(pictureExtensions, extensionOf(t.Input)) {
		extension = ".png"
	}
	t.Result.Output = t.outputPath(t.Input, extension)
	if !slices.Contains(pictureExtensions, extensionOf(t.Result.Output)) {
		return fmt.Errorf("a picture cannot be written to %s; end the name with .png or .jpg", t.Result.Output)
	}
	toPNG := extensionOf(t.Result.Output) == ".png"
	header, err := picture.ReadHeader(file)
	if err != nil {
		return err
	}
	g, err := t.Target.Resolve(header.Format.Size(), frame.Square, t.defaultScale(), 1)
	if err != nil {
		return err
	}
	result := picture.Result{Format: frame.Format{Width: g.Size.X, Height: g.Size.Y, Depth: 8}}
	if toPNG {
		result.Format.Depth = header.Format.Depth
	} else if max(g.Size.X, g.Size.Y) > maxJPEGSide {
		return fmt.Errorf("%dx%d is too large for JPEG; end the name with .png", g.Size.X, g.Size.Y)
	}
	draft, err := t.newDraft()
	if err != nil {
		return err
	}
	defer draft.discard()
	// The budget comes before decoding, so that a small file cannot unfold into a picture that fills the memory.
	upscaler, err := t.prepare(ctx, g, header.Format, result.Format, 1)
	if err != nil {
		return err
	}
	defer upscaler.Close()
	source, err := header.Decode(file)
	if err != nil {
		return err
	}

	buffers := upscaler.Buffers()[0]
	result.RGB, result.Grey = buffers.Out, source.Grey
	if source.Transparent && toPNG {
		source.FillAlpha(buffers.In)
		if err := upscaler.Run(ctx, buffers); err != nil {
			return err
		}
		result.Alpha = picture.AlphaPlane(result.Format, buffers.Out)
	}
	fill, encode := source.FillFlat, result.WriteJPEG
	if toPNG {
		fill, encode = source.FillColour, result.WritePNG
	}
	fill(buffers.In)
	if err := upscaler.Run(ctx, buffers); err != nil {
		return err
	}
	t.Frames, t.Info = 1, upscaler.Info()
	if err := draft.write(ctx, encode); err != nil {
		return err
	}
	return draft.commit()
}

const maxJPEGSide = 65535
