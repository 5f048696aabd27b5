package network

import (
	"errors"
	"slices"
	"unsafe"

	"github.com/tutti-hpc/tutti/bench/internal/pipeline/gpipe"
	"github.com/tutti-hpc/tutti/bench/internal/pipeline/outcome"
	"github.com/tutti-hpc/tutti/internal/gpu/cuda"
	"github.com/tutti-hpc/tutti/internal/kernel"
)

// DeviceStage is the [gpipe.Stage] that computes on a GPU, on the stream of its ports.
type DeviceStage struct {
	// mirror never computes. The weights and the data come from it, and results go to it to be checked.
	mirror *Stage
	ports  gpipe.DevicePorts

	layers, gradients   []deviceWeights
	activations, hidden []cuda.Ptr
	scratch             cuda.Ptr
}

type deviceWeights struct{ a, b cuda.Ptr }

// NewDeviceStage returns a stage for batches up to a size. It works in the [OwnNeed] bytes at memory.
func NewDeviceStage(m outcome.Model, p gpipe.Place, ports gpipe.DevicePorts, batch int, memory cuda.Ptr) (*DeviceStage, error) {
	wide, narrow := batch*ports.Sample, batch*m.Sequence*m.Hidden
	host := gpipe.Ports{Sample: ports.Sample}
	for _, d := range gpipe.Directions {
		host.In[d], host.Out[d] = make([]float32, wide), make([]float32, wide)
	}
	take := func(n int) cuda.Ptr {
		memory = memory.Add(4 * n)
		return memory.Add(-4 * n)
	}
	pair := func() deviceWeights { return deviceWeights{take(m.Hidden * m.Width), take(m.Hidden * m.Width)} }
	s := &DeviceStage{mirror: NewStage(m, p, host), ports: ports, activations: []cuda.Ptr{ports.In[gpipe.Forward]}, scratch: take(narrow)}
	for i := range s.mirror.layers {
		output := ports.Out[gpipe.Forward]
		if i < len(s.mirror.layers)-1 {
			output = take(wide)
		}
		s.layers, s.gradients = append(s.layers, pair()), append(s.gradients, pair())
		s.activations, s.hidden = append(s.activations, output), append(s.hidden, take(narrow))
	}
	return s, s.upload()
}

func (s *DeviceStage) upload() (err error) {
	send := func(dst cuda.Ptr, src []float32) { err = errors.Join(err, s.ports.Stream.Upload(dst, bytesOf(src))) }
	for i, layer := range s.mirror.layers {
		send(s.layers[i].a, layer.a.Data)
		send(s.layers[i].b, layer.b.Data)
	}
	// With its sign changed, the target has only to be added to the output.
	inputs := s.mirror.ports.In
	for i, target := range inputs[gpipe.Backward] {
		inputs[gpipe.Backward][i] = -target
	}
	for _, d := range gpipe.Directions {
		if _, fed := s.mirror.place.From(d); !fed {
			send(s.ports.In[d], inputs[d])
		}
	}
	return err
}

func bytesOf(x []float32) []byte {
	return unsafe.Slice((*byte)(unsafe.Pointer(unsafe.SliceData(x))), 4*len(x))
}

// Begin implements [gpipe.Stage].
func (s *DeviceStage) Begin() error {
	for _, g := range s.gradients {
		// The two matrices are adjacent.
		if err := s.ports.Stream.Fill(g.a, 0, 2*int(g.b-g.a)); err != nil {
			return err
		}
	}
	return nil
}

// Compute implements [gpipe.Stage]. It only queues the work.
func (s *DeviceStage) Compute(d gpipe.Direction, m gpipe.Microbatch, _ func()) error {
	if d == gpipe.Forward {
		return s.forward(m)
	}
	return s.backward(m)
}

// A factor is a matrix on the device, with the distances between its rows and between its columns.
type factor struct {
	at                      cuda.Ptr
	rows, columns, row, col int
}

func (f factor) transposed() factor { return factor{f.at, f.columns, f.rows, f.col, f.row} }

// tokens returns a microbatch's part of a buffer that has a row for each token.
func (s *DeviceStage) tokens(buffer cuda.Ptr, m gpipe.Microbatch, columns int) factor {
	sequence := s.mirror.model.Sequence
	return factor{m.At(buffer, sequence*columns), m.Count * sequence, columns, columns, 1}
}

