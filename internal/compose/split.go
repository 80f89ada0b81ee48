package compose

import (
	"errors"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// split moves each one-file app of p to a directory of its own, whole: a SOPS
// MAC spans all the documents of a file. The files at the paths in stay are not moved.
func (p *part) split(inc config.Include, stay map[string]bool, parser *yamldoc.Parser) error {
	rename, err := newRenamer(inc.Split)
	if err != nil {
		return err
	}
	known := usageOf(slices.Values(p.files), parser)
	if err := errors.Join(known.unreadable...); err != nil {
		return err
	}

	var errs []error
	matched := false
	targets := make([]string, len(p.files))
	for i, f := range p.files {
		targets[i] = f.Path
		name := tree.Rel(inc.ToPath, f.Path)
		target, ok := rename(name)
		matched = matched || ok
		if blank := ok && yamldoc.IsBlank(f.Data); !ok || blank || stay[f.Path] || known.holds(f.Path) {
			if blank {
				p.apps.addBlank(path.Dir(path.Join(inc.ToPath, target)), f)
			} else if !isHidden(name) {
				p.apps.left = append(p.apps.left, f.Path)
			}
			continue
		}
		if err := checkSplitTarget(target); err != nil {
			errs = append(errs, report.Errorf(report.RuleSplit, report.Place{}, "split cannot move %s to %q: %w", f.Origin, target, err).
				Fix("rename the file, or choose other names with split.from and split.to"))
			continue
		}
		targets[i] = path.Join(inc.ToPath, target)
		p.apps.made, p.apps.moved = append(p.apps.made, path.Dir(targets[i])), append(p.apps.moved, f.Path)
	}
	if err := errors.Join(append(errs, splitClashes(p.files, targets)...)...); err != nil {
		return err
	}
	for i, target := range targets {
		p.files[i].Path = target
	}

	_, rootHeld := known.dirs[inc.ToPath]
	switch {
	case inc.Split.From != "" && !matched && !inc.Optional:
		return report.Errorf(report.RuleSplit, inc.Split.Of("from"),
			"split.from %q matches no file, such as %q", inc.Split.From, tree.Rel(inc.ToPath, p.files[0].Path)).
			Fix("correct the pattern, which sees paths below fromPath, or set optional: true")
	case rootHeld:
		p.warnings = append(p.warnings, report.Warningf(report.RuleSplit, inc.Of("split"),
			"split moves nothing, because fromPath holds a kustomization").
			Fix("remove split, or ignore the kustomization if each file is an app"))
	}
	return nil
}

// renamer returns where a split puts the file at a path below fromPath, or false
// if that file is no app.
type renamer func(name string) (string, bool)

func newRenamer(split config.Split) (renamer, error) {
	if split.From == "" {
		return func(name string) (string, bool) {
			return stem(name) + "/" + path.Base(name), kustomize.IsScanned(name) && !isHidden(name)
		}, nil
	}
	from, err := pattern.Parse(split.From)
	if err != nil {
		return nil, report.Errorf(report.RuleConfig, split.Of("from"), "split.from: %w", err)
	}
	if to, err := pattern.Parse(split.To); err == nil {
		for _, name := range to.Names() {
			if !slices.Contains(from.Names(), name) {
				return nil, report.Errorf(report.RuleConfig, split.Of("to"), "split.to uses {%s}, which split.from does not capture", name).
					Fix("capture it in split.from, or correct the name")
			}
		}
	}
	anyDepth := !strings.Contains(split.From, "/")
	return func(name string) (string, bool) {
		dir, subject := "", name
		if anyDepth {
			dir, subject = path.Split(name)
		}
		captures, ok := from.Match(subject, false)
		// A hidden file is an app only when the pattern spells out its dot.
		if !ok || isHidden(dir) || isHidden(subject) && !isHidden(strings.TrimPrefix(split.From, "./")) {
			return "", false
		}
		to := strings.TrimPrefix(pattern.Fill(split.To, captures), "./")
		if strings.HasSuffix(to, "/") {
			to += path.Base(name)
		}
		return dir + to, true
	}, nil
}

func checkSplitTarget(target string) error {
	if err := checkDestination(target); err != nil {
		return err
	}
	for segment := range strings.SplitSeq(target, "/") {
		switch {
		case kustomize.IsKustomization(segment):
			return fmt.Errorf("kustomize takes %q for a kustomization", segment)
		case strings.HasSuffix(segment, ".") || strings.TrimSpace(segment) != segment:
			return fmt.Errorf("the name %q ends in a dot, or starts or ends with a space", segment)
		}
	}
	return nil
}

// splitClashes finds the moves that would put two files at one path, or make one
// app of files that were apart.
func splitClashes(files []tree.File, targets []string) []error {
	var errs []error
	clash := func(format string, args ...any) {
		errs = append(errs, report.Errorf(report.RuleSplit, report.Place{}, format, args...).Fix("rename or ignore one of them"))
	}
	// occupied has the directories that keep a file which they had before.
	occupied, byStem := map[string]int{}, map[string]int{}
	for i, f := range files {
		for dir := range parents(f.Path) {
			if _, ok := occupied[dir]; !ok && tree.Within(dir, targets[i]) {
				occupied[dir] = i
			}
		}
	}
	byTarget := map[string]int{}
	for i, f := range files {
		// Two archives may bring the same path; that is for onConflict to settle.
		if j, ok := byTarget[targets[i]]; ok && files[j].Path != f.Path {
			clash("split would put both %s and %s at %s", files[j].Origin, f.Origin, targets[i])
		}
		byTarget[targets[i]] = i
	}
	for i, f := range files {
		if targets[i] == f.Path {
			continue
		}
		dir := path.Dir(targets[i])
		if j, ok := occupied[dir]; ok && !tree.Within(dir, f.Path) {
			clash("split would move %s into %s/, which already holds %s", f.Origin, dir, files[j].Origin)
		}
		if at, ok := nearestIn(byTarget, dir); ok {
			clash("split needs the directory %s for %s, but that is the file %s", at, f.Origin, files[byTarget[at]].Origin)
		}
		if !kustomize.IsScanned(f.Path) {
			continue
		}
		if j, ok := byStem[stem(f.Path)]; ok && files[j].Path != f.Path && targets[j] != targets[i] && path.Dir(targets[j]) == dir {
			clash("split would make one app, %s/, of %s and %s", dir, files[j].Origin, f.Origin)
		}
		byStem[stem(f.Path)] = i
	}
	return errs
}
