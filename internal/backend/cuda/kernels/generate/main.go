// Command generate compiles the CUDA kernels to PTX. It runs in the kernels' folder.
package main

import (
	"archive/zip"
	"bytes"
	"fmt"
	"log"
	"os"
	"os/exec"
	"path/filepath"

	"upres/internal/backend/cuda/kernels"
)

// release writes PTX 8.4, which drivers accept from version 550 (February 2024) on.
const release = "release 12.4,"

func main() {
	if err := generate(); err != nil {
		log.Fatal(err)
	}
}

func generate() error {
	if version, err := exec.Command("nvcc", "--version").Output(); err != nil || !bytes.Contains(version, []byte(release)) {
		return fmt.Errorf("the PATH needs nvcc %s which `make tools` installs (found %q, error %v)", release, version, err)
	}
	folder, err := os.MkdirTemp("", "ptx")
	if err != nil {
		return err
	}
	defer func() { _ = os.RemoveAll(folder) }()

	var archive bytes.Buffer
	writer, changed := zip.NewWriter(&archive), false
	for _, target := range kernels.Targets {
		for _, kernel := range kernels.All() {
			ptx, err := compile(kernel, target, folder)
			if err != nil {
				return fmt.Errorf("%s: %w", kernel.Name, err)
			}
			old, _ := kernels.PTX(kernel.Name, target)
			changed = changed || !bytes.Equal(old, ptx)
			entry, err := writer.Create(kernels.Path(kernel.Name, target))
			if err != nil {
				return err
			}
			if _, err := entry.Write(ptx); err != nil {
				return err
			}
		}
	}
	// Compression differs between Go releases, so equal PTX leaves the file alone.
	if err := writer.Close(); err != nil || !changed && kernels.Modules() == len(kernels.Targets)*len(kernels.All()) {
		return err
	}
	return os.WriteFile(kernels.Archive, archive.Bytes(), 0o644)
}

func compile(kernel kernels.Kernel, target int, folder string) ([]byte, error) {
	source, output := filepath.Join(folder, "kernel.cu"), filepath.Join(folder, "kernel.ptx")
	text := fmt.Sprintf("#include \"ptx.cuh\"\n#include %q\n%s\n", kernel.Header, kernel.Definition)
	if err := os.WriteFile(source, []byte(text), 0o644); err != nil {
		return nil, err
	}
	nvcc := exec.Command("nvcc", "--ptx", "--std=c++17", "-I.", fmt.Sprintf("-arch=compute_%d", target), "-o", output, source)
	nvcc.Stderr = os.Stderr
	if err := nvcc.Run(); err != nil {
		return nil, err
	}
	return os.ReadFile(output)
}
