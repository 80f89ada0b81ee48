// Package lock reads and writes fluxpack.lock, which pins every remote input.
package lock

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// Key identifies an input. It holds no credentials and no path of this host.
type Key struct {
	// URL is expanded, so one lock can serve several values of a variable.
	URL string `yaml:"url"`
	// Source is the name in the config, so that two sources of one URL move
	// apart. It is "" for a vendored remote and for a release of Flux.
	Source string `yaml:"source,omitempty"`
	// Selector is everything else that chose the version.
	Selector string `yaml:"selector,omitempty"`
}

func (k Key) String() string {
	if k.Source != "" {
		return "source " + k.Source
	}
	return k.URL
}

// Lock is a set of pins. The nil Lock pins nothing and demands nothing. A Lock
// is safe for concurrent use.
type Lock struct {
	at     report.Place
	pinned map[Key]driver.Pin
	// moves is nil unless the lock is being rewritten.
	moves func(Key) bool

	mu   sync.Mutex
	used map[Key]driver.Pin
}

// Rewrite returns a lock that obeys the pins of l, except those for which moves
// is true, admits new inputs, and records all that are used.
func (l *Lock) Rewrite(moves func(Key) bool) *Lock {
	next := &Lock{moves: moves, used: map[Key]driver.Pin{}}
	if l != nil {
		next.at, next.pinned = l.at, l.pinned
	}
	return next
}

// Pin returns the version that must be used for k, if there is one. Unless the
// lock is being rewritten, an input that it lacks is an error.
func (l *Lock) Pin(k Key) (driver.Pin, bool, error) {
	if l == nil || l.moves != nil && l.moves(k) {
		return driver.Pin{}, false, nil
	}
	if pin, ok := l.pinned[k]; ok || l.moves != nil {
		return pin, ok, nil
	}
	const remedy = "run `fluxpack lock`, and commit the result"
	for _, e := range l.Entries() {
		if e.URL == k.URL && e.Source == k.Source {
			return driver.Pin{}, false, report.Errorf(report.RuleLock, report.Place{}, "%s pins %s for %s, but it is now selected by %s",
				l.at.File, k.URL, describe(e.Selector), describe(k.Selector)).Fix(remedy)
		}
	}
	return driver.Pin{}, false, report.Errorf(report.RuleLock, report.Place{}, "%s has no pin for %s", l.at.File, k.URL).Fix(remedy)
}

func describe(selector string) string {
	if selector == "" {
		return "its default"
	}
	return fmt.Sprintf("%q", selector)
}

// Gone adds to an error about fetching the pin of k the way to move that pin.
// An error that is not about the version or its bytes, such as a remote that is
// down or a CA file that is missing, says nothing about the pin and stays as it is.
func (l *Lock) Gone(k Key, err error) error {
	found := report.Findings(err)
	if len(found) != 1 || found[0].Rule != report.RuleSource && found[0].Rule != report.RuleFluxRelease {
		return err
	}
	return report.Errorf(report.RuleLock, report.Place{}, "what %s pins can no longer be had: %w", l.at.File, err).
		Fix("restore it, or accept what is there now with `fluxpack lock --update %s`", cmp.Or(k.Source, k.URL))
}

// Use records that k was fetched at pin.
func (l *Lock) Use(k Key, pin driver.Pin) {
	if l == nil || l.used == nil {
		return
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	l.used[k] = pin
}

// Entries returns the pins that were read, sorted.
func (l *Lock) Entries() []Entry {
	if l == nil {
		return nil
	}
	return sorted(l.pinned)
}

// Used returns the pins that were recorded, sorted.
func (l *Lock) Used() []Entry {
	l.mu.Lock()
	defer l.mu.Unlock()
	return sorted(l.used)
}

func sorted(pins map[Key]driver.Pin) []Entry {
	entries := make([]Entry, 0, len(pins))
	for k, pin := range pins {
		entries = append(entries, Entry{k, pin})
	}
	slices.SortFunc(entries, compare)
	return entries
}
