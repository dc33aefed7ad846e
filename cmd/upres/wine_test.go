//go:build linux

package main

import (
	"bytes"
	"image"
	"os/exec"
	"path/filepath"
	"testing"
)

func TestWindowsBuildUpscalesAndResumesUnderWine(t *testing.T) {
	needsFullRun(t)
	if _, err := exec.LookPath("wine"); err != nil {
		t.Skip("wine is not installed")
	}
	f := newFolder(t)
	program := filepath.Join(t.TempDir(), "upres.exe")
	f.env = []string{"GOOS=windows", "GOARCH=amd64", "WINEDEBUG=-all", "WINEPREFIX=" + t.TempDir()}
	build := f.process("go", "build", "-o", program, ".")
	build.Dir = ""
	f.expect(0, build)
	defer f.process("wineserver", "--wait").Run() //nolint:errcheck // it only lets the prefix be removed
	windows := func(args ...string) *process {
		return f.process("wine", append([]string{program}, f.onCPU(args...)...)...)
	}

	f.write("あ é.png", paint(image.NewRGBA(square), ramp))
	f.write("in.y4m", greyY4M(3000))
	f.upscale("あ é.png", "in.y4m", "-o", "linux")
	f.expect(succeeded, windows("あ é.png"))
	f.equal("the picture", bytes.Equal(f.read("あ é_upres.png"), f.read("linux/あ é_upres.png")), true)

	first := f.startUntil(windows("in.y4m", "--segment-frames", "1"), func() bool { return f.recorded() >= 5 })
	f.kill(first)
	f.says(f.expect(succeeded, windows("in.y4m")), "Resuming")
	f.equal("the clip", bytes.Equal(f.read("in_upres.y4m"), f.read("linux/in_upres.y4m")), true)
	f.equal("the number of files", len(f.list()), 5)
}
