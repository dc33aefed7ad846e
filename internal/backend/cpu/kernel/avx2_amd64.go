package kernel

import "golang.org/x/sys/cpu"

// Best is the fastest set that this processor runs.
func Best() *Set {
	if cpu.X86.HasAVX2 && cpu.X86.HasFMA {
		return avx2
	}
	return Plain
}

var avx2 = &Set{
	Name:       "AVX2",
	NarrowTail: true,
	Gather: [...]func(*Gather){
		Winograd:         gatherWinogradAVX2,
		WinogradDoubled:  gatherWinogradDoubledAVX2,
		Pointwise:        gatherPointwiseAVX2,
		PointwiseDoubled: gatherPointwiseDoubledAVX2,
	},
	Multiply: multiplyAVX2,
	Scatter: [...]func(*Scatter){
		Winograd:         scatterWinogradAVX2,
		WinogradDoubled:  scatterWinogradDoubledAVX2,
		Pointwise:        scatterPointwiseAVX2,
		PointwiseDoubled: scatterPointwiseDoubledAVX2,
	},
	Pause: pause,

	// The assembly takes whole vectors of a row, and plain Go takes the rest.
	Clamp: func(values []float32) bool {
		n := whole(values)
		head, tail := clampAVX2(values[:n]), clamp(values[n:])
		return head && tail
	},
	Blend: func(out, in []float32, stride int, weights []float32, bias float32) {
		n := whole(out)
		blendAVX2(out[:n], in, stride, weights, bias)
		blend(out[n:], in[n:], stride, weights, bias)
	},
	Resample: func(out, in []float32, starts []int32, origin int, weights []float32, taps int) {
		n := whole(out)
		resampleAVX2(out[:n], in, starts, origin, weights, taps)
		resample(out[n:], in, starts[n:], origin, weights[n*taps:], taps)
	},
	Halve: func(out, in []float32) {
		n := whole(out)
		halveAVX2(out[:n], in)
		halve(out[n:], in[2*n:])
	},
	Pack: func(out []byte, in []float32, sampleBytes int, peak float32) {
		n := whole(in)
		packAVX2(out, in[:n], sampleBytes, peak)
		pack(out[n*sampleBytes:], in[n:], sampleBytes, peak)
	},
	PackRGB: func(out []byte, r, g, b []float32, sampleBytes int, peak float32) {
		n := whole(r)
		packRGBAVX2(out, r[:n], g, b, sampleBytes, peak)
		packRGB(out[3*n*sampleBytes:], r[n:], g[n:], b[n:], sampleBytes, peak)
	},
}

func whole(values []float32) int { return len(values) &^ (lanes - 1) }

func pause()

func gatherWinogradAVX2(job *Gather)
func gatherWinogradDoubledAVX2(job *Gather)
func gatherPointwiseAVX2(job *Gather)
func gatherPointwiseDoubledAVX2(job *Gather)
func multiplyAVX2(job *Multiply)
func scatterWinogradAVX2(job *Scatter)
func scatterWinogradDoubledAVX2(job *Scatter)
func scatterPointwiseAVX2(job *Scatter)
func scatterPointwiseDoubledAVX2(job *Scatter)

func clampAVX2(values []float32) (finite bool)
func blendAVX2(out, in []float32, stride int, weights []float32, bias float32)
func resampleAVX2(out, in []float32, starts []int32, origin int, weights []float32, taps int)
func halveAVX2(out, in []float32)
func packAVX2(out []byte, in []float32, sampleBytes int, peak float32)
func packRGBAVX2(out []byte, r, g, b []float32, sampleBytes int, peak float32)
