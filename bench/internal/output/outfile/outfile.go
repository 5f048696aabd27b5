// Package outfile creates the files that mpibench writes, without ever destroying one unasked.
package outfile

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
)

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
	switch {
	case statErr != nil:
		return nil, cannotWrite(path, err)
	case info.IsDir():
		return nil, fmt.Errorf("%s is a folder; name a file", path)
	case info.Mode().IsRegular() && !overwrite:
		return nil, fmt.Errorf("%s exists; choose another name, or pass --force to overwrite it", path)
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
	path, err := filepath.EvalSymlinks(f.file.Name())
	if err != nil {
		return err
	}
	draft, err := os.CreateTemp(filepath.Dir(path), ".mpibench-draft-")
	if errors.Is(err, fs.ErrPermission) {
		return nil
	} else if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	_, err = draft.Write(content)
	if err := errors.Join(err, draft.Chmod(info.Mode().Perm()), draft.Sync(), draft.Close()); err != nil {
		return err
	}
	return os.Rename(draft.Name(), path)
}
