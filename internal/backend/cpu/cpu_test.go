package cpu

import (
	"testing"

	"upres/internal/backend/conformance"
)

func TestConformance(t *testing.T) {
	for name, options := range map[string]Options{"best": {Threads: 3}, "plain": {PlainGo: true}} {
		t.Run(name, func(t *testing.T) { conformance.Run(t, conformance.Subject{Backend: New(options)}) })
	}
}

func TestModels(t *testing.T) { conformance.Models(t, conformance.Subject{Backend: New(Options{})}) }
