package vulkan

import (
	"embed"
	"hash/crc32"
	"io/fs"
)

//go:generate -command glslc glslc --target-env=vulkan1.2 -Werror
//go:generate glslc shaders/load.comp -o shaders/load.spv
//go:generate glslc shaders/gather.comp -o shaders/gather.spv
//go:generate glslc shaders/resample.comp -o shaders/resample.spv
//go:generate glslc shaders/store.comp -o shaders/store.spv
//go:generate glslc shaders/conv_plain.comp -o shaders/conv_plain.spv
//go:generate glslc shaders/conv_plain.comp -DPACKED -o shaders/conv_packed.spv
//go:generate glslc shaders/conv_matrix.comp -DSum=float -o shaders/conv_matrix.spv
//go:generate glslc shaders/conv_matrix.comp -DSum=float -DHALF_RESULTS -o shaders/conv_direct.spv
//go:generate glslc shaders/conv_matrix.comp -DSum=float16_t -DHALF_RESULTS -o shaders/conv_matrix16.spv

//go:embed shaders/*.spv
var shaderFiles embed.FS

// shader names a SPIR-V file.
type shader string

const (
	loadShader     shader = "load"
	gatherShader   shader = "gather"
	resampleShader shader = "resample"
	storeShader    shader = "store"
	plainShader    shader = "conv_plain"
	packedShader   shader = "conv_packed"
	matrixShader   shader = "conv_matrix"
	directShader   shader = "conv_direct" // matrixShader, able to store directly
	matrix16Shader shader = "conv_matrix16"
)

func (s shader) code() ([]byte, error) {
	return shaderFiles.ReadFile("shaders/" + string(s) + ".spv")
}

// shaderChecksum changes whenever a kernel does. Embedded files cannot fail to read.
func shaderChecksum() uint32 {
	var sum uint32
	names, _ := fs.Glob(shaderFiles, "shaders/*")
	for _, name := range names {
		code, _ := shaderFiles.ReadFile(name)
		sum = crc32.Update(sum, crc32.IEEETable, code)
	}
	return sum
}
