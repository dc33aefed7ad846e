//go:build !linux && !windows

package media

import "os"

func framePipe() (r, w *os.File, err error) { return os.Pipe() }
