package outfile

import (
	"bytes"
	"cmp"
	"context"
	"fmt"
	"os"
	"path/filepath"
	"runtime"

	"golang.org/x/sync/errgroup"
)

// An Output is a file whose whole content can be made on demand.
type Output struct {
	Path string
	// Content may be called beside that of other outputs. Each call gives the same bytes.
	Content func() ([]byte, error)
}

// WriteAll writes the outputs and makes their folders, or writes nothing if one of them is refused.
// A file that has its content already is left alone. Any other is replaced only if overwrite is set, and an input never.
func WriteAll(outputs []Output, overwrite bool, inputs []string) error {
	present := make([]bool, len(outputs))
	err := each(outputs, func(i int, o Output) (err error) {
		if err := CheckNoInput(o.Path, inputs); err != nil {
			return err
		}
		present[i], err = o.check(overwrite)
		return err
	})
	if err != nil {
		return err
	}
	return each(outputs, func(i int, o Output) error {
		if present[i] {
			return nil
		}
		return o.write(overwrite)
	})
}

// check reports whether the file has its content already, and if not, why it may not be written.
func (o Output) check(overwrite bool) (present bool, err error) {
	if info, err := os.Stat(o.Path); err != nil || !info.Mode().IsRegular() {
		return false, Check(o.Path, overwrite)
	}
	if !overwrite {
		content, err := o.Content()
		if err != nil {
			return false, cannotWrite(o.Path, err)
		}
		if old, err := os.ReadFile(o.Path); err == nil && bytes.Equal(old, content) {
			return true, nil
		}
	}
	file, err := Reserve(o.Path, overwrite)
	if err != nil {
		return false, err
	}
	return false, file.Close()
}

func (o Output) write(overwrite bool) error {
	content, err := o.Content()
	if err != nil {
		return cannotWrite(o.Path, err)
	}
	if err := os.MkdirAll(filepath.Dir(filepath.Clean(o.Path)), 0o777); err != nil {
		return fmt.Errorf("cannot make the folder of %s: %w", o.Path, err)
	}
	file, err := Reserve(o.Path, overwrite)
	if err != nil {
		return err
	}
	_, err = file.Write(content)
	return cmp.Or(err, file.Close())
}

// each calls do for the outputs, on all processors, until it fails. It returns the error of the earliest output.
func each(outputs []Output, do func(int, Output) error) error {
	group, failed := errgroup.WithContext(context.Background())
	group.SetLimit(min(runtime.GOMAXPROCS(0), 16)) // each may hold an image of some 10 MB
	errs := make([]error, len(outputs))
	for i := 0; i < len(outputs) && failed.Err() == nil; i++ {
		group.Go(func() error { errs[i] = do(i, outputs[i]); return errs[i] })
	}
	_ = group.Wait() // Its error is the earliest in time, which differs from run to run.
	return cmp.Or(errs...)
}
