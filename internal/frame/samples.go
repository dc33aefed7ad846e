package frame

import "encoding/binary"

// Sample reads sample i of a frame. It is for code whose speed does not matter.
func (f Format) Sample(frame []byte, i int) int {
	if f.SampleBytes() == 1 {
		return int(frame[i])
	}
	return int(binary.LittleEndian.Uint16(frame[2*i:]))
}

// SetSample is the counterpart of Sample.
func (f Format) SetSample(frame []byte, i, value int) {
	if f.SampleBytes() == 1 {
		frame[i] = byte(value)
		return
	}
	binary.LittleEndian.PutUint16(frame[2*i:], uint16(value))
}

// Samples is the number of samples in one frame.
func (f Format) Samples() int { return f.Bytes() / f.SampleBytes() }
