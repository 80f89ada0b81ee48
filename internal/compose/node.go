package compose

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// node is an entry of a source as it was reached, with links followed.
type node struct {
	parent *node
	// path is how it was reached. Patterns and ignore rules see this one.
	path string
	// real passes through no link. The Reader and origins see this one.
	real string
	// kind is tree.KindLink only when broken says why the link leads nowhere.
	kind       tree.Kind
	broken     error
	executable bool
}

func rootNode() *node { return &node{path: ".", real: ".", kind: tree.KindDir} }

func (n *node) isDir() bool { return n.kind == tree.KindDir }

// isOpaque reports whether n may stand for a directory whose content is unknown.
func (n *node) isOpaque() bool {
	return n.kind == tree.KindSubmodule || n.broken != nil && !errors.Is(n.broken, errDangling)
}

// isLink reports whether n is a link that could be followed.
func (n *node) isLink() bool {
	return n.parent != nil && n.real != path.Join(n.parent.real, path.Base(n.path))
}

func (s *Source) child(dir *node, e tree.Entry) *node {
	n := &node{parent: dir, path: path.Join(dir.path, e.Name), real: path.Join(dir.real, e.Name), kind: e.Kind, executable: e.Executable}
	if e.Kind == tree.KindLink {
		if at, target, err := s.resolve(dir.real, e.Name, true); err != nil {
			n.broken = s.linkError(n.real, err)
		} else {
			n.real, n.kind, n.executable = at, target.Kind, target.Executable
		}
	}
	return n
}

// children returns the entries of dir whose path is wanted, without those that
// never ship. A link to a directory that leads back to it comes out broken.
func (s *Source) children(dir *node, wanted func(name string) bool) ([]*node, error) {
	l, err := s.list(dir.real)
	// Through links, a path can be deeper than any directory.
	if err = cmp.Or(err, s.checkDepth(dir.path)); err != nil {
		return nil, err
	}
	var nodes []*node
	for _, e := range l.entries {
		if !wanted(path.Join(dir.path, e.Name)) || s.barred(l, e) != nil {
			continue
		}
		n := s.child(dir, e)
		for above := dir; above != nil && e.Kind == tree.KindLink && n.isDir(); above = above.parent {
			if tree.Within(n.real, above.real) {
				n.real, n.kind = path.Join(dir.real, e.Name), tree.KindLink
				n.broken = s.linkError(n.real, errLoop)
			}
		}
		nodes = append(nodes, n)
	}
	return nodes, nil
}

// unshippable returns the error for including n, unless it is a file or directory.
func (s *Source) unshippable(n *node) error {
	switch n.kind {
	case tree.KindSubmodule:
		return report.Errorf(report.RuleUnsupportedFile, report.Place{}, "%s is a Git submodule, whose files were not fetched", s.origin(n.real)).
			Fix("set `submodules: true` on its git source and check that .gitmodules lists it, or ignore it")
	case tree.KindSpecial:
		return report.Errorf(report.RuleUnsupportedFile, report.Place{},
			"%s is a device, socket or pipe, which an artifact cannot hold", s.origin(n.real)).
			Fix("remove it, or ignore it")
	default:
		return n.broken
	}
}

// absentError is a path that a source does not have.
type absentError struct {
	// last is the deepest part of the path that exists.
	last *node
	// rest is the segments that follow it.
	rest []string
}

func (e *absentError) Error() string {
	if !e.last.isDir() {
		return fmt.Sprintf("%s is a file", e.last.path)
	}
	return fmt.Sprintf("%s does not exist", path.Join(e.last.path, e.rest[0]))
}

// lookup finds the file or directory at a clean path. Among its errors are
// *absentError and *barredError.
func (s *Source) lookup(name string) (*node, error) {
	n := rootNode()
	var rest []string
	if name != "." {
		rest = strings.Split(name, "/")
	}
	for ; n.isDir(); rest = rest[1:] {
		l, err := s.list(n.real)
		if err != nil {
			return nil, err
		}
		if err := l.barred(); err != nil || len(rest) == 0 {
			return n, err
		}
		e, ok := l.find(rest[0])
		if !ok {
			return nil, &absentError{n, rest}
		}
		if err := s.barred(l, e); err != nil {
			return nil, err
		}
		n = s.child(n, e)
	}
	if err := s.unshippable(n); err != nil {
		return nil, err
	}
	if len(rest) > 0 {
		return nil, &absentError{n, rest}
	}
	return n, nil
}

// nearest returns the path that an absent one is probably a misspelling of, or "".
func (s *Source) nearest(absent *absentError) string {
	if !absent.last.isDir() {
		return ""
	}
	l, err := s.list(absent.last.real)
	if err != nil {
		return ""
	}
	var names []string
	near := ""
	for _, e := range l.entries {
		if s.barred(l, e) != nil {
			continue
		}
		names = append(names, e.Name)
		if near == "" && stem(e.Name) == stem(absent.rest[0]) {
			near = e.Name
		}
	}
	if near == "" {
		near = report.Nearest(absent.rest[0], names)
	}
	if near == "" {
		return ""
	}
	return path.Join(absent.last.path, near, path.Join(absent.rest[1:]...))
}

// explainLookup turns an error of lookup into one about what was asked for.
func (s *Source) explainLookup(asked string, err error) error {
	switch e := err.(type) { //nolint:errorlint // a link's error that wraps one of these explains itself
	case *absentError:
		missing := report.Errorf(report.RuleMissingPath, report.Place{}, "%s is not in %s: %w", asked, s, e)
		if len(s.missingSubmodule(e.last)) > 0 {
			return missing.Fix("%s is a Git submodule that is not checked out: %s", e.last.path, submoduleRemedy)
		}
		if near := s.nearest(e); near != "" {
			return missing.Fix("did you mean %q?", near)
		}
		return missing.Fix("correct the path, which starts at the source's root")
	case *barredError:
		barred := report.Errorf(report.RuleMissingPath, report.Place{}, "%s cannot be read from %s: %w", asked, s, e)
		if s.opts.Credentials[e.path] != "" {
			return barred.Fix("if the cluster needs it, put it into an encrypted Secret")
		}
		return barred.Fix("name the original files, and keep the output of builds apart from them")
	}
	return err
}
