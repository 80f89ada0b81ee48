package cache

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/sha256"
	"sync"
)

// Bundle holds many small results in one record, so that thousands cost one read and one write. It is safe for
// concurrent use.
//
// The key of a value is a digest of all that it was made from. The value is encrypted with that key, and only a hash of
// the key is stored. So an entry tells nothing to someone who does not have its inputs.
type Bundle struct {
	cache *Cache
	name  string

	mu sync.Mutex
	// entries is nil until the record has been read.
	entries map[entryID]*bundled
	hasNew  bool
}

type entryID [16]byte

// bundled is an entry as it is stored.
type bundled struct {
	ID     []byte
	Sealed []byte `json:",omitempty"`
	// Idle counts the times that the bundle was saved since the entry was last used.
	Idle int `json:",omitempty"`

	isUsed bool
}

const (
	// maxIdle lets a few branches take turns, and keeps a bundle from growing with each commit.
	maxIdle = 8
	// maxBundled bounds the bytes of all values. What does not fit is made again by each run.
	maxBundled = 32 << 20
)

// Bundle returns the one with that name. It reads nothing until it is asked.
func (c *Cache) Bundle(name string) *Bundle { return &Bundle{cache: c, name: "bundle " + name} }

// Get returns the value under key, and whether there is one.
func (b *Bundle) Get(key [sha256.Size]byte) ([]byte, bool) {
	e := b.use(idOf(key))
	if e == nil || len(e.Sealed) == 0 {
		return nil, e != nil
	}
	value, err := sealer(key).Open(nil, nil, e.Sealed, nil)
	return value, err == nil
}

func (b *Bundle) use(id entryID) *bundled {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.load()
	e := b.entries[id]
	if e != nil {
		e.isUsed = true
	}
	return e
}

// Put adds a value, which may be empty. Only Save makes it last.
func (b *Bundle) Put(key [sha256.Size]byte, value []byte) {
	id := idOf(key)
	e := &bundled{ID: id[:], isUsed: true}
	if len(value) > 0 {
		e.Sealed = sealer(key).Seal(nil, nil, value, nil)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	b.load()
	b.entries[id], b.hasNew = e, true
}

func (b *Bundle) load() {
	if b.entries != nil {
		return
	}
	stored, _ := Recall[[]bundled](b.cache, b.name)
	b.entries = make(map[entryID]*bundled, len(stored))
	for i, e := range stored {
		if len(e.ID) == len(entryID{}) {
			b.entries[entryID(e.ID)] = &stored[i]
		}
	}
}

// Save offers the bundle to the cache if it has a new entry. Of two runs that save at once, one loses its new entries.
func (b *Bundle) Save() {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.hasNew {
		return
	}
	var byIdle [maxIdle + 1][]bundled
	for _, e := range b.entries {
		next := *e
		if next.Idle++; e.isUsed {
			next.Idle = 0
		}
		if next.Idle >= 0 && next.Idle <= maxIdle {
			byIdle[next.Idle] = append(byIdle[next.Idle], next)
		}
	}
	var kept []bundled
	room := maxBundled
	for _, entries := range byIdle {
		for _, e := range entries {
			if len(e.Sealed) <= room {
				kept, room = append(kept, e), room-len(e.Sealed)
			}
		}
	}
	Offer(b.cache, b.name, kept)
	b.hasNew = false
}

func idOf(key [sha256.Size]byte) entryID {
	sum := sha256.Sum256(key[:])
	return entryID(sum[:len(entryID{})])
}

func sealer(key [sha256.Size]byte) cipher.AEAD {
	block, _ := aes.NewCipher(key[:])              // the key has a size of AES's
	aead, _ := cipher.NewGCMWithRandomNonce(block) // and the block is AES's
	return aead
}
