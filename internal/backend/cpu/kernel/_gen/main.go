// Command _gen writes the assembly of package kernel. It is a module of its own so
// that avo is no dependency of the product.
package main

import (
	"fmt"
	"math"

	. "github.com/mmcloughlin/avo/build"
	"github.com/mmcloughlin/avo/ir"
	. "github.com/mmcloughlin/avo/operand"
	"github.com/mmcloughlin/avo/pass"
	"github.com/mmcloughlin/avo/reg"
)

// The layout of a block, as in package kernel.
const (
	lanes        = 8
	pixelBytes   = 4 * lanes
	pixelShift   = 5
	patchSide    = 4
	maxSide      = 6
	groupPatches = 6
	slotBytes    = groupPatches * pixelBytes
	groupBytes   = (maxSide*maxSide + 1) * slotBytes
	lineBytes    = 64
)

// target is an instruction set. Transforms and rows work on one pixel of 8 lanes at a
// time whatever the target, so a wider one differs in the panels of multiply.
type target struct {
	suffix       string
	wide, single panel
}

var avx2 = target{
	suffix: "AVX2",
	wide:   panel{name: "Wide", planes: 2, vectors: 2, inputs: 1, register: YMM},
	single: panel{name: "Single", planes: 1, vectors: 1, inputs: 1, register: YMM},
}

func main() {
	for _, s := range schemes {
		avx2.gather(s)
		avx2.scatter(s)
	}
	avx2.multiply()
	avx2.rows()
	TEXT("pause", NOSPLIT, "func()")
	PAUSE()
	RET()
	// Fields are addressed by the names that the compiler writes to go_asm.h.
	pass.Compile = pass.Concat(pass.Compile, pass.Func(func(f *ir.File) error {
		f.Includes = append(f.Includes, "go_asm.h")
		return nil
	}))
	Generate()
}

type (
	vector  = reg.VecVirtual
	integer = reg.GPVirtual
)

// function emits a kernel. Denormals count as zero within it, since one can cost a
// hundred cycles; the caller's mode is restored because Go depends on it.
func (t target) function(name, signature string, body func()) {
	const flushToZero, denormalsAreZero = 1 << 15, 1 << 6
	TEXT(name+t.suffix, 0, signature)
	modes := AllocLocal(8)
	mode := GP32()
	VSTMXCSR(modes)
	MOVL(modes, mode)
	ORL(U32(flushToZero|denormalsAreZero), mode)
	MOVL(mode, modes.Offset(4))
	VLDMXCSR(modes.Offset(4))
	body()
	VLDMXCSR(modes)
	VZEROUPPER()
	RET()
}

// jobFunction emits a kernel whose arguments are a struct.
func (t target) jobFunction(name, structName string, body func(record)) {
	t.function(name, "func(job *byte)", func() {
		body(record{Load(Param("job"), GP64()), structName})
	})
}

// record is a pointer to a struct of package kernel.
type record struct {
	pointer    reg.Register
	structName string
}

// field is a field of the record, or a field of that: field("Source", "Map_Pitch").
func (r record) field(name string, inner ...string) Mem {
	offset := r.structName + "_" + name
	for _, next := range inner {
		offset += "+" + next
	}
	return Mem{Symbol: Symbol{Name: offset}, Base: r.pointer}
}

// length is the length of the slice in a field.
func length(slice Mem) Mem { return slice.Offset(8) }

func at(base reg.Register, offset int) Mem { return Mem{Base: base, Disp: offset} }

func indexed(base, index reg.Register, scale uint8) Mem {
	return Mem{Base: base, Index: index, Scale: scale}
}

func loadInteger(from Op) integer {
	r := GP64()
	MOVQ(from, r)
	return r
}

func loadVector(from Op) vector {
	v := YMM()
	VMOVUPS(from, v)
	return v
}

func broadcast(from Op) vector {
	v := YMM()
	VBROADCASTSS(from, v)
	return v
}

func zero() vector {
	v := YMM()
	VXORPS(v, v, v)
	return v
}

// apply returns "a instruction b" in a new register.
func apply(instruction func(...Op), a vector, b Op) vector {
	v := YMM()
	instruction(b, a, v)
	return v
}

// local is an integer on the stack, for what is needed too seldom to hold a register.
func local(from Op) Mem {
	m := AllocLocal(8)
	MOVQ(loadInteger(from), m)
	return m
}

// alignedLocal reserves stack memory that starts on a cache line.
func alignedLocal(bytes int) integer {
	r := GP64()
	LEAQ(AllocLocal(bytes+lineBytes).Offset(lineBytes-1), r)
	ANDQ(I8(-lineBytes), r)
	return r
}

var constants = map[string]Mem{}

// table is read-only data.
func table(name string, words ...uint32) Mem {
	if _, known := constants[name]; !known {
		constants[name] = GLOBL(name, RODATA|NOPTR)
		for i := 0; i < len(words); i += 2 {
			DATA(4*i, U64(uint64(words[i+1])<<32|uint64(words[i])))
		}
	}
	return constants[name]
}

// splat is a constant in every lane.
func splat(value float32) Mem {
	w := math.Float32bits(value)
	return table(fmt.Sprintf("splat%08x", w), w, w, w, w, w, w, w, w)
}

var labels int

type label string

func newLabel(name string) label {
	labels++
	return label(fmt.Sprint(name, labels))
}

func (l label) here()   { Label(string(l)) }
func (l label) ref() Op { return LabelRef(l) }

// unless emits body, which is skipped when jump is taken.
func unless(jump func(Op), body func()) {
	skip := newLabel("skip")
	jump(skip.ref())
	body()
	skip.here()
}

// either emits two bodies, and runs the first when jump is not taken.
func either(jump func(Op), first, second func()) {
	done := newLabel("done")
	unless(jump, func() {
		first()
		JMP(done.ref())
	})
	second()
	done.here()
}

// loop runs body, which ends by setting the flags, for as long as jump is taken.
func loop(jump func(Op), body func()) {
	top := newLabel("loop")
	top.here()
	body()
	jump(top.ref())
}

// repeat runs body counter times, at least once.
func repeat(counter Op, body func()) {
	loop(JNE, func() {
		body()
		DECQ(counter)
	})
}
