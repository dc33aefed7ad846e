package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// The values of graph.Activation.
const (
	leaky = 1 + iota
	silu
	gate
)

const maxExtras = 2

// epilogue finishes the rows of a patch. Its branches go the same way for a whole block.
type epilogue struct {
	job, patch record
	plane      integer
	slopes     Mem
}

// located is a pixel of a patch, in a register.
type located struct {
	x, y int
	v    vector
}

func (t target) scatter(s scheme) {
	t.jobFunction("scatter"+s.name, "Scatter", func(job record) {
		eachPlane(job, job.field("Result", "Map_Planes"), func(plane integer, block Mem) {
			bias, slopes := planeOf(job.field("Bias"), plane), planeOf(job.field("Slopes"), plane)
			eachPatch(job, block, func(patch record, slots integer) {
				e := epilogue{job, patch, plane, slopes}
				s.reduce(func(x, y int) Mem { return at(slots, (y*s.side+x)*slotBytes) }, bias, e.finish)
			})
		})
	})
}

func planeOf(values Mem, plane integer) Mem {
	address := loadInteger(plane)
	SHLQ(U8(pixelShift), address)
	ADDQ(values, address)
	return at(address, 0)
}

// access emits an instruction for each pixel of a map, and runs those inside the area.
func (e *epilogue) access(pixels []located, m func(field string) Mem, offset Mem, instruction func(v vector, pixel Mem)) {
	address := rowsFrom(pixelAddress(e.job, m("Map_Planes"), e.plane, offset), pitchBytes(m("Map_Pitch")))
	mask := loadInteger(e.patch.field("ResultMask"))
	CMPQ(mask, U32(1<<(patchSide*patchSide)-1))
	either(JEQ, func() {
		for _, p := range pixels {
			TESTQ(U32(1<<(p.y*patchSide+p.x)), mask)
			unless(JEQ, func() { instruction(p.v, address(p.x, p.y)) })
		}
	}, func() {
		for _, p := range pixels {
			instruction(p.v, address(p.x, p.y))
		}
	})
}

func (e *epilogue) readExtra(i int, pixels []located, instruction func(v vector, pixel Mem)) {
	m := func(field string) Mem { return e.job.field("Extras", fmt.Sprint(i, "*Map__size"), field) }
	e.access(pixels, m, e.patch.field("Extras").Offset(8*i), instruction)
}

func (e *epilogue) finish(rows ...resultRow) {
	var pixels []located
	for _, row := range rows {
		for x, v := range row.pixels {
			pixels = append(pixels, located{x, row.y, v})
		}
	}
	activation := e.job.field("Activation")
	CMPQ(activation, U8(leaky))
	either(JGT, func() {
		unless(JNE, func() {
			slopes := loadVector(e.slopes)
			for _, p := range pixels {
				VBLENDVPS(p.v, apply(VMULPS, p.v, slopes), p.v, p.v)
			}
		})
	}, func() {
		CMPQ(activation, U8(gate))
		either(JEQ, func() {
			onePlusExpNegated(pixels, func(i int, denominator vector) { VDIVPS(denominator, pixels[i].v, pixels[i].v) })
		}, func() { e.gate(pixels) })
	})
	CMPQ(activation, U8(gate))
	unless(JEQ, func() { e.addExtras(pixels) })
	result := func(field string) Mem { return e.job.field("Result", field) }
	e.access(pixels, result, e.patch.field("Result"), func(v vector, pixel Mem) { VMOVUPS(v, pixel) })
}

func (e *epilogue) gate(pixels []located) {
	factors := alignedLocal(len(pixels) * pixelBytes)
	onePlusExpNegated(pixels, func(i int, denominator vector) {
		VMOVUPS(sub(apply(VDIVPS, loadVector(splat(1)), denominator), splat(0.5)), at(factors, i*pixelBytes))
	})
	e.readExtra(0, pixels, func(v vector, pixel Mem) { VADDPS(pixel, v, v) })
	for i, p := range pixels {
		VMULPS(at(factors, i*pixelBytes), p.v, p.v)
	}
}

func (e *epilogue) addExtras(pixels []located) {
	CMPL(e.job.field("Gain"), U32(math.Float32bits(1)))
	unless(JEQ, func() {
		gain := broadcast(e.job.field("Gain"))
		for _, p := range pixels {
			VMULPS(gain, p.v, p.v)
		}
	})
	for i := range maxExtras {
		CMPQ(e.job.field("ExtraCount"), U8(i))
		unless(JLE, func() {
			gain := broadcast(e.job.field("ExtraGains").Offset(4 * i))
			e.readExtra(i, pixels, func(v vector, pixel Mem) { VFMADD231PS(pixel, gain, v) })
		})
	}
}

// powerOfTwo approximates 2^f on -0.5..0.5, highest term first.
var powerOfTwo = []float32{1.32647272e-3, 9.67151265e-3, 5.55073374e-2, 2.40222421e-1, 6.93146978e-1, 1}

// onePlusExpNegated hands over 1 + exp(-v) for each pixel. Every step waits for the one
// before, so each is taken for all pixels in turn, through the stack for want of registers.
func onePlusExpNegated(pixels []located, use func(i int, result vector)) {
	// Adding rounder leaves the nearest integer, biased as an exponent, in the low bits.
	const rounder, limit, together = 1<<23 + 1<<22 + 127, 125, 4
	spill := alignedLocal(len(pixels) * pixelBytes)
	fractions := make([]vector, len(pixels))
	for first := 0; first < len(pixels); first += together {
		results := make([]vector, len(pixels))
		each := func(step func(i int)) {
			for i := first; i < first+together; i++ {
				step(i)
			}
		}
		each(func(i int) { fractions[i] = apply(VMULPS, pixels[i].v, splat(-math.Log2E)) })
		each(func(i int) { VMINPS(splat(limit), fractions[i], fractions[i]) })
		each(func(i int) { VMAXPS(splat(-limit), fractions[i], fractions[i]) })
		each(func(i int) { results[i] = add(fractions[i], splat(rounder)) })
		each(func(i int) {
			VMOVUPS(results[i], at(spill, i*pixelBytes))
			VSUBPS(splat(rounder), results[i], results[i])
		})
		each(func(i int) { VSUBPS(results[i], fractions[i], fractions[i]) })
		each(func(i int) { VMOVUPS(splat(powerOfTwo[0]), results[i]) })
		for _, coefficient := range powerOfTwo[1:] {
			each(func(i int) { VFMADD213PS(splat(coefficient), fractions[i], results[i]) })
		}
		each(func(i int) {
			scale := loadVector(at(spill, i*pixelBytes))
			VPSLLD(U8(23), scale, scale)
			VFMADD213PS(splat(1), scale, results[i])
		})
		each(func(i int) { use(i, results[i]) })
	}
}
