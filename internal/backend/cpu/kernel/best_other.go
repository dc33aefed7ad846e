//go:build !amd64

package kernel

// Best is the fastest set that this processor runs.
func Best() *Set { return Plain }
