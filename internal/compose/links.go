package compose

import (
	"errors"
	"path"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// maxHops is how many links one path may pass through, as on Linux.
const maxHops = 40

// Why a link cannot be replaced by its target.
var (
	errDangling = errors.New("its target does not exist")
	errEscapes  = errors.New("its target lies outside the source")
	errAbsolute = errors.New("its target is an absolute path")
	errLoop     = errors.New("it leads back to itself")
)

var absolute = regexp.MustCompile(`^([/\\]|[A-Za-z]:[/\\])`)

// resolve follows links from the entry name of dir, which passes through none,
// and returns the path and entry at which they end. When guarded, it refuses to
// pass through anything that never ships.
func (s *Source) resolve(dir, name string, guarded bool) (string, tree.Entry, error) {
	at, entry := dir, tree.Entry{Kind: tree.KindDir}
	pending := []string{name}
	for hops := 0; len(pending) > 0 && entry.Kind != tree.KindSubmodule; {
		name, pending = pending[0], pending[1:]
		switch {
		case entry.Kind != tree.KindDir:
			return "", entry, errDangling
		case name == ".." && at == ".":
			return "", entry, errEscapes
		case name == "" || name == "." || name == "..":
			at = path.Join(at, name)
			continue
		}
		l, err := s.list(at)
		if err != nil {
			return "", entry, err
		}
		next, ok := l.find(name)
		if !ok {
			return "", entry, errDangling
		}
		if err := s.barred(l, next); guarded && err != nil {
			return "", entry, err
		}
		if next.Kind != tree.KindLink {
			at, entry = path.Join(at, name), next
			continue
		}
		target, err := s.read(path.Join(at, name))
		hops++
		switch {
		case err != nil:
			return "", entry, err
		case hops > maxHops:
			return "", entry, errLoop
		case len(target) == 0:
			return "", entry, errDangling
		case absolute.Match(target):
			return "", entry, errAbsolute
		}
		pending = append(strings.Split(string(target), "/"), pending...)
	}
	if guarded && entry.Kind == tree.KindDir {
		// A directory that cannot be listed is reported by whoever enters it.
		if l, err := s.list(at); err == nil {
			return at, entry, l.barred()
		}
	}
	return at, entry, nil
}

// linkError explains why the link at name cannot be followed. Errors of the
// Reader pass through, since they may be a remote's.
func (s *Source) linkError(name string, cause error) error {
	_, barred := errors.AsType[*barredError](cause)
	remedy := "point it at a file or directory inside the source, or ignore it"
	switch {
	case errors.Is(cause, errAbsolute):
		remedy = "make it a relative link that stays inside the source, or ignore it"
	case !barred && !errors.Is(cause, errDangling) && !errors.Is(cause, errEscapes) && !errors.Is(cause, errLoop):
		return cause
	}
	if s.unfiltered {
		remedy = "publish the artifact again without the link"
	}
	target, err := s.read(name)
	if err != nil {
		return err
	}
	return report.Errorf(report.RuleSymlink, report.Place{}, "cannot follow the link %s to %q: %w", s.origin(name), target, cause).
		Fix("%s", remedy)
}
