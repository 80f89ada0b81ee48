// Package memo keeps results by key for as long as a run lasts.
package memo

import "sync"

// Map computes the value of each key once, however many goroutines ask. It keeps
// errors too. The zero value is ready for use.
type Map[K comparable, V any] struct {
	mu    sync.Mutex
	cells map[K]func() (V, error)
}

// Get returns the result of the first compute that was given for key, and waits
// for it if it is under way. compute may ask for other keys.
func (m *Map[K, V]) Get(key K, compute func() (V, error)) (V, error) {
	m.mu.Lock()
	cell, ok := m.cells[key]
	if !ok {
		if m.cells == nil {
			m.cells = map[K]func() (V, error){}
		}
		cell = sync.OnceValues(compute)
		m.cells[key] = cell
	}
	m.mu.Unlock()
	return cell()
}
