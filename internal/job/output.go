package job

import (
	"bufio"
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"upres/internal/journal"
)

// outputIsFolder reports whether Output names the folder for the outputs, which need not exist.
func (j Job) outputIsFolder() bool {
	if j.Output == "" || j.Output == Standard {
		return false
	}
	if info, err := os.Stat(j.Output); err == nil {
		return info.IsDir()
	}
	return os.IsPathSeparator(j.Output[len(j.Output)-1]) || len(j.Inputs) > 1 && filepath.Ext(j.Output) == ""
}

// outputPath is the user's choice, or else NAME_upres with the given extension.
func (j Job) outputPath(input, extension string) string {
	folder, name := filepath.Split(input)
	switch {
	case j.outputIsFolder():
		folder = j.Output
	case j.Output != "":
		return j.Output
	case input == Standard:
		return Standard
	}
	if input == Standard {
		name = "stdin"
	}
	return filepath.Join(folder, strings.TrimSuffix(name, filepath.Ext(name))+"_upres"+extension)
}

func extensionOf(path string) string { return strings.ToLower(filepath.Ext(path)) }

// workSuffix ends the name of the folder in which an output is made.
const workSuffix = ".upres-part"

// draft is an output in the making: a locked folder beside it, from which the finished file is renamed.
type draft struct {
	task   *task
	folder string
	lock   *journal.Lock
	// path is this run's own, and starts the name of each of its scratch files.
	path     string
	finished bool // nothing in the folder is needed any more
}

// workFolder is the same for every run that writes an output.
func workFolder(output string) string {
	const longestName = 255
	folder, name := filepath.Split(output)
	if len(name)+len(workSuffix) > longestName {
		name = fmt.Sprintf("%x", sha256.Sum256([]byte(name)))
	}
	return folder + name + workSuffix
}

// newDraft checks that the task's output may and can be written. The draft must be closed.
func (t *task) newDraft() (*draft, error) {
	if err := t.checkOutput(t.Result.Output); err != nil {
		return nil, err
	}
	parent := filepath.Dir(t.Result.Output)
	d := &draft{task: t, folder: workFolder(t.Result.Output)}
	var err error
	if t.makeFolder || t.outputIsFolder() {
		err = os.MkdirAll(parent, 0o777)
	}
	if err == nil {
		d.lock, err = journal.Acquire(d.folder)
	}
	if errors.Is(err, journal.ErrLocked) {
		return nil, fmt.Errorf("another upres is writing %s; wait for it, or choose another name with -o", t.Result.Output)
	} else if err == nil {
		d.removeScratch() // of a run that was killed
		d.path, err = filepath.Abs(filepath.Join(d.folder, scratchPrefix+rand.Text()[:8]))
	}
	if err != nil {
		return nil, fmt.Errorf("the folder %s cannot be written to (%w); choose another with -o", parent, withoutPath(err))
	}
	return d, nil
}

const scratchPrefix = "scratch-"

func (d *draft) removeScratch() {
	entries, _ := os.ReadDir(d.folder)
	for _, entry := range entries {
		if strings.HasPrefix(entry.Name(), scratchPrefix) {
			_ = os.Remove(filepath.Join(d.folder, entry.Name()))
		}
	}
}

// close leaves only the journals of an output that is not finished.
func (d *draft) close() {
	if d.removeScratch(); d.finished {
		d.lock.Clear()
	}
	d.lock.Release()
}

func (t *task) checkOutput(path string) error {
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%s cannot be written (%w); choose another name with -o", path, withoutPath(err))
	}
	existing, err := os.Stat(path)
	isExisting := func(other fs.FileInfo) bool { return os.SameFile(other, existing) }
	switch {
	case err == nil && slices.ContainsFunc(t.protected, isExisting):
		return fmt.Errorf("%s is an input or an earlier output of this run, and is never replaced; choose another name with -o", path)
	case err == nil && !existing.Mode().IsRegular():
		return fmt.Errorf("%s exists and is not a plain file; choose another name with -o", path)
	case !t.Overwrite:
		return fmt.Errorf("%s exists; give --overwrite to replace it, or another name with -o", path)
	}
	return nil
}

// write makes a file in the folder, through a buffer.
func (d *draft) write(ctx context.Context, path string, content func(io.Writer) error) error {
	file, err := os.Create(path)
	if err != nil {
		return d.explain(err)
	}
	defer context.AfterFunc(ctx, func() { _ = file.Close() })() // stops an encoder that knows no context
	buffer := bufio.NewWriter(file)
	if err = content(buffer); err == nil {
		err = buffer.Flush()
	}
	if closeErr := file.Close(); err == nil {
		err = closeErr
	}
	return d.explain(err)
}

// explain puts the output's name on a failure to write in the folder.
func (d *draft) explain(err error) error {
	var pathError *fs.PathError
	if errors.As(err, &pathError) && strings.Contains(pathError.Path, filepath.Base(d.folder)) {
		return fmt.Errorf("%s cannot be written: %w", d.task.Result.Output, pathError.Err)
	}
	return err
}

// name makes a file of the folder durable, and renames it.
func (d *draft) name(path, output string) error {
	file, err := os.OpenFile(path, os.O_RDWR, 0)
	if err != nil {
		return d.explain(err)
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return d.explain(err)
	}
	// The name may have been taken, or opened in a player, while the work went on.
	if err := d.task.checkOutput(output); err != nil {
		return err
	}
	return os.Rename(path, output)
}

// commit makes a file of the folder the output.
func (d *draft) commit(path string) error {
	output := d.task.Result.Output
	err := d.name(path, output)
	if d.finished = err == nil; err != nil {
		kept := filepath.Join(filepath.Dir(output), "upres-"+rand.Text()[:8]+filepath.Ext(output))
		if d.finished = d.name(path, kept) == nil; d.finished {
			err = fmt.Errorf("the finished output is kept as %s, because %w", kept, err)
		}
	}
	if d.finished {
		journal.SyncFolder(filepath.Dir(output)) // before the segments go
	}
	return err
}
