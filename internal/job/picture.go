package job

import (
	"bytes"
	"context"
	"fmt"
	"image"
	"io"
	"os"
	"path/filepath"

	"upres/internal/frame"
	"upres/internal/media"
	"upres/internal/picture"
)

func (t *task) runPicture(ctx context.Context, file *os.File, sourceKind picture.Kind) error {
	extension := filepath.Ext(t.Input)
	if picture.Kinds[extensionOf(t.Input)] == "" {
		extension = ".png"
	}
	t.Result.Output = t.outputPath(t.Input, extension)
	kind := picture.Kinds[extensionOf(t.Result.Output)]
	if kind == "" {
		return fmt.Errorf("a picture cannot be written to %s; end the name with .png, .jpg, .webp or .tif", t.Result.Output)
	}
	header, err := picture.ReadHeader(file, sourceKind)
	if err != nil {
		return err
	}
	g, err := t.Target.Resolve(header.Format.Size(), frame.Square, t.defaultScale(), 1)
	if err != nil {
		return err
	}
	result := picture.Result{Format: frame.Format{Width: g.Size.X, Height: g.Size.Y, Depth: kind.Depth(header.Format.Depth)}}
	if err := kind.Holds(result.Format); err != nil {
		return err
	}
	encoder, err := t.webpEncoder(ctx, kind)
	if err != nil {
		return err
	}
	draft, err := t.newDraft()
	if err != nil {
		return err
	}
	defer draft.close()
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
	result.RGB, result.Grey, result.Metadata = buffers.Out, source.Grey, header.Metadata
	for _, caveat := range append(header.Caveats, result.Adapt(kind, source.Transparent)...) {
		t.options.Notify(t.Input + ": " + caveat)
	}
	if source.Transparent && kind != picture.JPEG {
		source.FillAlpha(buffers.In)
		if err := upscaler.Run(ctx, buffers); err != nil {
			return err
		}
		result.Alpha = picture.AlphaPlane(result.Format, buffers.Out)
	}
	if kind == picture.JPEG {
		source.FillFlat(buffers.In)
	} else {
		source.FillColour(buffers.In)
	}
	if err := upscaler.Run(ctx, buffers); err != nil {
		return err
	}
	t.Frames, t.Computed, t.Info = 1, 1, upscaler.Info()
	if err := draft.write(ctx, draft.path, func(w io.Writer) error { return result.Write(w, kind, encoder) }); err != nil {
		return err
	}
	return draft.commit(draft.path)
}

// webpEncoder is nil for any other kind. It is tried on one pixel, since not every ffmpeg has libwebp.
func (t *task) webpEncoder(ctx context.Context, kind picture.Kind) (picture.WebPEncoder, error) {
	if kind != picture.WebP {
		return nil, nil
	}
	tools, err := media.Find(t.FFmpeg)
	if err != nil {
		return nil, fmt.Errorf("WebP is written by ffmpeg, so give -o a name that ends with .png; as for ffmpeg: %w", err)
	}
	encoder := func(size image.Point, rgba io.Reader) ([]byte, error) { return tools.EncodeWebP(ctx, size, rgba) }
	_, err = encoder(image.Pt(1, 1), bytes.NewReader(make([]byte, 4)))
	return encoder, err
}
