package frame

import "math"

// Difference says how far two frames are apart.
type Difference struct {
	Largest float64 // in 8-bit levels, whatever the depth
	Share   float64 // of the samples that differ at all
	PSNR    float64 // in decibels; +Inf for equal frames
}

// Compare measures two frames of this format.
func (f Format) Compare(a, b []byte) Difference {
	var largest, differing, squares float64
	for i := range f.Samples() {
		d := math.Abs(float64(f.Sample(a, i) - f.Sample(b, i)))
		largest, differing, squares = max(largest, d), differing+min(d, 1), squares+d*d
	}
	count, peak := float64(f.Samples()), float64(f.MaxSample())
	return Difference{Largest: largest * 255 / peak, Share: differing / count, PSNR: 10 * math.Log10(peak*peak*count/squares)}
}
