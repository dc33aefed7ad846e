package main

import (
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

// epilogue finishes a patch one row at a time. Its branches go the same way for a whole block.
type epilogue struct {
	job          record
	bias, slopes vector
	mask         integer // of the current row in its low bits
	result       integer
	extras       [maxExtras]integer
}

func (t target) scatter(s scheme) {
	t.jobFunction("scatter"+s.name, "Scatter", func(job record) {
		temporary := alignedLocal(patchSide * maxSide * pixelBytes)
		eachPlane(job, job.field("Result", "Map_Planes"), func(plane integer, block Mem) {
			e := epilogue{job: job, bias: planeOf(job.field("Bias"), plane), slopes: planeOf(job.field("Slopes"), plane)}
			eachPatch(job, block, func(patch record, slots integer) {
				nextRow := s.rows(slots, temporary)
				e.locate(patch, plane)
				loop(JNE, func() {
					e.finish(nextRow())
					e.advance()
				})
			})
		})
	})
}

func planeOf(values Mem, plane integer) vector {
	offset := loadInteger(plane)
	SHLQ(U8(pixelShift), offset)
	ADDQ(values, offset)
	return loadVector(at(offset, 0))
}

// rows transforms a patch's columns, and returns what emits the next row of its pixels.
func (s scheme) rows(slots, temporary integer) func() []vector {
	position := func(x, y int) Mem { return at(slots, (y*s.side+x)*slotBytes) }
	transform := s.reduce
	if s.side < patchSide {
		transform = func(m []vector) []vector { return []vector{m[0], loadVector(m[0]), m[1], loadVector(m[1])} }
	}
	if transform == nil {
		return func() []vector {
			row := loadLine(s.side, func(x int) Mem { return position(x, 0) })
			ADDQ(U32(s.side*slotBytes), slots)
			return row
		}
	}
	transformColumns(transform, s.side, position, temporary)
	cursor := loadInteger(temporary)
	return func() []vector {
		row := loadLine(s.side, func(x int) Mem { return at(cursor, x*pixelBytes) })
		ADDQ(U32(maxSide*pixelBytes), cursor)
		return transform(row)
	}
}

func (e *epilogue) extraField(i int, name string) Mem {
	return e.job.field("Extras", []string{"0", "Map__size"}[i], name)
}

// withExtra emits body for the layers that have an i-th extra.
func (e *epilogue) withExtra(i int, body func()) {
	CMPQ(e.job.field("ExtraCount"), U8(i))
	unless(JLE, body)
}

func (e *epilogue) locate(patch record, plane integer) {
	e.mask = loadInteger(patch.field("ResultMask"))
	e.result = pixelAddress(e.job, e.job.field("Result", "Map_Planes"), plane, patch.field("Result"))
	for i := range e.extras {
		e.extras[i] = loadInteger(e.result)
		e.withExtra(i, func() {
			MOVQ(pixelAddress(e.job, e.extraField(i, "Map_Planes"), plane, patch.field("Extras").Offset(8*i)), e.extras[i])
		})
	}
}

// advance moves to the next row, and sets the zero flag when none is left.
func (e *epilogue) advance() {
	ADDQ(pitchBytes(e.job.field("Result", "Map_Pitch")), e.result)
	e.withExtra(0, func() {
		for i, extra := range e.extras {
			ADDQ(pitchBytes(e.extraField(i, "Map_Pitch")), extra)
		}
	})
	SHRQ(U8(patchSide), e.mask)
}

// masked emits access for each pixel of the row, and runs it for those inside the area.
func (e *epilogue) masked(row []vector, base integer, access func(v vector, pixel Mem)) {
	for x, v := range row {
		TESTB(U8(1<<x), e.mask.As8())
		unless(JEQ, func() { access(v, at(base, x*pixelBytes)) })
	}
}

func (e *epilogue) finish(row []vector) {
	for _, v := range row {
		VADDPS(e.bias, v, v)
	}
	activation := e.job.field("Activation")
	CMPQ(activation, U8(leaky))
	either(JGT, func() {
		unless(JNE, func() {
			for _, v := range row {
				VBLENDVPS(v, apply(VMULPS, v, e.slopes), v, v)
			}
		})
		e.addExtras(row)
	}, func() {
		denominators := onePlusExpNegated(row)
		CMPQ(activation, U8(gate))
		either(JEQ, func() {
			for x, v := range row {
				VDIVPS(denominators[x], v, v)
			}
			e.addExtras(row)
		}, func() {
			e.masked(row, e.extras[0], func(v vector, pixel Mem) { VADDPS(pixel, v, v) })
			for x, v := range row {
				VDIVPS(denominators[x], loadVector(splat(1)), denominators[x])
				VMULPS(sub(denominators[x], splat(0.5)), v, v)
			}
		})
	})
	e.masked(row, e.result, func(v vector, pixel Mem) { VMOVUPS(v, pixel) })
}

func (e *epilogue) addExtras(row []vector) {
	CMPL(e.job.field("Gain"), U32(math.Float32bits(1)))
	unless(JEQ, func() {
		gain := broadcast(e.job.field("Gain"))
		for _, v := range row {
			VMULPS(gain, v, v)
		}
	})
	for i, extra := range e.extras {
		e.withExtra(i, func() {
			gain := broadcast(e.job.field("ExtraGains").Offset(4 * i))
			e.masked(row, extra, func(v vector, pixel Mem) { VFMADD231PS(pixel, gain, v) })
		})
	}
}

// powerOfTwo approximates 2^f on -0.5..0.5, highest term first. It is exactly 1 at 0,
// so lanes of padding stay zero through the gate.
var powerOfTwo = []float32{1.32647272e-3, 9.67151265e-3, 5.55073374e-2, 2.40222421e-1, 6.93146978e-1, 1}

// onePlusExpNegated returns 1 + exp(-v) for each vector. The steps of all vectors are
// interleaved, since each waits for the one before.
func onePlusExpNegated(row []vector) []vector {
	// Adding this leaves the nearest integer, biased as an exponent, in the low bits.
	const rounder, limit = 1<<23 + 1<<22 + 127, 125
	fractions, scales, results := make([]vector, len(row)), make([]vector, len(row)), make([]vector, len(row))
	each := func(step func(i int)) {
		for i := range row {
			step(i)
		}
	}
	each(func(i int) { fractions[i] = apply(VMULPS, row[i], splat(-math.Log2E)) })
	each(func(i int) { VMINPS(splat(limit), fractions[i], fractions[i]) })
	each(func(i int) { VMAXPS(splat(-limit), fractions[i], fractions[i]) })
	each(func(i int) { scales[i] = add(fractions[i], splat(rounder)) })
	each(func(i int) { VSUBPS(sub(scales[i], splat(rounder)), fractions[i], fractions[i]) })
	each(func(i int) { VPSLLD(U8(23), scales[i], scales[i]) })
	for first := 0; first < len(row); first += 2 { // two at a time, for want of registers
		pair := []int{first, first + 1}
		for term, coefficient := range powerOfTwo {
			for _, i := range pair {
				if term == 0 {
					results[i] = loadVector(splat(coefficient))
				} else {
					VFMADD213PS(splat(coefficient), fractions[i], results[i])
				}
			}
		}
		for _, i := range pair {
			VFMADD213PS(splat(1), scales[i], results[i])
		}
	}
	return results
}
