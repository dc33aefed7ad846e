package main

import (
	"encoding/binary"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/reg"
)

// rows emits the kernels that turn the last map into a frame.
func (t target) rows() {
	t.function("clamp", "func(values []float32) (finite bool)", clamp)
	t.function("blend", "func(out, in []float32, stride int, weights []float32, bias float32)", blend)
	t.function("resample", "func(out, in []float32, starts []int32, origin int, weights []float32, taps int)", resample)
	t.function("halve", "func(out, in []float32)", halve)
	t.function("pack", "func(out []byte, in []float32, sampleBytes int, peak float32)", pack)
	t.function("packRGB", "func(out []byte, r, g, b []float32, sampleBytes int, peak float32)", packRGB)
}

func slice(name string) reg.Register    { return Load(Param(name).Base(), GP64()) }
func argument(name string) reg.Register { return Load(Param(name), GP64()) }
func splatArgument(name string) vector  { return broadcast(Load(Param(name), XMM())) }

// cursor walks along a slice.
type cursor struct {
	index, length reg.Register
}

func along(name string) cursor {
	return cursor{loadInteger(U32(0)), Load(Param(name).Len(), GP64())}
}

// of is the current vector of a slice of 4-byte values.
func (c cursor) of(base reg.Register) Mem { return indexed(base, c.index, 4) }

// each runs body for as long as that many vectors are left.
func (c cursor) each(vectors int, body func()) {
	compare := func() {
		end := GP64()
		LEAQ(at(c.index, vectors*lanes), end)
		CMPQ(end, c.length)
	}
	compare()
	unless(JGT, func() {
		loop(JLE, func() {
			body()
			ADDQ(U8(vectors*lanes), c.index)
			compare()
		})
	})
}

func clamp() {
	values, c := slice("values"), along("values")
	low, high, faults := zero(), loadVector(splat(1)), zero()
	c.each(1, func() {
		v := loadVector(c.of(values))
		VORPS(sub(v, v), faults, faults) // zero only for finite values
		VMOVUPS(apply(VMINPS, apply(VMAXPS, v, low), high), c.of(values))
	})
	finite := GP8()
	VPTEST(faults, faults)
	SETEQ(finite)
	Store(finite, Return("finite"))
}

func blend() {
	out, in, stride, bias, c := slice("out"), slice("in"), argument("stride"), splatArgument("bias"), along("out")
	for _, vectors := range []int{8, 1} {
		c.each(vectors, func() {
			sums := make([]vector, vectors)
			for i := range sums {
				sums[i] = loadVector(bias)
			}
			row, weights := GP64(), slice("weights")
			LEAQ(c.of(in), row)
			repeat(Load(Param("weights").Len(), GP64()), func() {
				weight := broadcast(at(weights, 0))
				for i, sum := range sums {
					VFMADD231PS(at(row, i*pixelBytes), weight, sum)
				}
				ADDQ(U8(4), weights)
				LEAQ(indexed(row, stride, 4), row)
			})
			for i, sum := range sums {
				VMOVUPS(sum, c.of(out).Offset(i*pixelBytes))
			}
		})
	}
}

// resample takes a dot product for each of 8 outputs, and adds their lanes in one tree.
func resample() {
	out, in, starts, weights, c := slice("out"), slice("in"), slice("starts"), slice("weights"), along("out")
	origin, filterBytes := argument("origin"), argument("taps")
	SHLQ(U8(2), origin)
	SUBQ(origin, in)
	SHLQ(U8(2), filterBytes)
	c.each(1, func() {
		sums := make([]vector, lanes)
		for i := range sums {
			sums[i] = zero()
		}
		tap := loadInteger(U32(0))
		loop(JLT, func() {
			source, filter := GP64(), GP64()
			LEAQ(indexed(in, tap, 1), source)
			LEAQ(indexed(weights, tap, 1), filter)
			for i, sum := range sums {
				start := GP64()
				MOVLQSX(c.of(starts).Offset(4*i), start)
				VFMADD231PS(at(filter, 0), loadVector(indexed(source, start, 4)), sum)
				ADDQ(filterBytes, filter)
			}
			ADDQ(U8(pixelBytes), tap)
			CMPQ(tap, filterBytes)
		})
		LEAQ(indexed(weights, filterBytes, lanes), weights)
		for len(sums) > 2 {
			sums = append(sums[2:], add(everyOther(sums[0], sums[1], 0), everyOther(sums[0], sums[1], 1)))
		}
		straight, crossed := YMM(), YMM()
		VBLENDPS(U8(0xf0), sums[1], sums[0], straight)
		VPERM2F128(U8(0x21), sums[1], sums[0], crossed)
		VMOVUPS(add(straight, crossed), c.of(out))
	})
}

