package picture

// orientation leads from the upright picture to the stored one: first the mirrors, then the transposition.
type orientation struct {
	mirrorX, mirrorY, transposed bool
}

// orientations is indexed by EXIF's number.
var orientations = [9]orientation{
	2: {mirrorX: true},
	3: {mirrorX: true, mirrorY: true},
	4: {mirrorY: true},
	5: {transposed: true},
	6: {mirrorX: true, transposed: true},
	7: {mirrorX: true, mirrorY: true, transposed: true},
	8: {mirrorY: true, transposed: true},
}

func (o orientation) stored(x, y, width, height int) (int, int) {
	if o.mirrorX {
		x = width - 1 - x
	}
	if o.mirrorY {
		y = height - 1 - y
	}
	if o.transposed {
		return y, x
	}
	return x, y
}
