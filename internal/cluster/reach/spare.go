package reach

import (
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// spares takes what the cluster may read beyond the builds that evaluation could do. A missing path stalls a cluster and
// a spare one does no harm, so it goes by the files as they are written, and takes every directory that a path may mean.
type spares struct {
	*follower
	*Cluster
	// seen has the needs that have been followed, and unknown the variables that were met in paths.
	seen, unknown map[string]bool
}

func (s *spares) takeAll() {
	var first *cluster.Owner
	open := 0
	for _, o := range s.Set.Own() {
		dir, components := pathAsKnown(o)
		switch {
		case o.Generated != nil: // All that its generator copies ships.
		case placeholderRE.MatchString(dir + strings.Join(components, "")):
			if open++; first == nil {
				first = o
			}
			for _, name := range flux.VariablesIn(dir + strings.Join(components, "")) {
				s.unknown[name] = true
			}
			if !s.takePath(dir, components) && o.State == cluster.UnknownPath {
				s.Findings = append(s.Findings, report.Errorf(report.RuleMissingPath, s.place(o.Place()),
					"cannot tell which directory to ship for %s", o).Fix("give its variables a value under check.vars").Finding)
			}
		case o.State != cluster.Built:
			s.takePath(dir, components)
		}
		for _, object := range o.Objects {
			if flux.IsResourceSet(object.Header) {
				s.followResourceSet(object)
			}
		}
	}
	s.followUnbuiltOutputs()
	if first != nil && !report.HasErrors(s.Findings) {
		s.warnOfUnknown(first, open)
	}
}

func (s *spares) warnOfUnknown(first *cluster.Owner, count int) {
	var names []string
	for name := range s.unknown {
		names = append(names, "${"+name+"}")
	}
	slices.Sort(names)
	subject := first.String() + " depends"
	if count > 1 {
		subject = fmt.Sprintf("%s and %d more depend", first, count-1)
	}
	s.Findings = append(s.Findings, report.Warningf(report.RuleUnchecked, s.place(first.Place()),
		"%s on %s, which only the cluster has, so every directory that may be meant ships, unchecked", subject, strings.Join(names, " and ")).
		Fix("give the values under check.vars"))
}

// pathAsKnown returns an owner's path and components, with the variables that the cluster may give another value left open.
func pathAsKnown(o *cluster.Owner) (dir string, components []string) {
	switch {
	case o.State == cluster.UnknownPath:
		return o.Dir, o.Spec.Components
	case o.Object != nil && o.Parent != nil && len(o.Parent.Variables.Unseen) > 0:
		// Substitution has put in the default of ${NAME:=default}.
		written, _ := flux.ReadKustomization(yamldoc.Field(o.Object.Unsubstituted(), "spec"))
		isOpen := func(name string) bool { _, isSet := o.Parent.Variables.Values[name]; return !isSet }
		if slices.ContainsFunc(flux.VariablesIn(written.Path), isOpen) {
			return written.Dir(), o.Spec.Components
		}
	}
	if o.State == cluster.Built || !placeholderRE.MatchString(o.Dir) {
		return o.Dir, o.Spec.Components
	}
	return "", nil // Nothing fills this variable in, and the check says that the path is missing.
}

// placeholderRE matches a variable of Flux, and an expression in a template of a ResourceSet.
var placeholderRE = regexp.MustCompile(`\$\{[^}]*\}|<<.*?>>`)

// takePath takes each directory that a path may mean, and what the Kustomizations there lead to.
// It reports whether there is any.
func (s *spares) takePath(dir string, components []string) bool {
	if dir == "" {
		return false
	}
	dirs := s.meanings(dir)
	for _, dir := range dirs {
		var named []string
		for _, component := range components {
			for _, meant := range s.meanings(path.Join(dir, component)) {
				named = append(named, tree.Rel(dir, meant))
			}
		}
		s.take(compose.Need{Dir: dir, Components: named})
	}
	return len(dirs) > 0
}

// meanings returns the directories that a path with placeholders may stand for. It takes all that is in them, since a
// value may hold a slash. A path that starts with a placeholder could be anything, and has no meaning here.
func (s *spares) meanings(dir string) []string {
	if !placeholderRE.MatchString(dir) {
		return []string{dir}
	}
	parts := placeholderRE.Split(dir, -1)
	for i, part := range parts {
		parts[i] = pattern.Escape(part)
	}
	text := repeatedStarRE.ReplaceAllString(strings.Join(parts, "*"), "*") + "/"
	glob, err := pattern.Parse(text)
	if err != nil || parts[0] == "" {
		return nil
	}
	var dirs []string
	for dir := range s.take(compose.Need{Pattern: text}).Dirs() {
		if _, ok := glob.Match(dir, true); ok {
			dirs = append(dirs, dir)
		}
	}
	return dirs
}

var repeatedStarRE = regexp.MustCompile(`\*+`)

// take ships what meets a need, and follows the Flux Kustomizations in it.
func (s *spares) take(need compose.Need) *tree.Tree {
	supply, key := s.supplier.Supply(need), fmt.Sprintf("%q", need)
	if s.seen[key] {
		return supply.Files
	}
	s.seen[key], s.Reached.Supplies = true, append(s.Reached.Supplies, supply)
	var files []tree.File
	for f := range supply.Files.Files() {
		if !s.Reached.Spare[f.Path] {
			s.Reached.Spare[f.Path], files = true, append(files, f)
		}
	}
	for _, f := range files {
		s.followPatches(f)
	}
	documents := writtenDocuments(slices.Values(files), s.follower.parser)
	s.applied = append(s.applied, documents...)
	for _, d := range documents {
		if spec, ok := d.kustomization(); ok && s.mayBeOwn(spec.SourceRef) && spec.Path != "" {
			s.takePath(spec.Dir(), spec.Components)
		}
		s.takeCopies(d, s.mayBeOwn)
	}
	return supply.Files
}

// mayBeOwn is isOwn for a sourceRef as it is written, to which a build may add a namespace, and a patch the rest.
func (s *spares) mayBeOwn(written flux.Ref) bool {
	return written.Name == "" || placeholderRE.MatchString(written.Name) ||
		slices.ContainsFunc(append([]flux.Ref{s.Spec.Flux.Self()}, s.Spec.Flux.Replaces...), func(own flux.Ref) bool {
			return written.In(own.Namespace) == own
		})
}
