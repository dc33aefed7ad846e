package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// panel is one of the kinds in kernel.Panels.
type panel struct {
	name     string
	planes   int // of the result
	vectors  int // of weights in a step, and of sums for each patch
	inputs   int // in a step
	register func() vector
}

var narrow = panel{name: "Narrow", planes: 1, vectors: 1, inputs: 2, register: YMM}

// product holds the registers of multiply.
type product struct {
	job        record
	planeBytes integer
	slot       integer // bytes from slot 0 to that of the current position
	results    integer // that slot in the panel's first result plane
	weights    integer // of the panel
	ahead      integer // the weights to fetch next
}

func (t target) multiply() {
	t.jobFunction("multiply", "Multiply", func(job record) {
		p := product{job: job, slot: loadInteger(U32(0)), planeBytes: loadInteger(job.field("Block", "Block_PlaneStride"))}
		SHLQ(U8(2), p.planeBytes)
		position := local(job.field("Weights"))
		repeat(local(job.field("Positions")), func() {
			p.weights, p.results = loadInteger(position), loadInteger(job.field("Block", "Block_Values"))
			ADDQ(p.slot, p.results)
			for _, kind := range []panel{t.wide, t.single, narrow} {
				count := local(job.field("Panels", "Panels_"+kind.name))
				CMPQ(count, U8(0))
				unless(JEQ, func() { repeat(count, func() { p.panel(kind) }) })
			}
			stride := loadInteger(job.field("WeightStride"))
			SHLQ(U8(2), stride)
			ADDQ(stride, position)
			ADDQ(U32(slotBytes), p.slot)
		})
	})
}

// panel multiplies every group by one panel, which stays in L1 meanwhile.
func (p *product) panel(kind panel) {
	group, weights, groups := loadInteger(U32(0)), GP64(), local(p.job.field("Groups"))
	const lead = 8 << 10
	p.ahead = GP64()
	LEAQ(at(p.weights, lead), p.ahead)
	repeat(groups, func() {
		// While a group is multiplied the next is fetched: after the last, the first at the next position.
		next, wrapped := loadInteger(U32(groupBytes)), loadInteger(U32(slotBytes))
		SUBQ(group, wrapped)
		CMPQ(groups, U8(1))
		CMOVQEQ(wrapped, next)
		MOVQ(p.weights, weights)
		sums := p.group(kind, group, next, weights)
		kind.store(sums, group, p.results, p.planeBytes)
		ADDQ(U32(groupBytes), group)
	})
	MOVQ(weights, p.weights)
	LEAQ(indexed(p.results, p.planeBytes, uint8(kind.planes)), p.results)
}

func (p *product) group(kind panel, group, next, weights integer) [][]vector {
	sums := make([][]vector, groupPatches)
	for patch := range sums {
		for range kind.vectors {
			v := kind.register()
			VXORPS(v, v, v)
			sums[patch] = append(sums[patch], v)
		}
	}
	offset := GP64()
	LEAQ(indexed(p.slot, group, 1).Offset(slotBytes+bias), offset)
	plane := record{loadInteger(p.job.field("Sources")), "SourcePlane"}
	repeat(loadInteger(length(p.job.field("Sources"))), func() {
		source, count := loadInteger(plane.field("Values")), loadInteger(plane.field("Lanes"))
		ADDQ(offset, source)
		for line := 0; line < slotBytes; line += lineBytes {
			PREFETCHT0(indexed(source, next, 1).Offset(line - bias))
		}
		// A panel has 8 lines of weights for each plane, so three groups fetch all of the next.
		const weightLines = 3
		for line := range weightLines {
			PREFETCHT1(at(p.ahead, line*lineBytes))
		}
		ADDQ(U32(weightLines*lineBytes), p.ahead)
		CMPQ(count, U8(lanes))
		either(JNE, func() {
			kind.steps(sums, at(source, 0), weights, lanes/kind.inputs)
		}, func() {
			done := newLabel("done")
			for lane := 0; lane < lanes-1; lane += kind.inputs {
				kind.steps(sums, at(source, 4*lane), weights, 1)
				CMPQ(count, U8(lane+kind.inputs))
				JLE(done.ref())
			}
			done.here()
		})
		LEAQ(plane.field("_size"), plane.pointer)
	})
	return sums
}

// bias points into the middle of a slot, so that one byte of displacement reaches all of it.
const bias = slotBytes / 2

func (kind panel) steps(sums [][]vector, source Mem, weights integer, count int) {
	spread := VBROADCASTSS
	if kind.inputs == 2 {
		spread = VBROADCASTSD
	}
	offset := 0
	for step := range count {
		row := make([]vector, kind.vectors)
		for i := range row {
			row[i] = kind.register()
			VMOVUPS(at(weights, offset), row[i])
			offset += int(row[i].Size())
		}
		for patch := range sums {
			x := kind.register()
			spread(source.Offset(patch*pixelBytes+4*step*kind.inputs-bias), x)
			for i, w := range row {
				VFMADD231PS(w, x, sums[patch][i])
			}
		}
	}
	ADDQ(U32(offset), weights)
}

func (kind panel) store(sums [][]vector, group, results, planeBytes integer) {
	out := GP64()
	LEAQ(indexed(results, group, 1), out)
	for i := range kind.vectors {
		if i > 0 {
			ADDQ(planeBytes, out)
		}
		for patch := range sums {
			v := sums[patch][i]
			if kind.inputs == 2 { // add the pairs, and clear the upper lanes
				upper := XMM()
				VEXTRACTF128(U8(1), v, upper)
				VHADDPS(upper, v.AsX(), v.AsX())
			}
			VMOVUPS(v, at(out, patch*pixelBytes))
		}
	}
}
