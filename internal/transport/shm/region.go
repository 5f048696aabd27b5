package shm

import (
	"errors"
	"slices"
	"sort"
	"sync"
	"sync/atomic"
	"unsafe"
	"weak"
)

// Region is one rank's view of the memory of one collective allocation.
type Region struct {
	ID    uint64 // the same on all ranks of the node
	Owner uint64 // the communicator that made it
	// Mem is the parts of all ranks of the node, or nil if they are not shared. This rank's begins At bytes into it.
	Mem []byte
	At  int

	plot       *Plot // where the user has this rank's part; nil once the region has been disowned
	start, end uintptr
	disowned   atomic.Bool
	users      atomic.Int32 // calls that have said so, or -1 while it is being released
}

// NewRegion returns a region whose user has the given plot.
func NewRegion(id, owner uint64, plot *Plot) *Region {
	start := uintptr(unsafe.Pointer(&plot.Mem[0]))
	return &Region{ID: id, Owner: owner, plot: plot, start: start, end: start + uintptr(len(plot.Mem))}
}

// Plot returns the memory that the user has.
func (r *Region) Plot() *Plot { return r.plot }

// Begins reports whether the user's memory begins at p.
func (r *Region) Begins(p unsafe.Pointer) bool { return r.start == uintptr(p) }

// Loan returns the loan of memory at p, which lies in r.
func (r *Region) Loan(p unsafe.Pointer) Loan {
	return Loan{Region: r.ID, Offset: uintptr(r.At) + uintptr(p) - r.start}
}

// Lock keeps calls from [Regions.Use] of r until [Region.Unlock], unless one is using it.
func (r *Region) Lock() bool { return r.users.CompareAndSwap(0, -1) }

// Unlock undoes [Region.Lock].
func (r *Region) Unlock() { r.users.Store(0) }

// Done ends a [Regions.Use]. r may be nil.
func (r *Region) Done() {
	if r != nil {
		r.users.Add(-1)
	}
}

// Regions is the set of a rank's regions. It is safe for concurrent use, and reading it takes no lock.
type Regions struct {
	mu       sync.Mutex
	list     atomic.Pointer[[]*Region] // by address; nil if empty
	released atomic.Pointer[[]grave]
}

// mostGraves bounds the search that each careful call makes. The latest are kept.
const mostGraves = 64

// A grave is where a region was, for as long as the program has a slice of it.
type grave struct {
	start, end uintptr
	memory     weak.Pointer[byte]
}

// Empty reports whether there is no region.
func (rs *Regions) Empty() bool { return rs.list.Load() == nil }

func (rs *Regions) all() []*Region {
	if list := rs.list.Load(); list != nil {
		return *list
	}
	return nil
}

// after returns the index of the first region that begins after p.
func after(list []*Region, p uintptr) int {
	return sort.Search(len(list), func(i int) bool { return list[i].start > p })
}

// Add puts r in the set.
func (rs *Regions) Add(r *Region) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	list := slices.Insert(slices.Clone(rs.all()), after(rs.all(), r.start), r)
	rs.list.Store(&list)
}

// Remove takes r out of the set.
func (rs *Regions) Remove(r *Region) {
	rs.mu.Lock()
	defer rs.mu.Unlock()
	if list := slices.DeleteFunc(slices.Clone(rs.all()), func(s *Region) bool { return s == r }); len(list) > 0 {
		rs.list.Store(&list)
	} else {
		rs.list.Store(nil)
	}
}

// Release takes r out of the set, and gives its memory back.
func (rs *Regions) Release(r *Region) error {
	if err := r.plot.Clear(); err != nil {
		return err // r stays, since the collector must not have memory that others map
	}
	rs.mu.Lock()
	graves := []grave{{r.start, r.end, weak.Make(&r.plot.Mem[0])}}
	if older := rs.released.Load(); older != nil {
		graves = append(graves, (*older)[:min(len(*older), mostGraves-1)]...)
	}
	rs.released.Store(&graves)
	rs.mu.Unlock()
	rs.Remove(r)
	r.plot = nil
	return Unmap(r.Mem)
}

// Disown leaves the regions of a communicator, which can no longer release them, to the collector. Their contents last until then.
func (rs *Regions) Disown(owner uint64) {
	for _, r := range rs.all() {
		if r.Owner != owner || r.disowned.Swap(true) {
			continue
		}
		plot := r.plot
		r.plot = nil
		plot.WhenUnused(func(plot *Plot) {
			r.plot = plot
			_ = rs.Release(r) // there is nobody to tell
		})
	}
}

var errReleased = errors.New("a slice of the call comes from Alloc, and has been passed to Release")

// Use keeps the region that holds the n bytes at p, if there is one, from being released until [Region.Done].
func (rs *Regions) Use(p unsafe.Pointer, n int) (*Region, error) {
	if n == 0 {
		return nil, nil
	}
	if r := rs.Holding(p, n); r != nil {
		for users := r.users.Load(); users >= 0; users = r.users.Load() {
			if r.users.CompareAndSwap(users, users+1) {
				return r, nil
			}
		}
		return nil, errReleased
	}
	if graves := rs.released.Load(); graves != nil {
		for _, g := range *graves {
			if g.start <= uintptr(p) && uintptr(p) < g.end && g.memory.Value() != nil {
				return nil, errReleased
			}
		}
	}
	return nil, nil
}

// Holding returns the region in whose own part the n bytes at p lie, or nil.
func (rs *Regions) Holding(p unsafe.Pointer, n int) *Region {
	list := rs.all()
	if i := after(list, uintptr(p)); i > 0 {
		if r := list[i-1]; uintptr(p)+uintptr(n) <= r.end {
			return r
		}
	}
	return nil
}

// Owned reports whether some region was made on the given communicator.
func (rs *Regions) Owned(owner uint64) bool {
	return slices.ContainsFunc(rs.all(), func(r *Region) bool { return r.Owner == owner })
}

// Find returns the region with the given ID, or nil.
func (rs *Regions) Find(id uint64) *Region {
	for _, r := range rs.all() {
		if r.ID == id {
			return r
		}
	}
	return nil
}
