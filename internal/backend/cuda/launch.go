package cuda

import (
	"fmt"
	"reflect"
	"slices"
	"unsafe"

	"upres/internal/backend/cuda/kernels"
	"upres/internal/backend/gpu"
)

// launch is a gpu.Launch with its kernel compiled and its grid chosen.
type launch struct {
	function             uintptr
	gridX, gridY         int
	threads, sharedBytes int
	params               unsafe.Pointer
	schedule             schedule
}

// schedule is Schedule of params.cuh.
type schedule struct {
	stages, backwards int32
}

// prepare does all that may not happen while a stream is being captured.
func (d *driver) prepare(c *calls, launches []gpu.Launch) []launch {
	type choice struct {
		kernel gpu.ConvKernel
		shape  gpu.ConvShape
	}
	convs := map[choice]residentConv{}
	prepared := make([]launch, len(launches))
	for i, l := range launches {
		if _, isConv := l.Params.(*gpu.ConvParams); isConv {
			key := choice{l.Kernel, l.Shape}
			if _, known := convs[key]; !known {
				convs[key] = d.loadConv(c, l)
			}
			prepared[i] = convs[key].launch(l, i)
		} else {
			prepared[i] = d.pixelLaunch(c, l)
		}
		prepared[i].params = reflect.ValueOf(l.Params).UnsafePointer()
	}
	return prepared
}

func (d *driver) pixelLaunch(c *calls, l gpu.Launch) launch {
	var function string
	switch l.Params.(type) {
	case *gpu.LoadParams:
		function = "Load"
	case *gpu.GatherParams:
		function = "Gather"
	case *gpu.ResampleParams:
		function = "Resample"
	case *gpu.StoreParams:
		function = "Store"
	}
	return launch{
		function: d.function(c, kernels.Pixel(function, d.tier != gpu.FP32)),
		gridX:    divideUp(l.Width, 32), gridY: divideUp(l.Height, 8), threads: 256,
	}
}

// residentConv is a compiled variant, and how many of its blocks the card holds at once.
type residentConv struct {
	variant
	function uintptr
	blocks   int
}

func (d *driver) loadConv(c *calls, l gpu.Launch) residentConv {
	variants := d.variants(l.Shape)
	v := variants[slices.IndexFunc(variants, func(v variant) bool { return v.name() == l.Kernel })]
	function := d.function(c, v.Kernel())
	var blocks int32
	c.call("cuOccupancyMaxActiveBlocksPerMultiprocessor", uintptr(unsafe.Pointer(&blocks)), function, uintptr(v.Threads()), uintptr(v.sharedBytes()))
	return residentConv{variant: v, function: function, blocks: max(int(blocks), 1) * d.multiprocessors}
}

// launch gives a tensor kernel only the blocks that run at once; each takes many tiles.
func (r residentConv) launch(l gpu.Launch, position int) launch {
	width, height, planes := r.Tile()
	blocks := divideUp(l.Width, width) * divideUp(l.Height, height) * divideUp(l.Shape.ResultPlanes, planes)
	if r.Sums != kernels.Plain {
		blocks = min(blocks, r.blocks)
	}
	return launch{
		function: r.function, gridX: blocks, gridY: 1, threads: r.Threads(), sharedBytes: r.sharedBytes(),
		schedule: schedule{stages: int32(r.stages), backwards: int32(position % 2)},
	}
}

// function compiles a kernel on first use. The driver keeps the result on disk.
func (d *driver) function(c *calls, kernel kernels.Kernel) uintptr {
	name := kernel.Name
	if function, known := d.compiled[name]; known || c.err != nil {
		return function
	}
	ptx, err := kernel.PTX(kernel.Target(d.capability))
	if err != nil {
		c.err = fmt.Errorf("kernel %s: %w", name, err)
		return 0
	}
	var module, function uintptr
	ptx, symbol := append(ptx, 0), append([]byte(name), 0)
	c.call("cuModuleLoadData", uintptr(unsafe.Pointer(&module)), uintptr(unsafe.Pointer(&ptx[0])))
	c.call("cuModuleGetFunction", uintptr(unsafe.Pointer(&function)), module, uintptr(unsafe.Pointer(&symbol[0])))
	c.call("cuFuncSetAttribute", function, functionDynamicSharedBytes, uintptr(d.sharedBytes))
	if c.err == nil {
		d.compiled[name] = function
	}
	return function
}

// enqueue passes both arguments; the driver reads as many as the kernel has.
func (l *launch) enqueue(c *calls, stream uintptr) {
	arguments := [2]unsafe.Pointer{l.params, unsafe.Pointer(&l.schedule)}
	c.call("cuLaunchKernel", l.function, uintptr(l.gridX), uintptr(l.gridY), 1, uintptr(l.threads), 1, 1,
		uintptr(l.sharedBytes), stream, uintptr(unsafe.Pointer(&arguments)), 0)
}

func divideUp(n, by int) int { return (n + by - 1) / by }
