package job

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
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

// draft is an output in the making: a folder beside it, from which the finished file is renamed.
type draft struct {
	task         *task
	folder, path string
}

// newDraft checks that the task's output may and can be written. The draft must be discarded.
func (t *task) newDraft() (*draft, error) {
	if err := t.checkOutput(); err != nil {
		return nil, err
	}
	parent := filepath.Dir(t.Result.Output)
	var folder string
	var err error
	if t.outputIsFolder() {
		err = os.MkdirAll(parent, 0o777)
	}
	if err == nil {
		folder, err = os.MkdirTemp(parent, "upres-*.part")
	}
	if err != nil {
		return nil, fmt.Errorf("the folder %s cannot be written to (%w); choose another with -o", parent, withoutPath(err))
	}
	return &draft{task: t, folder: folder, path: filepath.Join(folder, "output")}, nil
}

func (t *task) checkOutput() error {
	path := t.Result.Output
	if _, err := os.Lstat(path); errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return fmt.Errorf("%s cannot be written (%w); choose another name with -o", path, withoutPath(err))
	}
	existing, err := os.Stat(path)
	isExisting := func(other string) bool {
		info, err := os.Stat(other)
		if other == Standard {
			info, err = os.Stdin.Stat()
		}
		return err == nil && os.SameFile(info, existing)
	}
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

// write makes the draft's file through a buffer.
func (d *draft) write(ctx context.Context, content func(io.Writer) error) error {
	file, err := os.Create(d.path)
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

// explain puts the output's name on a failure to write the draft.
func (d *draft) explain(err error) error {
	var pathError *fs.PathError
	if errors.As(err, &pathError) && pathError.Path == d.path {
		return fmt.Errorf("%s cannot be written: %w", d.task.Result.Output, pathError.Err)
	}
	return err
}

// commit makes the file durable and gives it its name.
func (d *draft) commit() error {
	file, err := os.OpenFile(d.path, os.O_RDWR, 0)
	if err != nil {
		return d.explain(err)
	}
	if err := errors.Join(file.Sync(), file.Close()); err != nil {
		return d.explain(err)
	}
	// The name may have been taken, or opened in a player, while the work went on.
	if err = d.task.checkOutput(); err == nil {
		err = os.Rename(d.path, d.task.Result.Output)
	}
	if err != nil {
		kept := strings.TrimSuffix(d.folder, ".part") + filepath.Ext(d.task.Result.Output)
		if os.Rename(d.path, kept) == nil {
			return fmt.Errorf("the finished output is kept as %s, because %w", kept, err)
		}
	}
	return err
}

// discard removes all that was not committed.
func (d *draft) discard() { _ = os.RemoveAll(d.folder) }