func (s *DeviceStage) weight(at cuda.Ptr) factor {
	m := s.mirror.model
	return factor{at, m.Hidden, m.Width, m.Width, 1}
}

// product queues c = finish(a·b, e).
func (s *DeviceStage) product(c cuda.Ptr, finish cuda.Finish, a, b factor, e cuda.Ptr) error {
	return s.ports.Stream.MatMul(cuda.MatMul{
		C: c, A: a.at, B: b.at, E: e, M: a.rows, N: b.columns, K: a.columns,
		ARow: a.row, ACol: a.col, BRow: b.row, BCol: b.col, Finish: finish,
	})
}

func (s *DeviceStage) forward(m gpipe.Microbatch) error {
	model := s.mirror.model
	for i, layer := range s.layers {
		x, y := s.tokens(s.activations[i], m, model.Width), s.tokens(s.activations[i+1], m, model.Width)
		h := s.tokens(s.hidden[i], m, model.Hidden)
		if err := errors.Join(
			s.product(h.at, cuda.FinishTanh, x, s.weight(layer.a).transposed(), 0),
			s.product(y.at, cuda.FinishAdd, h, s.weight(layer.b), x.at),
		); err != nil {
			return err
		}
	}
	return nil
}

func (s *DeviceStage) backward(m gpipe.Microbatch) error {
	model, ports := s.mirror.model, s.ports
	g, out := s.tokens(ports.In[gpipe.Backward], m, model.Width), s.tokens(ports.Out[gpipe.Backward], m, model.Width)
	if _, fed := s.mirror.place.From(gpipe.Backward); !fed {
		if err := ports.Stream.Reduce(kernel.Sum, kernel.Float32, out.at, ports.Output(gpipe.Forward, m), g.at, ports.Bytes(m)); err != nil {
			return err
		}
		g = out
	}
	inner := s.tokens(s.scratch, m, model.Hidden)
	for i, layer := range slices.Backward(s.layers) {
		x, h, sum := s.tokens(s.activations[i], m, model.Width), s.tokens(s.hidden[i], m, model.Hidden), s.gradients[i]
		if err := errors.Join(
			s.product(inner.at, cuda.FinishTanhGradient, g, s.weight(layer.b).transposed(), h.at),
			s.product(sum.b, cuda.FinishAdd, h.transposed(), g, sum.b),
			s.product(sum.a, cuda.FinishAdd, inner.transposed(), x, sum.a),
			s.product(out.at, cuda.FinishAdd, inner, s.weight(layer.a), g.at),
		); err != nil {
			return err
		}
		g = out
	}
	return nil
}

// Poison is [Stage.Poison]. It waits for the device, since a neighbour may write as soon as it has returned.
func (s *DeviceStage) Poison(batch int) (err error) {
	const nan = 0xff // in every byte
	bytes := s.ports.Bytes(gpipe.Microbatch{Count: batch})
	for _, d := range gpipe.Directions {
		err = errors.Join(err, s.ports.Stream.Fill(s.ports.Out[d], nan, bytes))
		if _, fed := s.mirror.place.From(d); fed {
			err = errors.Join(err, s.ports.Stream.Fill(s.ports.In[d], nan, bytes))
		}
	}
	return errors.Join(err, s.ports.Stream.Sync())
}

// Reference is [Stage.Reference], which the CPU computes. It checks what [DeviceStage.Fetch] has brought.
func (s *DeviceStage) Reference(batch int) *Reference { return s.mirror.Reference(batch) }

// Fetch brings the results of a step of a batch to the host.
func (s *DeviceStage) Fetch(batch int) (err error) {
	fetch := func(dst []float32, src cuda.Ptr) { err = errors.Join(err, s.ports.Stream.Download(bytesOf(dst), src)) }
	for _, d := range gpipe.Directions {
		fetch(s.mirror.ports.Output(d, gpipe.Microbatch{Count: batch}), s.ports.Out[d])
	}
	for i, g := range s.mirror.gradients {
		fetch(g.a.Data, s.gradients[i].a)
		fetch(g.b.Data, s.gradients[i].b)
	}
	return err
}
