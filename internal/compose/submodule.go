package compose

import (
	"errors"
	"slices"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

const submoduleRemedy = "run `git submodule update --init --recursive`, or have CI's checkout fetch submodules"

// missingSubmodule returns a finding if n is the empty directory that Git leaves for a submodule that is not checked out.
func (s *Source) missingSubmodule(n *node) []report.Finding {
	if s.opts.IsSubmodule == nil || !n.isDir() {
		return nil
	}
	l, err := s.list(n.real)
	if err != nil || slices.ContainsFunc(l.entries, func(e tree.Entry) bool { return e.Name != ".git" }) || !s.opts.IsSubmodule(n.real) {
		return nil
	}
	return []report.Finding{report.Findingf(s.opts.NeedsSubmodules, report.RuleUnsupportedFile, s.place(n.real),
		"this Git submodule is not checked out, so its files are missing, and Flux would prune what it applied from them").
		Fix(submoduleRemedy + "; if it has no manifests, ignore it")}
}

// submoduleBehind returns the finding about a missing submodule in which a lookup has ended with err.
func (s *Source) submoduleBehind(err error) []report.Finding {
	if absent, ok := errors.AsType[*absentError](err); ok {
		return s.missingSubmodule(absent.last)
	}
	return nil
}
