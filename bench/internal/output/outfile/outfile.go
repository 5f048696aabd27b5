// Package outfile creates the files that mpibench writes, without ever destroying one unasked.
package outfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/moby/sys/atomicwriter"
)

// Check refuses a path that names a folder, or a file unless overwrite is set. A pipe or a device has nothing to lose.
func Check(path string, overwrite bool) error {
	switch info, err := os.Stat(path); {
	case err != nil: // If something is wrong, opening it will say so.
	case info.IsDir():
		return fmt.Errorf("%s is a folder; name a file", path)
	case info.Mode().IsRegular() && !overwrite:
		return fmt.Errorf("%s exists; choose another name, or pass --force to overwrite it", path)
	}
	return nil
}

// CheckFolder refuses a path that names anything but a folder. The folder need not exist.
func CheckFolder(path string) error {
	if info, err := os.Stat(path); err == nil && !info.IsDir() {
		return fmt.Errorf("%s is a file; name a folder", path)
	}
	return nil
}

// CheckNoInput refuses a path that names one of the inputs, by whatever name.
func CheckNoInput(path string, inputs []string) error {
	if info, err := os.Stat(path); err == nil && slices.ContainsFunc(inputs, func(input string) bool {
		other, err := os.Stat(input)
		return err == nil && os.SameFile(info, other)
	}) {
		return fmt.Errorf("%s is one of the inputs, and would be lost; choose another name", path)
	}
	return nil
}

// File is a file reserved for output. Until the first write it is left as it
// was found, so a job that fails to start neither empties nor leaves a file.
type File struct {
	file    *os.File
	created bool
	stale   bool // it holds old content, which the first write replaces
	written bool
}

// Reserve opens path for writing. It refuses an existing file unless overwrite is set.
func Reserve(path string, overwrite bool) (*File, error) {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
	if err == nil {
		return &File{file: file, created: true}, nil
	}
	info, statErr := os.Stat(path)
	if statErr != nil {
		return nil, cannotWrite(path, err)
	}
	if err := Check(path, overwrite); err != nil {
		return nil, err
	}
	if file, err = os.OpenFile(path, os.O_WRONLY, 0); err != nil {
		return nil, cannotWrite(path, err)
	}
	return &File{file: file, stale: info.Mode().IsRegular()}, nil
}

func cannotWrite(path string, err error) error {
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	return fmt.Errorf("cannot write %s: %w", path, err)
}

func (f *File) Write(p []byte) (int, error) {
	if f.stale && !f.written {
		if err := f.file.Truncate(0); err != nil {
			return 0, err
		}
	}
	f.written = true
	return f.file.Write(p)
}

// Close closes the file, and removes it if Reserve created it and nothing was written.
func (f *File) Close() error {
	err := f.file.Close()
	if f.created && !f.written {
		return errors.Join(err, os.Remove(f.file.Name()))
	}
	return err
}

// CloseAs closes the file, and then replaces what was written with content, in one step.
// A pipe or a device keeps what it got, and so does a file in a folder that takes no new ones.
func (f *File) CloseAs(content []byte) error {
	info, err := f.file.Stat()
	if err := errors.Join(err, f.Close()); err != nil || !f.written || !info.Mode().IsRegular() {
		return err
	}
	if err := Replace(f.file.Name(), content); !errors.Is(err, fs.ErrPermission) {
		return err
	}
	return nil
}

// Replace gives a file of mpibench's own new content in one step, so that a kill leaves the old or the new.
// The file keeps its permissions, and a link to it stays one. If there is no such file, it is made.
func Replace(path string, content []byte) error {
	info, err := os.Stat(path)
	if errors.Is(err, fs.ErrNotExist) {
		return os.WriteFile(path, content, 0o666)
	} else if err != nil {
		return err
	}
	if path, err = filepath.EvalSymlinks(path); err != nil {
		return err
	}
	return atomicwriter.WriteFile(path, content, info.Mode().Perm())
}
