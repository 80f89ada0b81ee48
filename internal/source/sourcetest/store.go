package sourcetest

import (
	"maps"
	"slices"
	"strings"
	"sync"
)

// StoreOptions configures StartGCS and StartAzure.
type StoreOptions struct {
	// Secret, when set, is required of clients: as a bearer token, or as the
	// signature of an Azure SAS token.
	Secret string
	// Prefix, when set, denies everything but listing and getting the keys
	// that start with it.
	Prefix string
	// PageSize caps each page of a listing when set.
	PageSize int
	// Versioned keeps old versions.
	Versioned bool
	TLS       bool
	Wrap      Middleware
}

// Blob is what a Store holds under a key.
type Blob struct {
	Data string
	// Gzipped says that Data is stored with Content-Encoding: gzip.
	Gzipped bool
	// Folder marks a directory of Azure's hierarchical namespace.
	Folder bool
}

type storedBlob struct {
	Blob
	key     string
	version int
}

// Store is a stand-in for one bucket, named gitops, in GCS or Azure Blob
// Storage. Its methods may be called from a Middleware.
type Store struct {
	*Server
	opts StoreOptions

	mu       sync.Mutex
	current  map[string]storedBlob
	versions []storedBlob
}

func newStore(opts StoreOptions) *Store {
	return &Store{opts: opts, current: map[string]storedBlob{}}
}

// Put stores a new version under key.
func (s *Store) Put(key string, blob Blob) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.current[key] = storedBlob{Blob: blob, key: key, version: len(s.versions) + 1}
	s.versions = append(s.versions, s.current[key])
}

// Delete removes the current version.
func (s *Store) Delete(key string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.current, key)
}

// get returns the current version for version 0.
func (s *Store) get(key string, version int) (storedBlob, bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	blob, ok := s.current[key]
	if version == 0 || blob.version == version {
		return blob, ok
	}
	i := slices.IndexFunc(s.versions, func(b storedBlob) bool { return b.key == key && b.version == version })
	if i < 0 || !s.opts.Versioned {
		return storedBlob{}, false
	}
	return s.versions[i], true
}

// page lists from the key start on, and returns the start of the next page.
func (s *Store) page(prefix, start string) (blobs []storedBlob, next string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, key := range slices.Sorted(maps.Keys(s.current)) {
		if !strings.HasPrefix(key, prefix) || key < start {
			continue
		}
		if s.opts.PageSize > 0 && len(blobs) == s.opts.PageSize {
			return blobs, key
		}
		blobs = append(blobs, s.current[key])
	}
	return blobs, ""
}

// allows checks a request that bears secret, for a key or a listing's prefix.
func (s *Store) allows(secret, scope string) bool {
	return (s.opts.Secret == "" || secret == s.opts.Secret) && strings.HasPrefix(scope, s.opts.Prefix)
}
