package cuda

import (
	"context"
	"unsafe"

	"upres/internal/backend/gpu"
)

// lane transfers on a stream of its own, and computes with one graph on the shared one.
type lane struct {
	*driver
	io                       gpu.LaneBuffers
	graph, transfers         uintptr
	uploaded, computed, done uintptr     // events
	status                   *gpu.Status // pinned
}

func (d *driver) NewLane(launches []gpu.Launch, io gpu.LaneBuffers) (gpu.Lane, error) {
	l := &lane{driver: d, io: io}
	err := d.do(func(c *calls) {
		c.call("cuStreamCreate", uintptr(unsafe.Pointer(&l.transfers)), streamNonBlocking)
		for _, event := range []*uintptr{&l.uploaded, &l.computed, &l.done} {
			c.call("cuEventCreate", uintptr(unsafe.Pointer(event)), eventBlockingSync|eventNoTiming)
		}
		c.call("cuMemAllocHost_v2", uintptr(unsafe.Pointer(&l.status)), unsafe.Sizeof(*l.status))
		l.record(c, d.prepare(c, launches))
	})
	if err != nil {
		l.Close()
		return nil, err
	}
	return l, nil
}

func (l *lane) record(c *calls, launches []launch) {
	if c.call("cuStreamBeginCapture_v2", l.transfers, captureThreadLocal); c.err != nil {
		return
	}
	recording := &calls{api: c.api} // the capture has to end even if a launch fails
	for i := range launches {
		launches[i].enqueue(recording, l.transfers)
	}
	var captured uintptr
	c.call("cuStreamEndCapture", l.transfers, uintptr(unsafe.Pointer(&captured)))
	defer c.release("cuGraphDestroy", captured)
	if recording.err != nil {
		c.err = recording.err
	}
	c.call("cuGraphInstantiateWithFlags", uintptr(unsafe.Pointer(&l.graph)), captured, 0)
}

// Run cannot be interrupted: a frame on a GPU is soon over.
func (l *lane) Run(_ context.Context, in, out []byte, status *gpu.Status) error {
	*l.status = *status
	err := l.do(func(c *calls) {
		c.call("cuMemcpyHtoDAsync_v2", uintptr(l.io.Status.Address()), uintptr(unsafe.Pointer(l.status)), unsafe.Sizeof(*status), l.transfers)
		c.call("cuMemcpyHtoDAsync_v2", uintptr(l.io.In.Address()), uintptr(unsafe.Pointer(&in[0])), uintptr(len(in)), l.transfers)
		c.call("cuEventRecord", l.uploaded, l.transfers)

		l.computing.Lock()
		c.call("cuStreamWaitEvent", l.compute, l.uploaded, 0)
		c.call("cuGraphLaunch", l.graph, l.compute)
		c.call("cuEventRecord", l.computed, l.compute)
		l.computing.Unlock()

		c.call("cuStreamWaitEvent", l.transfers, l.computed, 0)
		c.call("cuMemcpyDtoHAsync_v2", uintptr(unsafe.Pointer(&out[0])), uintptr(l.io.Out.Address()), uintptr(len(out)), l.transfers)
		c.call("cuMemcpyDtoHAsync_v2", uintptr(unsafe.Pointer(l.status)), uintptr(l.io.Status.Address()), unsafe.Sizeof(*status), l.transfers)
		c.call("cuEventRecord", l.done, l.transfers)
		c.call("cuEventSynchronize", l.done)
		if c.err != nil { // no transfer may outlive the call
			c.release("cuStreamSynchronize", l.transfers)
		}
	})
	if err == nil {
		*status = *l.status
	}
	return err
}

func (l *lane) Close() {
	_ = l.do(func(c *calls) {
		c.release("cuGraphExecDestroy", l.graph)
		for _, event := range []uintptr{l.uploaded, l.computed, l.done} {
			c.release("cuEventDestroy_v2", event)
		}
		c.release("cuStreamDestroy_v2", l.transfers)
		c.release("cuMemFreeHost", uintptr(unsafe.Pointer(l.status)))
	})
}
