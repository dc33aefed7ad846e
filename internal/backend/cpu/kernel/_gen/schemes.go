package main

import (
	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// scheme is a kernel.Scheme with its transforms along one axis, which may overwrite their input.
type scheme struct {
	name           string
	window, side   int
	spread, reduce func([]vector) []vector
}

var schemes = []scheme{
	{"Winograd", 6, 6, spreadWinograd, reduceWinograd},
	{"WinogradDoubled", 4, 5, spreadDoubled, reduceDoubled},
	{"Pointwise", 4, 4, nil, nil},
	{"PointwiseDoubled", 2, 2, nil, nil},
}

func add(a vector, b Op) vector { return apply(VADDPS, a, b) }
func sub(a vector, b Op) vector { return apply(VSUBPS, a, b) }

// accumulate returns sum + factor*x in the register of sum.
func accumulate(sum vector, factor float32, x vector) vector {
	VFMADD231PS(splat(factor), x, sum)
	return sum
}

// scaleOnto returns sum + factor*x in the register of x.
func scaleOnto(sum vector, factor float32, x vector) vector {
	VFMADD132PS(splat(factor), sum, x)
	return x
}

func spreadWinograd(d []vector) []vector {
	c, e := sub(d[4], d[2]), sub(d[3], d[1])
	first := scaleOnto(c, 4, sub(d[0], d[2]))
	last := accumulate(sub(d[5], d[3]), -4, e)
	a, b := accumulate(d[4], -4, d[2]), accumulate(d[3], -4, d[1])
	twice := add(e, e)
	return []vector{first, add(a, b), sub(a, b), add(c, twice), sub(c, twice), last}
}

func spreadDoubled(d []vector) []vector {
	c := sub(d[2], d[1])
	first := scaleOnto(c, 4, sub(d[0], d[1]))
	last := accumulate(sub(d[3], d[2]), -4, c)
	return []vector{first, accumulate(d[2], -4, d[1]), c, c, last}
}

func reduceWinograd(m []vector) []vector {
	return reduce(m[0], add(m[1], m[2]), sub(m[1], m[2]), m[3], m[4], m[5])
}

func reduceDoubled(m []vector) []vector {
	return reduce(m[0], m[1], loadVector(m[1]), m[2], m[3], m[4])
}

// reduce takes the sum and the difference of the values at 1 and -1.
func reduce(atZero, sum, difference, atTwo, atMinusTwo, atInfinity vector) []vector {
	c, d := add(atTwo, atMinusTwo), sub(atTwo, atMinusTwo)
	first, last := add(add(atZero, sum), c), accumulate(add(atInfinity, difference), 8, d)
	return []vector{first, accumulate(difference, 2, d), accumulate(sum, 4, c), last}
}
