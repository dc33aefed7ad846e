package cpu

import (
	"context"
	"sync"
	"sync/atomic"
	"time"
)

// stage is work in pieces that do not depend on each other.
type stage struct {
	pieces int
	run    func(w *worker, piece int) error
	task   int // of the plan

	first    int64 // the number of pieces in all earlier stages
	finished time.Time
}

// crew runs stages in order on threads that last as long as it does.
//
// Workers draw numbered pieces, and a piece waits for the pieces of earlier stages,
// not for the other workers. So a thread that the system has put aside holds up
// nobody unless it is in the middle of a piece.
type crew struct {
	stages  []stage
	workers []*worker
	pause   func()
	starts  chan context.Context
	running sync.WaitGroup
	started time.Time

	drawn, done counter
	fault       atomic.Pointer[error]

	sleep sync.Mutex
	wake  sync.Cond
}

// counter has a cache line to itself.
type counter struct {
	_ [64]byte
	atomic.Int64
	_ [64]byte
}

func newCrew(stages []stage, workers []*worker, pause func()) *crew {
	c := &crew{stages: stages, workers: workers, pause: pause, starts: make(chan context.Context, len(workers))}
	c.wake.L = &c.sleep
	for i := 1; i < len(stages); i++ {
		stages[i].first = stages[i-1].end()
	}
	for _, w := range workers[1:] {
		go func() {
			for ctx := range c.starts {
				c.work(ctx, w)
				c.running.Done()
			}
		}()
	}
	return c
}

func (s *stage) end() int64 { return s.first + int64(s.pieces) }

func (c *crew) stop() { close(c.starts) }

// run returns when no worker is at work. The caller is the first worker.
func (c *crew) run(ctx context.Context) error {
	c.drawn.Store(0)
	c.done.Store(0)
	c.fault.Store(nil)
	c.started = time.Now()
	for range c.workers[1:] {
		c.running.Add(1)
		c.starts <- ctx
	}
	c.work(ctx, c.workers[0])
	c.running.Wait()
	if fault := c.fault.Load(); fault != nil {
		return *fault
	}
	return nil
}

func (c *crew) work(ctx context.Context, w *worker) {
	piece := c.drawn.Add(1) - 1
	for i := range c.stages {
		for s := &c.stages[i]; piece < s.end(); piece = c.drawn.Add(1) - 1 {
			c.await(s.first)
			if c.fault.Load() != nil {
				return
			}
			err := ctx.Err()
			if err == nil {
				err = s.run(w, int(piece-s.first))
			}
			if err != nil {
				c.fail(err)
				return
			}
			if c.done.Add(1) == s.end() {
				s.finished = time.Now()
				c.wakeAll()
			}
		}
	}
}

// await spins for about as long as a piece takes, since waking a thread costs as much.
func (c *crew) await(pieces int64) {
	const spins = 10_000
	ready := func() bool { return c.done.Load() >= pieces || c.fault.Load() != nil }
	for range spins {
		if ready() {
			return
		}
		c.pause()
	}
	c.sleep.Lock()
	defer c.sleep.Unlock()
	for !ready() {
		c.wake.Wait()
	}
}

func (c *crew) fail(err error) {
	c.fault.CompareAndSwap(nil, new(err))
	c.wakeAll()
}

func (c *crew) wakeAll() {
	c.sleep.Lock()
	defer c.sleep.Unlock()
	c.wake.Broadcast()
}
