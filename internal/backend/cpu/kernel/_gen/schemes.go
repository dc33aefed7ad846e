package main

import (
	"slices"

	. "github.com/mmcloughlin/avo/build"
	. "github.com/mmcloughlin/avo/operand"
)

// scheme is a kernel.Scheme with its transforms.
type scheme struct {
	name         string
	window, side int
	// spread hands over each row of positions, in any order.
	spread func(source grid, store func(y int, row []vector))
	// reduce adds the bias, and hands over the rows of result pixels, in any order.
	reduce func(positions grid, bias Mem, finish func(rows ...resultRow))
}

type grid func(x, y int) Mem

type resultRow struct {
	y      int
	pixels []vector
}

var schemes = []scheme{
	{"Winograd", 6, 6, spreadWinograd, reduceWinograd},
	{"WinogradDoubled", 4, 5, spreadDoubled, reduceDoubled},
	{"Pointwise", 4, 4, copyRows(4), reducePointwise(1)},
	{"PointwiseDoubled", 2, 2, copyRows(2), reducePointwise(2)},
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

func copyRows(side int) func(grid, func(int, []vector)) {
	return func(source grid, store func(int, []vector)) {
		for y := range side {
			store(y, loadLine(side, func(x int) Mem { return source(x, y) }))
		}
	}
}

// fused emits sum += factor*x or, with VFNMADD231PS, sum -= factor*x.
func fused(instruction func(...Op), sum, factor vector, x Op) vector {
	instruction(x, factor, sum)
	return sum
}

// spreadWinograd makes two rows at a time, which is what the registers hold. Reading
// the source thrice costs less than storing all columns and loading them again.
func spreadWinograd(source grid, store func(int, []vector)) {
	four := loadVector(splat(4))
	across := func(d []vector) []vector {
		c, e := sub(d[4], d[2]), sub(d[3], d[1])
		first := sub(d[0], d[2])
		VFMADD213PS(c, four, first)
		last := fused(VFNMADD231PS, sub(d[5], d[3]), four, e)
		a, b := fused(VFNMADD231PS, d[4], four, d[2]), fused(VFNMADD231PS, d[3], four, d[1])
		twice := add(e, e)
		return []vector{first, add(a, b), sub(a, b), add(c, twice), sub(c, twice), last}
	}
	five := loadVector(splat(5))
	for _, y := range []int{0, 1} {
		row := make([]vector, maxSide)
		for x := range row {
			row[x] = fused(VFMADD231PS, loadVector(source(x, y+4)), four, source(x, y))
			fused(VFNMADD231PS, row[x], five, source(x, y+2))
		}
		store(5*y, across(row))
	}
	pair := func(y int, halves func(x int) (even, odd vector)) {
		upper, lower := make([]vector, maxSide), make([]vector, maxSide)
		for x := range upper {
			even, odd := halves(x)
			upper[x], lower[x] = add(even, odd), sub(even, odd)
		}
		store(y, across(upper))
		store(y+1, across(lower))
	}
	pair(1, func(x int) (even, odd vector) {
		return fused(VFNMADD231PS, loadVector(source(x, 4)), four, source(x, 2)), fused(VFNMADD231PS, loadVector(source(x, 3)), four, source(x, 1))
	})
	pair(3, func(x int) (even, odd vector) {
		e := sub(loadVector(source(x, 3)), source(x, 1))
		return sub(loadVector(source(x, 4)), source(x, 2)), apply(VMULPS, e, splat(2))
	})
}

func spreadDoubled(source grid, store func(int, []vector)) {
	// Along one axis, the positions are these sums of the window's pixels.
	factors := [][]float32{{4, -5, 1, 0}, {0, -4, 1, 0}, {0, -1, 1, 0}, nil, {0, 4, -5, 1}}
	for y, down := range factors {
		if down == nil {
			continue
		}
		d := make([]vector, len(down))
		for x := range d {
			for i, factor := range slices.Backward(down) {
				if d[x] != nil && factor != 0 {
					accumulate(d[x], factor, loadVector(source(x, i)))
				} else if factor == 1 {
					d[x] = loadVector(source(x, i))
				}
			}
		}
		c := sub(d[2], d[1])
		first := scaleOnto(c, 4, sub(d[0], d[1]))
		last := accumulate(sub(d[3], d[2]), -4, c)
		row := []vector{first, accumulate(d[2], -4, d[1]), c, c, last}
		store(y, row)
		if y == 2 { // the points 2 and -2 differ only in their weights
			store(3, row)
		}
	}
}

func reducePointwise(zoom int) func(grid, Mem, func(...resultRow)) {
	return func(positions grid, bias Mem, finish func(...resultRow)) {
		for y := range patchSide {
			row := make([]vector, patchSide)
			for x := range row {
				row[x] = add(loadVector(bias), positions(x/zoom, y/zoom))
			}
			finish(resultRow{y, row})
		}
	}
}

func reduceWinograd(positions grid, bias Mem, finish func(...resultRow)) {
	reducePoints([]int{0, 1, 2, 3, 4, 5}, positions, bias, finish)
}

func reduceDoubled(positions grid, bias Mem, finish func(...resultRow)) {
	reducePoints([]int{0, 1, absent, 2, 3, 4}, positions, bias, finish)
}

const absent = -1

// reducePoints is the output transform. Index says where along an axis the values at
// 0, 1, -1, 2, -2 and infinity are. Even rows need only the sums of opposite points
// and odd rows only their differences, so two rows are made at a time, in registers.
func reducePoints(index []int, positions grid, bias Mem, finish func(...resultRow)) {
	for parity, combine := range []func(vector, Op) vector{add, sub} {
		var rows [2][maxSide]vector
		for x, column := range index {
			if column == absent {
				continue
			}
			value := func(point int) Mem { return positions(column, index[point]) }
			one, two := loadVector(value(1)), combine(loadVector(value(3)), value(4))
			if index[2] != absent {
				one = combine(one, value(2))
			}
			if x == 1 { // every result takes the point (1, 1) once
				one = add(one, bias)
			}
			if parity == 0 {
				rows[0][x] = add(add(one, value(0)), two)
				rows[1][x] = accumulate(one, 4, two)
			} else {
				rows[1][x] = accumulate(add(one, value(5)), 8, two)
				rows[0][x] = accumulate(one, 2, two)
			}
		}
		finish(resultRow{parity, reduceRow(rows[0])}, resultRow{parity + 2, reduceRow(rows[1])})
	}
}

func reduceRow(m [maxSide]vector) []vector {
	var sum, difference vector
	if m[2] == nil {
		sum, difference = m[1], loadVector(m[1])
	} else {
		sum, difference = add(m[1], m[2]), sub(m[1], m[2])
	}
	c, d := add(m[3], m[4]), sub(m[3], m[4])
	first, last := add(add(m[0], sum), c), accumulate(add(m[5], difference), 8, d)
	return []vector{first, accumulate(difference, 2, d), accumulate(sum, 4, c), last}
}
