package frame

import (
	"bytes"
	"math"
	"math/rand/v2"
	"testing"
)

// chromaAt interpolates a plane at a pixel, the slow and obvious way.
func chromaAt(c Clip, planes []byte, plane, x, y int) float64 {
	shiftX, shiftY := c.ChromaShift()
	width, height := c.ChromaSize()
	u, v := float64(x), float64(y)
	if shiftX == 1 && c.Centred {
		u -= 0.5
	}
	u, v = u/float64(1+shiftX), (v-0.5*float64(shiftY))/float64(1+shiftY)
	sum := 0.0
	for j := math.Floor(v); j < v+1; j++ {
		for i := math.Floor(u); i < u+1; i++ {
			at := min(max(int(j), 0), height-1)*width + min(max(int(i), 0), width-1)
			sum += (1 - math.Abs(u-i)) * (1 - math.Abs(v-j)) * float64(c.Sample(planes, c.Width*c.Height+(plane-1)*width*height+at))
		}
	}
	return sum
}

func TestUnpackerInvertsEncoding(t *testing.T) {
	random := rand.New(rand.NewPCG(3, 4))
	for range 400 {
		c := Clip{Centred: random.IntN(2) == 0, Format: Format{
			Width: 1 + random.IntN(9), Height: 1 + random.IntN(9), Layout: YUV444 + Layout(random.IntN(3)),
			Depth: []int{8, 10, 12, 16}[random.IntN(4)], Matrix: Matrix(random.IntN(3)), FullRange: random.IntN(2) == 0,
		}}
		planes, format := make([]byte, c.Bytes()), c.RGB()
		rgb, unpacker := make([]byte, format.Bytes()), NewUnpacker(c)
		for range 2 { // the second frame meets what the first left behind
			for i := range c.Samples() {
				c.SetSample(planes, i, c.MaxSample()*(400+random.IntN(200))/1000) // inside the gamut
			}
			if err := unpacker.Read(bytes.NewReader(planes), rgb); err != nil {
				t.Fatal(err)
			}
		}
		for i := range c.Width * c.Height {
			for plane, row := range c.Encoding() {
				got, want := float64(row[3]), float64(c.Sample(planes, i))
				for channel := range 3 {
					got += float64(row[channel]) * float64(format.Sample(rgb, 3*i+channel)) / float64(format.MaxSample())
				}
				if plane > 0 {
					want = chromaAt(c, planes, plane, i%c.Width, i/c.Width)
				}
				if math.Abs(got-want) > 0.6 {
					t.Fatalf("%+v: pixel %d, plane %d encodes as %.2f, want %.2f", c, i, plane, got, want)
				}
			}
		}
	}
}

func TestUnpackerClampsPastBlackAndWhite(t *testing.T) {
	rgb := make([]byte, 6)
	clip := Clip{Format: Format{Width: 2, Height: 1, Layout: YUV420, Depth: 8}}
	if err := NewUnpacker(clip).Read(bytes.NewReader([]byte{0, 255, 128, 128}), rgb); err != nil || !bytes.Equal(rgb, []byte{0, 0, 0, 255, 255, 255}) {
		t.Errorf("got %v, %v", rgb, err)
	}
}

func BenchmarkUnpack(b *testing.B) {
	clip := Clip{Format: Format{Width: 1152, Height: 640, Layout: YUV420, Depth: 8}}
	planes, rgb, unpacker := make([]byte, clip.Bytes()), make([]byte, clip.RGB().Bytes()), NewUnpacker(clip)
	_, _ = rand.NewChaCha8([32]byte{}).Read(planes)
	for b.Loop() {
		if err := unpacker.Read(bytes.NewReader(planes), rgb); err != nil {
			b.Fatal(err)
		}
	}
}
