package local

import "sync"

const (
	// slabSize holds several huge pages wherever it starts.
	slabSize = 16 << 20
	// slabsAfter spares a run of ordinary size the memory of a slab.
	slabsAfter = 4 << 20
	// maxCut bounds what is left unused at a slab's end. A larger file is a slab of its own.
	maxCut = slabSize / 16
)

// slabs gives out the memory that files are read into. On a large tree, the faults
// of small pages would cost as much as the reading, so most of it is cut from slabs
// of huge pages. One file keeps its slab alive, as a run keeps all that it has read.
type slabs struct {
	mu    sync.Mutex
	given int64
	free  []byte
}

// take returns size bytes, with no capacity beyond them.
func (s *slabs) take(size int64) []byte {
	if size > maxCut {
		return withHugePages(make([]byte, size))
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.given += size
	if s.given < slabsAfter {
		return make([]byte, size)
	}
	if int64(len(s.free)) < size {
		s.free = withHugePages(make([]byte, slabSize))
	}
	cut := s.free[:size:size]
	s.free = s.free[size:]
	return cut
}
