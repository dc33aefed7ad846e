package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// eachPlane runs body with a plane's index and its start in the block.
func eachPlane(job record, planes Mem, body func(plane integer, block Mem)) {
	plane, block := GP64(), local(job.field("Block", "Block_Values"))
	XORL(plane.As32(), plane.As32())
	loop(JLT, func() {
		body(plane, block)
		stride := loadInteger(job.field("Block", "Block_PlaneStride"))
		SHLQ(U8(2), stride)
		ADDQ(stride, block)
		INCQ(plane)
		CMPQ(plane, length(planes))
	})
}

// eachPatch runs body with a patch and its slot 0.
func eachPatch(job record, block Mem, body func(patch record, slots integer)) {
	patch := record{loadInteger(job.field("Patches")), "Patch"}
	repeat(local(length(job.field("Patches"))), func() {
		slots := loadInteger(patch.field("Slot"))
		SHLQ(U8(2), slots)
		ADDQ(block, slots)
		body(patch, slots)
		LEAQ(patch.field("_size"), patch.pointer)
	})
}

// pixelAddress is the address of a pixel of a plane.
func pixelAddress(job record, planes Mem, plane integer, offset Mem) integer {
	address := loadInteger(planes)
	MOVQ(indexed(address, plane, 8), address)
	ADDQ(offset, address)
	SHLQ(U8(pixelShift), address)
	ADDQ(job.field("Arena"), address)
	return address
}

func pitchBytes(pitch Mem) integer {
	bytes := loadInteger(pitch)
	SHLQ(U8(pixelShift), bytes)
	return bytes
}

// rowsFrom addresses up to six rows with two registers.
func rowsFrom(top, pitch integer) grid {
	lower := GP64()
	LEAQ(indexed(top, pitch, 2), lower)
	ADDQ(pitch, lower)
	return func(x, y int) Mem {
		base := []integer{top, lower}[y/3]
		if y%3 == 0 {
			return at(base, x*pixelBytes)
		}
		return indexed(base, pitch, uint8(y%3)).Offset(x * pixelBytes)
	}
}

func loadLine(count int, address func(i int) Mem) []vector {
	line := make([]vector, count)
	for i := range line {
		line[i] = loadVector(address(i))
	}
	return line
}

func (t target) gather(s scheme) {
	t.jobFunction("gather"+s.name, "Gather", func(job record) {
		padded := alignedLocal(s.window * s.window * pixelBytes)
		planes := job.field("Source", "Map_Planes")
		eachPlane(job, planes, func(plane integer, block Mem) {
			eachPatch(job, block, func(patch record, slots integer) {
				top := pixelAddress(job, planes, plane, patch.field("Source"))
				pitch := pitchBytes(job.field("Source", "Map_Pitch"))
				padWindow(s.window, loadInteger(patch.field("SourceMask")), top, pitch, padded)
				source := rowsFrom(top, pitch)
				s.spread(source, func(y int, row []vector) {
					for x, v := range row {
						VMOVUPS(v, at(slots, (y*s.side+x+1)*slotBytes))
					}
				})
			})
		})
	})
}

// padWindow copies a window that lacks some pixels to padded, and points top and pitch there.
func padWindow(window int, mask, top, pitch, padded integer) {
	CMPQ(mask, loadInteger(U64(1<<(window*window)-1)))
	unless(JEQ, func() {
		row := loadInteger(padded)
		repeat(loadInteger(U32(window)), func() {
			for x := range window {
				v := zero()
				TESTQ(U32(1<<x), mask)
				unless(JEQ, func() { VMOVUPS(at(top, x*pixelBytes), v) })
				VMOVUPS(v, at(row, x*pixelBytes))
			}
			SHRQ(U8(window), mask)
			ADDQ(pitch, top)
			ADDQ(U32(window*pixelBytes), row)
		})
		MOVQ(padded, top)
		MOVQ(U32(window*pixelBytes), pitch)
	})
}
