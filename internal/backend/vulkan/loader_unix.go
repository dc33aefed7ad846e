//go:build !windows

package vulkan

import (
	"runtime"

	"github.com/ebitengine/purego"
)

func findEntryPoint() (uintptr, error) {
	name := "libvulkan.so.1"
	if runtime.GOOS == "darwin" {
		name = "libvulkan.1.dylib"
	}
	library, err := purego.Dlopen(name, purego.RTLD_NOW|purego.RTLD_LOCAL)
	if err != nil {
		return 0, err
	}
	return purego.Dlsym(library, entryPoint)
}
