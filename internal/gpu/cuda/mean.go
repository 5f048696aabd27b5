package cuda

import (
	"cmp"
	"fmt"

	"github.com/tutti-hpc/tutti/internal/kernel"
)

// A stage is one of the kernels of an average.
type stage int

const (
	widen stage = iota
	narrow
	huge
	divide
	numStages
)

var stageNames = [numStages]string{"widen", "narrow", "huge", "divide"}

// Widen enqueues what [kernel.Mean.Widen] does.
func (s *Stream) Widen(m kernel.Mean, wide, src Ptr, bytes int) error {
	return s.average(widen, m, src, wide, bytes, 1)
}

// Narrow enqueues what [kernel.Mean.Narrow] does.
func (s *Stream) Narrow(m kernel.Mean, dst, wide Ptr, bytes, terms int) error {
	return s.average(narrow, m, dst, wide, bytes, terms)
}

// FlagHuge enqueues [kernel.Mean.Huge], which sets the byte at flag to 1 for true, and otherwise leaves it.
func (s *Stream) FlagHuge(m kernel.Mean, flag, src Ptr, bytes int) error {
	return s.average(huge, m, src, flag, bytes, 1)
}

// Divide enqueues what [kernel.Mean.Divide] does.
func (s *Stream) Divide(m kernel.Mean, p Ptr, bytes, terms int) error {
	return s.average(divide, m, p, 0, bytes, terms)
}

func (s *Stream) average(which stage, m kernel.Mean, elements, lanes Ptr, bytes, terms int) error {
	f, err := s.device.functions()
	if err != nil {
		return err
	}
	function, size, laneSize := f.mean[which][m.Part()], m.Part().Size(), m.Lane().Size()
	if function == 0 || terms <= 0 {
		return fmt.Errorf("cannot %s a mean of %d %v", stageNames[which], terms, m.Part())
	}
	if which == huge {
		laneSize = 1
	}
	if err := cmp.Or(checkElements(elements, bytes, size, size), checkElements(lanes, 0, laneSize, laneSize)); err != nil || bytes == 0 {
		return err
	}
	parameter := struct {
		elements, lanes Ptr
		bytes, terms    int
		unit            float64
	}{elements, lanes, bytes, terms, m.Unit()}
	return launch(s, function, s.device.blocks(bytes, blockThreads*vectorBytes), 1, &parameter)
}
