package shm

import (
	"unsafe"

	"github.com/tutti-hpc/tutti/internal/transport/way"
)

// BulletinRegion is the [Loan.Region] of a message on its writer's bulletin. No region has an even ID.
const BulletinRegion = 2

const sheets = 4

// Bulletin is where a rank writes a message once for several readers, in place
// of once into each one's ring. It is lent to them, but as a copy, so that the writer need not wait.
type Bulletin struct {
	mem     unsafe.Pointer
	sheet   int // bytes
	readers [sheets][]borrower
	open    int // the sheet that holds the latest message, or -1 if none was free
	n       int
}

type borrower struct {
	*Writer
	serial uint32
}

// Sheet returns the length of the longest message that fits, which is 0 if there is no bulletin.
func (b *Bulletin) Sheet() int { return b.sheet }

// Write copies a message to the first sheet that nobody is reading any more, if there is one.
func (b *Bulletin) Write(src unsafe.Pointer, n int, w way.Way) {
	for b.open = range sheets {
		readers := b.readers[b.open]
		for len(readers) > 0 && readers[len(readers)-1].returned(readers[len(readers)-1].serial) {
			readers = readers[:len(readers)-1]
		}
		if b.readers[b.open] = readers; len(readers) == 0 {
			put(unsafe.Add(b.mem, b.open*b.sheet), src, n, w)
			b.n = n
			return
		}
	}
	b.open = -1
}

// Announce sends the latest message through w, and reports whether it could.
func (b *Bulletin) Announce(w *Writer, signature uint64) bool {
	if b.open < 0 || !w.putLoan(signature, b.n, Loan{Region: BulletinRegion, Offset: uintptr(b.open * b.sheet)}) {
		return false
	}
	b.readers[b.open] = append(b.readers[b.open], borrower{w, w.next})
	return true
}
