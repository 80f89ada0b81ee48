package compose

import (
	"slices"
	"sync"
	"sync/atomic"
)

// readers is how many requests one include makes of its source at once; each may be a download.
const readers = 16

// concurrently calls read for each node. It starts no call after a fatal error:
// each would wait out the same dead remote.
func concurrently(nodes []*node, read func(int, *node) error) {
	var next atomic.Int64
	var wg sync.WaitGroup
	for range min(readers, len(nodes)) {
		wg.Go(func() {
			for i := int(next.Add(1)) - 1; i < len(nodes); i = int(next.Add(1)) - 1 {
				if err := read(i, nodes[i]); err != nil && isFatal(err) {
					next.Store(int64(len(nodes)))
				}
			}
		})
	}
	wg.Wait()
}

// listAhead lists the directories among nodes, which a walk is about to enter one
// by one. The walk finds the results, errors too, kept by s. A link is left to
// the walk, which may not follow it.
func (s *Source) listAhead(nodes []*node) {
	const worthwhile = 4
	dirs := slices.DeleteFunc(slices.Clone(nodes), func(n *node) bool { return !n.isDir() || n.isLink() })
	if len(dirs) < worthwhile {
		return
	}
	concurrently(dirs, func(_ int, dir *node) error {
		_, err := s.list(dir.real)
		return err
	})
}
