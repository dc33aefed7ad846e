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
	slot       Mem     // slot of the current position, in the first group and plane
	results    integer // the same in the panel's first result plane
	weights    integer // of the panel
	ahead      integer // the weights to fetch next
	aheadStep  Mem
	panelBytes Mem
}

// weightPrefetches is the cache lines of weights fetched for each source plane of a group.
const weightPrefetches = 3

func (t target) multiply() {
	t.jobFunction("multiply", "Multiply", func(job record) {
		p := product{job: job, slot: local(job.field("Block", "Block_Values")), ahead: GP64()}
		p.planeBytes = loadInteger(job.field("Block", "Block_PlaneStride"))
		SHLQ(U8(2), p.planeBytes)
		p.aheadStep = job.field("PrefetchStep")
		position := local(job.field("Weights"))
		repeat(local(job.field("Positions")), func() {
			p.weights, p.results = loadInteger(position), loadInteger(p.slot)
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
	group, weights := GP64(), GP64()
	XORL(group.As32(), group.As32())
	MOVQ(p.job.field("PrefetchLead"), p.ahead)
	ADDQ(p.weights, p.ahead)
	groups := local(p.job.field("Groups"))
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
	source := loadInteger(p.slot)
	LEAQ(indexed(source, group, 1).Offset(slotBytes+bias), source)
	counts := loadInteger(p.job.field("Lanes"))
	repeat(loadInteger(length(p.job.field("Lanes"))), func() {
		for line := 0; line < slotBytes; line += lineBytes {
			PREFETCHT0(indexed(source, next, 1).Offset(line - bias))
		}
		for line := range weightPrefetches {
			PREFETCHT0(at(p.ahead, line*lineBytes))
		}
		ADDQ(p.aheadStep, p.ahead)
		count := GP64()
		MOVBQZX(at(counts, 0), count)
		CMPQ(count, U8(lanes))
		either(JNE, func() {
			kind.steps(sums, source, weights, lanes/kind.inputs)
		}, func() {
			lane := loadInteger(source)
			loop(JGT, func() {
				kind.steps(sums, lane, weights, 1)
				ADDQ(U8(4*kind.inputs), lane)
				SUBQ(U8(kind.inputs), count)
			})
		})
		ADDQ(p.planeBytes, source)
		INCQ(counts)
	})
	return sums
}

// bias points into the middle of a slot, so that one byte of displacement reaches all of it.
const bias = slotBytes / 2

func (kind panel) steps(sums [][]vector, source, weights integer, count int) {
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
			spread(at(source, patch*pixelBytes+4*step*kind.inputs-bias), x)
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
