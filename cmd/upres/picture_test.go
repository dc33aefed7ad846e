package main

import (
	"bytes"
	"image"
	"image/color"
	"image/draw"
	"image/jpeg"
	"image/png"
	"reflect"
	"slices"
	"testing"
)

func paint(picture draw.Image, colour func(x, y int) color.Color) []byte {
	for y := range picture.Bounds().Dy() {
		for x := range picture.Bounds().Dx() {
			picture.Set(x, y, colour(x, y))
		}
	}
	var file bytes.Buffer
	if err := png.Encode(&file, picture); err != nil {
		panic(err)
	}
	return file.Bytes()
}

func (f *folder) picture(name string) image.Image {
	f.Helper()
	picture, _, err := image.Decode(bytes.NewReader(f.read(name)))
	f.must(err)
	return picture
}

var square = image.Rect(0, 0, 32, 32)

func ramp(x, y int) color.Color {
	return color.NRGBA64{R: uint16(2000*x + 7*y), G: uint16(2000 * y), B: 12345, A: 0xffff}
}

func TestPNGKeepsItsKindAndSamples(t *testing.T) {
	for _, source := range []draw.Image{image.NewGray(square), image.NewGray16(square), image.NewRGBA(square), image.NewRGBA64(square)} {
		t.Run(reflect.TypeOf(source).Elem().Name(), func(t *testing.T) {
			f := newFolder(t)
			f.env = []string{"PATH="}
			f.write("in.PNG", paint(source, ramp))
			f.upscale("in.PNG")
			got := f.picture("in_upres.PNG")
			f.equal("the kind", reflect.TypeOf(got), reflect.TypeOf(source))
			f.equal("the size", got.Bounds().Max, image.Pt(64, 64))
			for i := range 64 * 64 {
				if x, y := i%64, i/64; got.At(x, y) != source.At(x/2, y/2) {
					t.Fatalf("(%d, %d) is %v, want %v", x, y, got.At(x, y), source.At(x/2, y/2))
				}
			}
		})
	}
}

func TestTransparencyIsUpscaledWithoutAFringeAndFlattenedForJPEG(t *testing.T) {
	f := newFolder(t)
	f.write("in.png", paint(image.NewNRGBA(square), func(x, y int) color.Color {
		if (x-16)*(x-16)+(y-16)*(y-16) < 100 {
			return color.NRGBA{R: 255, A: 255}
		}
		return color.NRGBA{G: 255}
	}))
	f.upscale("in.png", "--scale", "3")
	got, soft := f.picture("in_upres.png").(*image.NRGBA), 0
	for pixel := range slices.Chunk(got.Pix, 4) {
		if pixel[3] > 0 && pixel[1] > 0 {
			t.Fatalf("a visible pixel is %v, with the hidden green in it", pixel)
		}
		if pixel[3] > 0 && pixel[3] < 255 {
			soft++
		}
	}
	if got.NRGBAAt(0, 0).A != 0 || got.NRGBAAt(48, 48).A != 255 || soft == 0 {
		t.Errorf("the corner is %v, the centre %v, and %d pixels are soft", got.At(0, 0), got.At(48, 48), soft)
	}

	f.upscale("in.png", "-o", "flat.jpg")
	f.equal("the corner", color.RGBAModel.Convert(f.picture("flat.jpg").At(0, 0)), color.RGBA{255, 255, 255, 255})
}

func TestJPEGIsTurnedUprightAndStaysGrey(t *testing.T) {
	f := newFolder(t)
	source := image.NewGray(image.Rect(0, 0, 32, 16))
	draw.Draw(source, image.Rect(0, 0, 8, 8), image.White, image.Point{}, draw.Src)
	var file bytes.Buffer
	f.must(jpeg.Encode(&file, source, nil))
	const turnedRight = "\xff\xd8\xff\xe1\x00\x22Exif\x00\x00MM\x00\x2a\x00\x00\x00\x08\x00\x01\x01\x12\x00\x03\x00\x00\x00\x01\x00\x06\x00\x00\x00\x00\x00\x00"
	f.write("in.jpg", append([]byte(turnedRight), file.Bytes()[2:]...))
	f.upscale("in.jpg")
	got := f.picture("in_upres.jpg").(*image.Gray)
	f.equal("the size", got.Rect.Max, image.Pt(32, 64))
	if got.GrayAt(28, 4).Y < 250 || got.GrayAt(4, 4).Y > 5 {
		t.Errorf("the top corners are %v and %v, want the white one on the right", got.At(4, 4), got.At(28, 4))
	}
}
