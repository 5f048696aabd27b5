package transcript

import (
	"encoding/binary"
	"errors"
	"fmt"
	"slices"
	"sync"

	"github.com/tutti-hpc/tutti/bench/internal/measure/useralgo"
	"github.com/tutti-hpc/tutti/bench/internal/measure/useralgo/unbuffered"
	"github.com/tutti-hpc/tutti/internal/kernel"
	"github.com/tutti-hpc/tutti/internal/plan/form"
	"github.com/tutti-hpc/tutti/internal/plan/prove"
)

// What an element holds if not a symbol of the ledger. Combined with anything, it stays what it is.
const (
	unwritten prove.Symbol = -iota // what the output held before the call
	stale                          // that, combined with something
	zero                           // fresh memory
	foreign                        // a number that the function has made up
)

const (
	// scramble spreads the symbols over an element's bits, so that arithmetic on them is unlikely to give another.
	scramble, unscramble = 0x9e3779b1, 0x0e8b2f51 // whose product is 1
	maxSymbols           = 1 << 22
)

// ErrTooManySymbols says that the elements of a call cannot all be told apart.
var ErrTooManySymbols = errors.New("the call has more values than can be told apart in its element type; choose fewer ranks or elements")

// Symbolic is a call on elements that hold symbols in place of numbers.
type Symbolic struct {
	function *useralgo.Function
	buffers  []Buffers
	width    int
	mask     uint32 // the bits of an element that hold its symbol

	mu       sync.Mutex
	ledger   prove.Ledger
	combined bool
}

// NewSymbolic prepares a call of f.
func NewSymbolic(f *useralgo.Function, c prove.Case) *Symbolic {
	s := &Symbolic{function: f, buffers: NewBuffers(f, c, kernel.Sum), width: f.Type.Size(), ledger: prove.NewLedger(c)}
	s.mask = ^uint32(0) >> (32 - 8*min(s.width, 4))
	for rank, b := range s.buffers {
		for place, memory := range b.whole {
			s.write(memory, s.ledger.Memory(rank, form.Place(place)))
		}
	}
	return s
}

// Exhausted reports whether some symbols look alike, which makes the call worthless.
func (s *Symbolic) Exhausted() bool {
	return uint32(s.ledger.Last()-foreign) >= min(s.mask, maxSymbols)
}

// Combined reports whether the function has called its operator.
func (s *Symbolic) Combined() bool { return s.combined }

func (s *Symbolic) write(memory []byte, symbols []prove.Symbol) {
	var word [4]byte
	for i, symbol := range symbols {
		binary.LittleEndian.PutUint32(word[:], uint32(symbol-zero)*scramble)
		copy(memory[i*s.width:][:s.width], word[:])
	}
}

// read needs the lock while the function runs.
func (s *Symbolic) read(memory []byte) []prove.Symbol {
	symbols := make([]prove.Symbol, len(memory)/s.width)
	for i := range symbols {
		var word [4]byte
		copy(word[:], memory[i*s.width:][:s.width])
		symbols[i] = foreign
		if n := binary.LittleEndian.Uint32(word[:]) * unscramble & s.mask; n <= uint32(s.ledger.Last()-zero) {
			symbols[i] = prove.Symbol(n) + zero
		}
	}
	return symbols
}

// combine is the operator. It returns what it has read and written.
func (s *Symbolic) combine(dst, left, right []byte) (result, a, b []prove.Symbol) {
	s.combined = true
	a, b = s.read(left), s.read(right)
	result = make([]prove.Symbol, len(a))
	for i := range result {
		if result[i] = min(a[i], b[i], 0); result[i] == unwritten {
			if result[i] = stale; a[i] > 0 && b[i] > 0 && !s.Exhausted() {
				result[i] = s.ledger.Combine(a[i], b[i])
			}
		}
	}
	s.write(dst, result)
	return result, a, b
}

// Run makes the call.
func (s *Symbolic) Run(cfg unbuffered.Config) unbuffered.Outcome {
	return run(s.function, cfg, s.buffers, func(int) useralgo.Combine {
		return func(dst, left, right []byte) {
			s.mu.Lock()
			defer s.mu.Unlock()
			s.combine(dst, left, right)
		}
	})
}

// Judge returns what is wrong with the results of a run that has finished, or nil.
func (s *Symbolic) Judge(outcome unbuffered.Outcome) *prove.Finding {
	var strays [][]prove.Symbol // by rank: its result
	for rank, b := range s.buffers {
		strays = append(strays, s.read(b.Dst))
		for place, memory := range b.whole {
			for i, symbol := range s.read(memory) {
				s.ledger.Memory(rank, form.Place(place))[i] = max(symbol, unwritten)
			}
		}
	}
	f := s.ledger.Judge(outcome.Heard)
	if f != nil && f.Kind == prove.WrongResult {
		// To the ledger, all that is no symbol looks unwritten.
		result := strays[f.Rank]
		if at := slices.IndexFunc(result, func(s prove.Symbol) bool { return s <= unwritten }); at >= 0 && result[at] != unwritten {
			f.Text, f.Notes = describeStray(f.Rank, at, result[at], s.buffers[f.Rank].Call.Reduces())
		}
	}
	return f
}

func describeStray(rank, at int, stray prove.Symbol, reduces bool) (text string, notes []string) {
	text = fmt.Sprintf("rank %d's element %d ", rank, at)
	switch {
	case stray == stale:
		return text + "includes what dst held before the call", []string{"dst begins with leftovers, not zeros; start from a copy of src"}
	case stray == zero && reduces:
		return text + "is made from a zero that no rank contributed",
			[]string{"it comes from fresh memory: a buffer that nothing has filled, or a sum that starts at zero, which suits no min or prod"}
	case stray == zero:
		return text + "is a zero that no rank sent", []string{"it comes from a buffer that nothing has filled"}
	case reduces:
		return text + "holds a number that op did not make", []string{"combine elements with op only, since it is not always the sum"}
	}
	return text + "holds a number that no rank sent", nil
}
