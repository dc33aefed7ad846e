package upres_test

import (
	"context"
	"fmt"
	"log"
	"os"
	"path/filepath"

	"upres"
)

func Example() {
	folder, err := os.MkdirTemp("", "example")
	if err != nil {
		log.Fatal(err)
	}
	defer func() { _ = os.RemoveAll(folder) }()

	// With no Model, the built-in one is used.
	upscaler, err := upres.New(upres.Options{Device: "cpu", Memory: 512 << 20})
	if err != nil {
		log.Fatal(err)
	}
	defer upscaler.Close()

	// A video goes the same way as this picture.
	results, err := upscaler.Run(context.Background(), upres.Job{
		Inputs: []string{"testdata/models/input.png"},
		Output: folder,
		Size:   "320x180",
		Fit:    "cover",
	})
	if err != nil {
		log.Fatal(err)
	}
	fmt.Printf("%s is %dx%d\n", filepath.Base(results[0].Output), results[0].Width, results[0].Height)
	// Output: input_upres.png is 320x180
}