// everyOther picks the even or the odd lanes of a and then b, within each half.
func everyOther(a vector, b Op, parity int) vector {
	v := YMM()
	VSHUFPS(U8(0x88+0x55*parity), b, a, v)
	return v
}

func halve() {
	out, in, c := slice("out"), slice("in"), along("out")
	c.each(1, func() {
		pairs := indexed(in, c.index, 8)
		first, second := loadVector(pairs), loadVector(pairs.Offset(pixelBytes))
		right := everyOther(loadVector(pairs.Offset(8)), pairs.Offset(pixelBytes+8), 0)
		sum := accumulate(add(everyOther(first, second, 0), right), 2, everyOther(first, second, 1))
		VPERMPD(U8(0xd8), sum, sum)
		VMOVUPS(apply(VMULPS, sum, splat(0.25)), c.of(out))
	})
}

// bySampleBytes emits body for each size of sample.
func bySampleBytes(body func(bytes int)) {
	CMPQ(argument("sampleBytes"), U8(1))
	either(JNE, func() { body(1) }, func() { body(2) })
}

func pack() {
	out, in, peak, c := slice("out"), slice("in"), splatArgument("peak"), along("in")
	bySampleBytes(func(bytes int) {
		c.each(1, func() {
			v, words := apply(VMINPS, peak, c.of(in)), XMM()
			VCVTTPS2DQ(v, v)
			VEXTRACTI128(U8(1), v, words)
			VPACKUSDW(words, v.AsX(), words)
			if bytes == 1 {
				VPACKUSWB(words, words, words)
				VMOVQ(words, indexed(out, c.index, 1))
			} else {
				VMOVDQU(words, indexed(out, c.index, 2))
			}
		})
	})
}

func packRGB() {
	out, peak, c := slice("out"), splatArgument("peak"), along("r")
	planes := []reg.Register{slice("r"), slice("g"), slice("b")}
	bySampleBytes(func(bytes int) {
		c.each(1, func() {
			var rgb [3]vector
			for i, plane := range planes {
				rgb[i] = loadVector(c.of(plane))
				VFMADD213PS(splat(0.5), peak, rgb[i])
				VCVTTPS2DQ(rgb[i], rgb[i])
			}
			VPSLLD(U8(8*bytes), rgb[1], rgb[1])
			redGreen := apply(VORPS, rgb[0], rgb[1])
			// Each half of these vectors becomes 12 bytes of output.
			var pixels []vector
			if bytes == 1 {
				VPSLLD(U8(16), rgb[2], rgb[2])
				pixels = []vector{apply(VORPS, redGreen, rgb[2])}
			} else {
				pixels = []vector{apply(VUNPCKLPS, redGreen, rgb[2]), apply(VUNPCKHPS, redGreen, rgb[2])}
			}
			for i, v := range pixels {
				upper := XMM()
				VPSHUFB(dropFourth(bytes), v, v)
				VEXTRACTI128(U8(1), v, upper)
				store12(v.AsX(), at(out, 12*i))
				store12(upper, at(out, 12*(bytes+i)))
			}
			ADDQ(U8(3*lanes*bytes), out)
		})
	})
}

func store12(v reg.Register, to Mem) {
	VMOVQ(v, to)
	VPEXTRD(U8(2), v, to.Offset(8))
}

// dropFourth is the shuffle that keeps three samples of every four.
func dropFourth(sampleBytes int) Mem {
	var order [16]byte
	for i := range 12 {
		order[i] = byte(i + i/(3*sampleBytes)*sampleBytes)
	}
	words := make([]uint32, lanes)
	for i := range words {
		words[i] = binary.LittleEndian.Uint32(order[i%4*4:])
	}
	return table([]string{1: "dropFourthByte", 2: "dropFourthWord"}[sampleBytes], words...)
}
