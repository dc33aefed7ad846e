// Package picture carries PNG and JPEG pictures to and from the engine's RGB frames.
package picture

import (
	"bufio"
	"bytes"
	"fmt"
	"image"
	"image/color"
	"image/jpeg"
	"image/png"
	"io"

	"upres/internal/frame"
)

// Recognise reports whether a file that starts with these bytes is a PNG or a JPEG.
func Recognise(start []byte) bool {
	return bytes.HasPrefix(start, []byte("\x89PNG")) || bytes.HasPrefix(start, []byte("\xff\xd8\xff"))
}

// Header is what is known of a picture before it is decoded.
type Header struct {
	// Format is the picture upright, as the engine takes it.
	Format      frame.Format
	orientation orientation
}

// ReadHeader reads the start of a file, and rewinds it.
func ReadHeader(file io.ReadSeeker) (Header, error) {
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return Header{}, err
	}
	config, _, err := image.DecodeConfig(file)
	if err != nil {
		return Header{}, damaged(err)
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return Header{}, err
	}
	h := Header{Format: frame.Format{Width: config.Width, Height: config.Height, Depth: 8}}
	if m := config.ColorModel; m == color.Gray16Model || m == color.RGBA64Model || m == color.NRGBA64Model {
		h.Format.Depth = 16
	}
	if h.orientation = readOrientation(bufio.NewReader(file)); h.orientation.transposed {
		h.Format.Width, h.Format.Height = config.Height, config.Width
	}
	if _, err := file.Seek(0, io.SeekStart); err != nil {
		return Header{}, err
	}
	return h, frame.CheckSize(h.Format.Size())
}

func damaged(err error) error {
	return fmt.Errorf("the picture is damaged, cut short or of a rare kind; save it again as PNG (%w)", err)
}

// Picture is a decoded picture.
type Picture struct {
	Header
	Grey, Transparent bool
	image             image.Image
}

// Decode reads the picture that the header came from.
func (h Header) Decode(file io.Reader) (*Picture, error) {
	decoded, _, err := image.Decode(file)
	if err != nil {
		return nil, damaged(err)
	}
	p := &Picture{Header: h, image: decoded, Grey: true}
	p.each(func(_ int, c color.NRGBA64) {
		p.Transparent = p.Transparent || c.A != 0xffff
		p.Grey = p.Grey && (c.A == 0 || c.R == c.G && c.G == c.B)
	})
	// A picture stored in colour stays so. The decoder hides whether one with transparency was.
	model := decoded.ColorModel()
	p.Grey = p.Grey && (p.Transparent || model == color.GrayModel || model == color.Gray16Model)
	return p, nil
}

// each visits the upright picture's pixels in order.
func (p *Picture) each(visit func(i int, c color.NRGBA64)) {
	at := straightColours(p.image)
	width, height := p.Format.Width, p.Format.Height
	for y := range height {
		for x := range width {
			visit(y*width+x, at(p.orientation.stored(x, y, width, height)))
		}
	}
}

// straightColours reads pixels without multiplying them by their alpha, which would lose faint ones.
func straightColours(picture image.Image) func(x, y int) color.NRGBA64 {
	widen := func(c color.NRGBA) color.NRGBA64 {
		return color.NRGBA64{R: uint16(c.R) * 257, G: uint16(c.G) * 257, B: uint16(c.B) * 257, A: uint16(c.A) * 257}
	}
	switch p := picture.(type) {
	case *image.NRGBA:
		return func(x, y int) color.NRGBA64 { return widen(p.NRGBAAt(x, y)) }
	case *image.NRGBA64:
		return p.NRGBA64At
	case *image.Paletted:
		return func(x, y int) color.NRGBA64 { return widen(color.NRGBAModel.Convert(p.At(x, y)).(color.NRGBA)) }
	default: // the decoders' other types are opaque
		opaque := picture.(image.RGBA64Image)
		return func(x, y int) color.NRGBA64 { return color.NRGBA64(opaque.RGBA64At(x, y)) }
	}
}

func (p *Picture) fill(rgb []byte, colour func(color.NRGBA64) [3]uint16) {
	shift := 16 - p.Format.Depth
	p.each(func(i int, c color.NRGBA64) {
		for channel, value := range colour(c) {
			p.Format.SetSample(rgb, 3*i+channel, int(value>>shift))
		}
	})
}

// FillAlpha writes the picture's alpha as a grey frame.
func (p *Picture) FillAlpha(rgb []byte) {
	p.fill(rgb, func(c color.NRGBA64) [3]uint16 { return [3]uint16{c.A, c.A, c.A} })
}

// FillFlat writes the picture as it looks on white.
func (p *Picture) FillFlat(rgb []byte) {
	p.fill(rgb, func(c color.NRGBA64) [3]uint16 {
		over := func(v uint16) uint16 { return 0xffff - uint16(uint32(0xffff-v)*uint32(c.A)/0xffff) }
		return [3]uint16{over(c.R), over(c.G), over(c.B)}
	})
}

// FillColour writes the picture's colours. Those of invisible pixels would show as a fringe
// once enlarged, so each takes the colour of the nearest pixel that can be seen.
func (p *Picture) FillColour(rgb []byte) {
	p.fill(rgb, func(c color.NRGBA64) [3]uint16 { return [3]uint16{c.R, c.G, c.B} })
	if !p.Transparent {
		return
	}
	const far = 0xffff
	width, size := p.Format.Width, 3*p.Format.SampleBytes()
	distance := make([]uint16, width*p.Format.Height)
	p.each(func(i int, c color.NRGBA64) {
		if c.A == 0 {
			distance[i] = far
		}
	})
	take := func(i, from int) {
		if from >= 0 && from < len(distance) && int(distance[from])+1 < int(distance[i]) {
			distance[i] = distance[from] + 1
			copy(rgb[i*size:][:size], rgb[from*size:])
		}
	}
	for i := range distance {
		take(i, i-width)
		if i%width > 0 {
			take(i, i-1)
		}
	}
	for i := len(distance) - 1; i >= 0; i-- {
		take(i, i+width)
		if i%width < width-1 {
			take(i, i+1)
		}
	}
}

const jpegQuality = 95

// WriteJPEG encodes an 8-bit result without transparency.
func (r *Result) WriteJPEG(w io.Writer) error {
	var picture image.Image = r
	if r.Grey { // the encoder knows grey only by this type
		picture = &image.Gray{Pix: ToGrey(r.Format, r.RGB, r.RGB[:0]), Stride: r.Format.Width, Rect: r.Bounds()}
	}
	return jpeg.Encode(w, picture, &jpeg.Options{Quality: jpegQuality})
}

// WritePNG encodes the result.
func (r *Result) WritePNG(w io.Writer) error { return png.Encode(w, r) }
