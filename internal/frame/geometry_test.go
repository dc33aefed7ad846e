package frame

import (
	"fmt"
	"image"
	"math"
	"math/rand/v2"
	"testing"
)

func TestResolve(t *testing.T) {
	for _, c := range []struct {
		source    image.Point
		aspect    Ratio
		scale     float64
		size, fit string
		want      string
	}{
		{image.Pt(543, 337), Square, 0, "", "", "(2172,1348) 1/1 (0,0)-(2172,1348) {0 0 543 337}"},
		{image.Pt(543, 337), Square, 1.5, "", "", "(814,506) 1/1 (0,0)-(814,506) {0 0 543 337}"},
		{image.Pt(720, 480), Ratio{32, 27}, 2, "", "", "(1440,960) 32/27 (0,0)-(1440,960) {0 0 720 480}"},
		{image.Pt(720, 480), Ratio{32, 27}, 0, "1080P", "", "(1920,1080) 1/1 (0,0)-(1920,1080) {0 0 720 480}"},
		{image.Pt(90, 160), Square, 0, " 4K ", "", "(2160,3840) 1/1 (0,0)-(2160,3840) {0 0 90 160}"},
		{image.Pt(90, 160), Square, 0, "1920 × 1080", "", "(608,1080) 1/1 (0,0)-(608,1080) {0 0 90 160}"},
		{image.Pt(1152, 640), Square, 0, "4k", "contain", "(3840,2134) 1/1 (0,0)-(3840,2134) {0 0 1152 640}"},
		{image.Pt(1152, 640), Square, 0, "4k", "Pad", "(3840,2160) 1/1 (0,12)-(3840,2146) {0 0 1152 640}"},
		{image.Pt(200, 100), Square, 0, "400x400", "cover", "(400,400) 1/1 (0,0)-(400,400) {50 0 100 100}"},
	} {
		target, err := ParseTarget(c.scale, c.size, c.fit)
		if err != nil {
			t.Fatal(err)
		}
		g, err := target.Resolve(c.source, c.aspect, 4, 2)
		if got := fmt.Sprint(g.Size, g.Aspect, g.Place, g.Crop); err != nil || got != c.want {
			t.Errorf("%+v gives %s, %v", c, got, err)
		}
	}
}

func checkGeometry(t *testing.T, g Geometry, source image.Point) {
	t.Helper()
	c := g.Crop
	inside := c.X >= 0 && c.Y >= 0 && c.Width > 0 && c.Height > 0 && c.X+c.Width <= float64(source.X)+1e-6 && c.Y+c.Height <= float64(source.Y)+1e-6
	if CheckSize(g.Size) != nil || g.Place.Empty() || !g.Place.In(image.Rectangle{Max: g.Size}) || !inside {
		t.Fatalf("%v gives %+v", source, g)
	}
}

func TestEveryFitKeepsTheShape(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 5000 {
		source, box := image.Pt(1+random.IntN(4000), 1+random.IntN(4000)), image.Pt(2+2*random.IntN(4000), 2+2*random.IntN(4000))
		aspect, fit := Ratio{8 + random.Int64N(16), 16}, []string{contain, cover, pad}[random.IntN(3)]
		target, err := ParseTarget(0, fmt.Sprintf("%dx%d", box.X, box.Y), fit)
		if err != nil {
			t.Fatal(err)
		}
		g, _ := target.Resolve(source, aspect, 4, 2)
		checkGeometry(t, g, source)
		shape, width, height := g.Crop.Width*aspect.Float()/g.Crop.Height, g.Place.Dx(), g.Place.Dy()
		off := min(math.Abs(float64(width)-float64(height)*shape), math.Abs(float64(height)-float64(width)/shape))
		if off > 2 || width != box.X && height != box.Y || fit != contain && g.Size != box || (width|height|g.Place.Min.X|g.Place.Min.Y)%2 != 0 {
			t.Fatalf("%v at %v, %s in %v, gives %+v", source, aspect, fit, box, g)
		}
	}
}

func FuzzTarget(f *testing.F) {
	f.Add(0.0, "4k", "pad", "32:27", uint16(719), uint16(479))
	f.Add(0.0, "1x65536", "cover", "1/2147483647", uint16(65535), uint16(0))
	f.Add(1.5, "", "", "0:1", uint16(0), uint16(0))
	f.Fuzz(func(t *testing.T, scale float64, size, fit, aspect string, width, height uint16) {
		target, err := ParseTarget(scale, size, fit)
		if err != nil {
			return
		}
		source := image.Pt(int(width)+1, int(height)+1)
		if g, err := target.Resolve(source, ParseRatio(aspect, Square), 4, 2); err == nil {
			checkGeometry(t, g, source)
		}
	})
}
