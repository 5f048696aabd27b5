package mesh

import (
	"fmt"
	"unsafe"
)

// Scratch is working memory that only grows. It comes from the
// network, if there is one, so that it may be handed to a network card.
type Scratch struct {
	Mem  unsafe.Pointer
	Size int
}

// Grow makes s at least n bytes long, and does not keep its contents.
func (m *Mesh) Grow(s *Scratch, n int) error {
	if n <= s.Size {
		return nil
	}
	m.Drop(s)
	n += n / 8
	if m.Net == nil {
		s.Mem = unsafe.Pointer(unsafe.SliceData(make([]uint64, n/8+1)))
	} else if s.Mem = m.Net.Alloc(n); s.Mem == nil {
		return fmt.Errorf("no memory for %d bytes of scratch", n)
	}
	s.Size = n
	return nil
}

// Drop releases s.
func (m *Mesh) Drop(s *Scratch) {
	if s.Mem != nil && m.Net != nil {
		m.Net.Free(s.Mem)
	}
	*s = Scratch{}
}
