package compose

import (
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// barredError is a path that no pattern and no link brings into an artifact.
type barredError struct {
	path string
	what string
}

func (e *barredError) Error() string {
	return fmt.Sprintf("%s is %s and never ships", e.path, e.what)
}

// reserved says what a name is for if it never ships, in any directory.
func reserved(name string) (what string, ok bool) {
	switch {
	case name == ".git":
		return "Git's own data", true
	case name == ".fluxpack" || strings.HasPrefix(name, ".fluxpack-"):
		return "fluxpack's own data", true
	case name == "fluxpack.yaml" || name == "fluxpack.lock":
		return "a fluxpack config or lock", true
	case name == ignore.FileName:
		return "a list of ignore rules", true
	}
	return "", false
}

// barred returns a *barredError if the entry e of l never ships.
func (s *Source) barred(l *listing, e tree.Entry) error {
	if s.unfiltered {
		return nil
	}
	if err := l.barred(); err != nil {
		return err
	}
	name := path.Join(l.dir, e.Name)
	if what, ok := reserved(e.Name); ok {
		return &barredError{name, what}
	}
	if l.outputs[e.Name] && e.Kind != tree.KindFile {
		return earlierOutput(name, l.dir)
	}
	if slices.Contains(s.opts.Never, name) {
		return &barredError{name, "this run's config, lock or output"}
	}
	if s.isCredential(l, e) {
		return &barredError{name, s.opts.Credentials[name]}
	}
	return nil
}

func (s *Source) isCredential(l *listing, e tree.Entry) bool {
	return len(s.opts.Credentials) > 0 && e.Kind == tree.KindFile && s.opts.Credentials[path.Join(l.dir, e.Name)] != ""
}

// barred returns a *barredError if the directory as a whole is a build's output.
func (l *listing) barred() error {
	if l.outputs["."] {
		return earlierOutput(l.dir, l.dir)
	}
	return nil
}

func earlierOutput(name, markerDir string) error {
	return &barredError{name, fmt.Sprintf("the output of an earlier build (see %s)", path.Join(markerDir, tree.OutputMarker))}
}

func (s *Source) readOutputs(l *listing) (map[string]bool, error) {
	if e, ok := l.find(tree.OutputMarker); !ok || e.Kind != tree.KindFile || s.unfiltered {
		return nil, nil
	}
	lines, err := s.readLines(path.Join(l.dir, tree.OutputMarker))
	outputs := map[string]bool{}
	for _, line := range lines {
		line = strings.TrimSpace(line)
		if !strings.HasPrefix(line, "#") {
			outputs[line] = true
		}
	}
	return outputs, err
}

// checkDestination refuses a path in the artifact that Flux could not unpack, or
// that a rename would give a name that never ships.
func checkDestination(name string) error {
	for segment := range strings.SplitSeq(name, "/") {
		if what, ok := reserved(segment); ok {
			return fmt.Errorf("the name %q is reserved for %s", segment, what)
		}
	}
	return tree.CheckPath(name)
}
