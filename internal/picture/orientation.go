package picture

import (
	"bytes"
	"encoding/binary"
	"io"
)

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

// readOrientation looks through a JPEG's segments. Like a viewer, it takes anything amiss for upright.
func readOrientation(r io.Reader) orientation {
	const app1, startOfScan = 0xe1, 0xda
	var head [4]byte
	if _, err := io.ReadFull(r, head[:2]); err != nil || head[0] != 0xff {
		return orientation{}
	}
	for {
		_, err := io.ReadFull(r, head[:])
		length := int(binary.BigEndian.Uint16(head[2:])) - 2
		if err != nil || head[0] != 0xff || head[1] == startOfScan || length < 0 {
			return orientation{}
		}
		segment := make([]byte, length)
		if _, err := io.ReadFull(r, segment); err != nil {
			return orientation{}
		}
		if tiff, found := bytes.CutPrefix(segment, []byte("Exif\x00\x00")); found && head[1] == app1 {
			return exifOrientation(tiff)
		}
	}
}

func exifOrientation(tiff []byte) orientation {
	const tag, entryBytes = 0x0112, 12
	if len(tiff) < 8 {
		return orientation{}
	}
	var order binary.ByteOrder = binary.BigEndian
	if tiff[0] == 'I' {
		order = binary.LittleEndian
	}
	directory := int64(order.Uint32(tiff[4:]))
	if directory+2 > int64(len(tiff)) {
		return orientation{}
	}
	entries := tiff[directory+2:]
	for i := range min(int(order.Uint16(tiff[directory:])), len(entries)/entryBytes) {
		entry := entries[i*entryBytes:]
		if value := int(order.Uint16(entry[8:])); order.Uint16(entry) == tag && value < len(orientations) {
			return orientations[value]
		}
	}
	return orientation{}
}
