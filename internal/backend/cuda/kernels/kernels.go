// Package kernels lists the CUDA kernels and holds their PTX, one module each, so that
// the driver compiles only those that a model uses.
package kernels

//go:generate go run ./generate

import (
	"archive/zip"
	"bytes"
	_ "embed"
	"fmt"
	"hash/crc32"
	"io/fs"
	"sync"
)

// Targets are the compute capabilities that PTX is built for. The driver compiles the
// last for every newer card.
var Targets = []int{75, 80}

// Kernel is one entry point.
type Kernel struct {
	Name string
	// Header and Definition are its whole source, after ptx.cuh.
	Header, Definition string
}

// All lists every kernel.
func All() []Kernel {
	var all []Kernel
	for _, half := range []bool{true, false} {
		for _, k := range []struct{ function, params string }{
			{"load", "LoadParams"}, {"gather", "GatherParams"}, {"resample", "ResampleParams"}, {"store", "StoreParams"},
		} {
			name := PixelKernel(k.function, half)
			all = append(all, Kernel{name, "pixels.cuh", fmt.Sprintf("PIXEL_KERNEL(%s, %s, %s, %t)", name, k.function, k.params, half)})
		}
	}
	for _, c := range Convs {
		all = append(all, c.Kernel())
	}
	return all
}

// PixelKernel names a function of pixels.cuh for fp16 or fp32 values.
func PixelKernel(function string, half bool) string {
	if half {
		return function + "_fp16"
	}
	return function + "_fp32"
}

// Archive is the name of the generated file that holds the PTX.
const Archive = "ptx.zip"

//go:embed ptx.zip
var archive []byte

var openArchive = sync.OnceValues(func() (*zip.Reader, error) {
	return zip.NewReader(bytes.NewReader(archive), int64(len(archive)))
})

// Path is a module's name in the archive.
func Path(name string, target int) string { return fmt.Sprintf("sm_%d/%s.ptx", target, name) }

// PTX returns a kernel's module for a card of the given compute capability.
func PTX(name string, capability int) ([]byte, error) {
	files, err := openArchive()
	if err != nil {
		return nil, err
	}
	target := Targets[0]
	for _, t := range Targets {
		if t <= capability {
			target = t
		}
	}
	return fs.ReadFile(files, Path(name, target))
}

// Checksum changes whenever a kernel does.
func Checksum() uint32 { return crc32.ChecksumIEEE(archive) }

// Modules is the number of modules in the archive.
func Modules() int {
	files, err := openArchive()
	if err != nil {
		return 0
	}
	return len(files.File)
}
