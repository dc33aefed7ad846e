package main

import (
	"bytes"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// work lists the files of unfinished outputs whose names match.
func (f *folder) work(pattern string) []string {
	names, err := filepath.Glob(filepath.Join(f.dir, "*.upres-part", "*", pattern))
	f.must(err)
	return names
}

// recorded counts the segments that journals name.
func (f *folder) recorded() (segments int) {
	for _, path := range f.work("journal") {
		log, _ := os.ReadFile(path)
		segments += bytes.Count(log, []byte(`"segment":`))
	}
	return segments
}

// startUntil starts a process, and returns once something has happened.
func (f *folder) startUntil(p *process, happened func() bool) *process {
	f.Helper()
	p.WaitDelay = time.Second
	f.must(p.Start())
	f.await("the moment to stop", happened)
	return p
}

func (f *folder) kill(p *process) {
	_, _ = p.Process.Kill(), p.Wait()
}

// interrupt kills an upscaling once the journals hold some number of segments.
func (f *folder) interrupt(segments int, args ...string) *process {
	f.Helper()
	p := f.startUntil(f.process(f.self(), f.onCPU(args...)...), func() bool { return f.recorded() >= segments })
	f.kill(p)
	return p
}

func (f *folder) sameVideo(got, want string) {
	f.Helper()
	if a, b := f.frames(got), f.frames(want); !slices.Equal(a, b) {
		f.Errorf("the %d frames of %s are not the %d of %s", len(a), got, len(b), want)
	}
	f.equal("the times", f.probe(got, "v", "packet=pts_time"), f.probe(want, "v", "packet=pts_time"))
	f.equal("the sound", f.probe(got, "a", packets), f.probe(want, "a", packets))
}

// Each run is killed a random while after it starts, records a segment or begins to join. The
// whiles are parts of a measured run, so the moments spread over all of the job on any machine.
func TestKilledAtTwentyRandomMoments(t *testing.T) {
	f := newFolder(t)
	f.ffmpeg(openGOP + "gop.mp4")
	whole, _ := f.result("gop.mp4", "-o", "whole.mkv", "--codec", "ffv1")
	args := f.onCPU("gop.mp4", "-o", "out.mkv", "--codec", "ffv1", "--segment-frames", "23")
	random := rand.New(rand.NewPCG(5, 20))
	finished := func() bool { _, err := os.Stat(filepath.Join(f.dir, "out.mkv")); return err == nil }
	check := func() {
		f.sameVideo("out.mkv", "whole.mkv")
		f.must(os.Remove(filepath.Join(f.dir, "out.mkv")))
	}
	const segments = 14
	joinSeconds := whole.Seconds / 12
	for kills, inJoin := 0, 0; kills < 20 || inJoin < 3; {
		before, playlists := f.recorded(), f.work("*.ffconcat")
		joining := func() bool {
			return slices.ContainsFunc(f.work("*.ffconcat"), func(path string) bool { return !slices.Contains(playlists, path) })
		}
		wanted := before + random.IntN(2)
		if kills >= 15 {
			wanted = segments + 1
		}
		p := f.startUntil(f.process(f.self(), args...), func() bool { return f.recorded() >= wanted || joining() || finished() })
		while := whole.Seconds / 4
		if joining() {
			while = joinSeconds
		}
		time.Sleep(time.Duration(random.Float64() * while * float64(time.Second)))
		if f.kill(p); finished() {
			check()
			joinSeconds /= 4 // the kill came too late
			continue
		} else if p.ProcessState.ExitCode() > 0 && strings.Contains(p.stderr.String(), "upres: ") {
			t.Fatalf("a run failed:\n%s", &p.stderr)
		} else if f.recorded() < before {
			t.Fatalf("%d of %d segments are left", f.recorded(), before)
		}
		if kills++; joining() {
			inJoin++
		}
		t.Logf("kill %d left %d segments; joining: %t", kills, f.recorded(), joining())
	}
	result, _ := f.result(args...)
	f.equal("the frames that the last run found finished", result.ResumedFrames, 300)
	check()
	f.equal("the number of files", len(f.list()), 2)
}

func TestEveryKindOfSourceAndOutputResumes(t *testing.T) {
	const long = "-f lavfi -i testsrc2=s=64x48:r=24000/1001:d=6 "
	for flags, recipe := range map[string]string{
		"in.mp4 --codec ffv1":                        variable,
		"in.mkv --codec ffv1 --start 2.5":            openGOP,
		"in.ts --codec ffv1":                         long + tone + h264,
		"in.h264 --codec ffv1":                       long + h264,
		"in.mpg --codec ffv1 --deinterlace telecine": long + "-vf telecine -c:v mpeg2video -q:v 2 ",
		"in.mov --codec ffv1 --deinterlace field":    long + "-vf interlace " + h264,
		"in.y4m --codec h264 --crf 0":                long,
	} {
		t.Run(flags, func(t *testing.T) {
			f := newFolder(t)
			args := strings.Fields(flags)
			f.ffmpeg(recipe + args[0])
			whole, _ := f.result(append(args, "-o", "whole.mkv", "--segment-frames", "42")...)
			args = append(args, "-o", "out.mkv", "--segment-frames", "42")
			f.interrupt(3, args...)
			result, run := f.result(args...)
			if result.ResumedFrames < 126 || result.ResumedFrames+result.ComputedFrames > whole.Frames || strings.Contains(run.stderr.String(), "damage") {
				t.Errorf("the second run gave %+v:\n%s", result, &run.stderr)
			}
			f.sameVideo("out.mkv", "whole.mkv")
		})
	}
}

func TestDamagedWorkIsMadeAgain(t *testing.T) {
	f := newFolder(t)
	f.ffmpeg(openGOP + "gop.mp4")
	f.upscale("gop.mp4", "-o", "whole.mkv", "--codec", "ffv1")
	args := []string{"gop.mp4", "-o", "out.mkv", "--codec", "ffv1", "--segment-frames", "40"}
	f.interrupt(6, args...)
	path := f.work("journal")[0]
	log, err := os.ReadFile(path)
	f.must(err)
	f.must(os.WriteFile(path, log[:len(log)-9], 0o666))
	fourth := strings.Split(string(log), `"file":"`)[4]
	f.must(os.Truncate(f.work(fourth[:strings.Index(fourth, `"`)])[0], 1000))

	result, run := f.result(args...)
	f.says(run, "damaged")
	f.equal("the frames kept", result.ResumedFrames, 40*(bytes.Count(log, []byte(`"segment":`))-2))
	f.sameVideo("out.mkv", "whole.mkv")
}

func TestChangesAreNoticedAndNeverMixedIn(t *testing.T) {
	f := newFolder(t)
	f.env = []string{"PATH="}
	original := greyY4M(4000)
	f.write("in.y4m", original)
	f.upscale("in.y4m", "-o", "whole.y4m")
	args := []string{"in.y4m", "-o", "out.y4m", "--segment-frames", "3"}
	f.interrupt(2, append(args, "--tile", "16")...)
	for name, change := range map[string][]string{"model": {"-m", "builtin", "--scale", "2"}, "size": {"--scale", "3"}, "part": {"--start", "1"}, "input": nil} {
		if change == nil {
			f.write("in.y4m", append(original[:len(original)-1:len(original)-1], 0))
		}
		p := f.interrupt(f.recorded()+1, append(args, change...)...)
		if f.says(p, "Starting afresh"); !strings.Contains(p.stderr.String(), name) {
			t.Errorf("the change of %s is not named:\n%s", name, &p.stderr)
		}
		f.write("in.y4m", original)
	}
	result, _ := f.result(append(args, "--segment-frames", "1000")...)
	if result.ResumedFrames < 6 || !bytes.Equal(f.read("out.y4m"), f.read("whole.y4m")) {
		t.Errorf("the first command does not go on to the right result: %+v", result)
	}
	f.equal("the number of files", len(f.list()), 3)
}

func TestResumedRunKeepsTheTileGrid(t *testing.T) {
	f := newFolder(t)
	f.ffmpeg("-f lavfi -i testsrc2=s=64x36:d=60 in.y4m")
	f.interrupt(1, "in.y4m", "--segment-frames", "2", "--tile", "32")
	f.interrupt(f.recorded()+1, "in.y4m", "--segment-frames", "2")
	log, err := os.ReadFile(f.work("journal")[0])
	f.must(err)
	if bytes.Count(log, []byte(`"grid"`)) != 1 || !bytes.Contains(log, []byte(`"grid":{"X":2,"Y":2}`)) {
		t.Errorf("the journal is %.600s", log)
	}
}

func TestSecondRunOnOneOutputIsRefused(t *testing.T) {
	f := newFolder(t)
	first := f.process(f.self(), f.onCPU("-", "-o", "out.y4m", "--segment-frames", "1")...)
	stdin, err := first.StdinPipe()
	f.must(err)
	_, err = stdin.Write(greyY4M(2))
	f.must(err)
	f.startUntil(first, func() bool { return f.recorded() > 0 })
	f.write("in.y4m", greyY4M(2))
	f.refuses(failed, "in.y4m -o out.y4m --overwrite", "another upres is writing")
	f.must(stdin.Close())
	f.expect(succeeded, first)
	f.upscale("in.y4m")
	f.equal("the first run's output", string(f.read("out.y4m")), string(f.read("in_upres.y4m")))
}
