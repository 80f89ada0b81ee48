package pipeline

import (
	"bytes"
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"

	"github.com/fluxcd/pkg/oci"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/lock"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/provenance"
)

// uncommitted returns the files for which an artifact is not what its commit would give. It returns none where the
// manifest names no commit, or one that the user has given.
func (r *run) uncommitted(ctx context.Context, a *composedArtifact, origin provenance.Info, own map[string]string) []tree.Origin {
	if _, given := own[oci.RevisionAnnotation]; given || r.Stamp.Revision != "" || origin.Revision == "" || r.isBase() {
		return nil
	}
	var files []tree.Origin
	if file := r.Config.File; file != "" {
		if r.sources.isEdited(file, origin, true) {
			files = append(files, tree.Origin{Path: filepath.Base(file)})
		}
		// A lock that was never committed only records what the commit's selectors chose.
		file = lock.PathFor(file)
		if r.mayBeLocked(a) && r.sources.isEdited(file, origin, false) {
			files = append(files, tree.Origin{Path: filepath.Base(file)})
		}
	}
	return slices.Concat(files, r.uncommittedContent(ctx, a), r.uncommittedPins(a))
}

// mayBeLocked reports whether an artifact takes files from something that a lock pins.
func (r *run) mayBeLocked(a *composedArtifact) bool {
	isFetched := func(p compose.Pin) bool { return r.sources.dirs[p.Name] == "" }
	return a.spec.Bootstrap() != nil || len(a.content.Vendored) > 0 || slices.ContainsFunc(a.sources, isFetched)
}

// uncommittedContent compares an artifact's files with those that the commits give. Only the includes can tell whether
// a difference ships, so the artifact is arranged again, but only if something that was read differs.
func (r *run) uncommittedContent(ctx context.Context, a *composedArtifact) []tree.Origin {
	var suspects []tree.Origin
	committed := maps.Clone(r.sources.ready)
	for _, name := range shippedSources(a.spec) {
		if w, ok := r.sources.checkouts.watched[name]; ok {
			committed[name] = w.committed
			for _, file := range w.Suspects() {
				suspects = append(suspects, tree.Origin{Source: name, Path: file})
			}
		}
	}
	if suspects == nil {
		return nil
	}
	now, err := r.arranged(ctx, a, r.sources.ready)
	if err != nil {
		return suspects
	}
	then, err := r.arranged(ctx, a, committed)
	if err != nil {
		// The commit cannot give this artifact, as when a directory of it is generated.
		return shippedAmong(suspects, now)
	}
	var differing []tree.Origin
	for f := range now.Files() {
		if old, ok := then.File(f.Path); !ok || old.Executable != f.Executable || !bytes.Equal(old.Data, f.Data) {
			differing = append(differing, f.Origin)
		}
	}
	for old := range then.Files() {
		if _, ok := now.File(old.Path); !ok {
			differing = append(differing, old.Origin)
		}
	}
	return differing
}

func (r *run) arranged(ctx context.Context, a *composedArtifact, sources map[string]*compose.Source) (*tree.Tree, error) {
	draft, _, err := r.arrange(ctx, a.preparedArtifact, sources)
	if err != nil {
		return nil, err
	}
	return draft.Files()
}

// shippedAmong returns the suspects that files come from, or all if there is no such one.
func shippedAmong(suspects []tree.Origin, files *tree.Tree) []tree.Origin {
	ships := map[tree.Origin]bool{}
	for f := range files.Files() {
		ships[f.Origin] = true
	}
	if shipped := slices.DeleteFunc(slices.Clone(suspects), func(o tree.Origin) bool { return !ships[o] }); len(shipped) > 0 {
		return shipped
	}
	return suspects
}

// uncommittedPins returns the files for which an artifact pins other digests, or fewer artifacts, than its commit would.
func (r *run) uncommittedPins(a *composedArtifact) []tree.Origin {
	var files []tree.Origin
	for _, in := range a.spec.Include {
		if in.Sync == nil {
			continue
		}
		for _, target := range r.packed {
			if target.uncommitted != nil && in.Pin != config.PinTag && pinsOf(a.spec.Name, in.Sync, target.spec.Name) {
				files = append(files, target.uncommitted...)
			}
		}
		for _, t := range r.Config.Artifacts {
			if r.pinsOtherMatches(a, in, t) {
				for _, file := range r.sources.checkouts.watched[t.Each.Source].Suspects() {
					files = append(files, tree.Origin{Source: t.Each.Source, Path: file})
				}
			}
		}
	}
	return files
}

// pinsOtherMatches reports whether a sync include would take another set of artifacts from an `each` in the commit.
func (r *run) pinsOtherMatches(a *composedArtifact, in config.Include, t config.Template) bool {
	if t.Each == nil {
		return false
	}
	w, ok := r.sources.checkouts.watched[t.Each.Source]
	if !ok || len(w.Suspects()) == 0 {
		return false
	}
	pinned := func(src *compose.Source) (names []string) {
		matches, _, _ := compose.Matches(src, *t.Each) // What cannot be matched or expanded is not pinned.
		for _, captures := range matches {
			if spec, err := t.Expand(captures); err == nil && pinsOf(a.spec.Name, in.Sync, spec.Name) {
				names = append(names, spec.Name)
			}
		}
		return names
	}
	return !slices.Equal(pinned(r.sources.ready[t.Each.Source]), pinned(w.committed))
}

// warnOfDirty gives one warning for all the marked manifests that a push is about to tag.
func (r *run) warnOfDirty(planned []*plannedPush) {
	var first report.Finding
	files, artifacts := map[report.Place]bool{}, 0
	for _, a := range planned {
		if a.plan.Status == report.Unchanged || a.plan.ManifestAnnotations()[pack.DirtyAnnotation] == "" {
			continue
		}
		var findings []report.Finding
		for _, file := range a.packed.uncommitted {
			findings = append(findings, report.Warningf(report.RuleDirty, report.Place{Source: file.Source, File: file.Path}, ""))
		}
		findings = slices.DeleteFunc(findings, func(f report.Finding) bool { return r.Checks.skips(a.spec.Check, f) })
		if len(findings) == 0 {
			continue
		}
		// The warning goes to an artifact that makes an error of it, if one does.
		artifacts++
		if artifacts == 1 || r.Checks.Raise(a.spec.Check, findings[0]).Severity == report.SeverityError {
			first = findings[0]
			first.Artifact = a.spec.Name
		}
		for _, f := range findings {
			files[f.Place] = true
		}
	}
	if artifacts == 0 {
		return
	}
	what, marked := "this file is", "the artifact is"
	if len(files) > 1 {
		what = fmt.Sprintf("this file and %d more are", len(files)-1)
	}
	if artifacts > 1 {
		marked = fmt.Sprintf("%d artifacts are", artifacts)
	}
	warning := report.Warningf(report.RuleDirty, first.Place, "%s not as committed, so %s marked as dirty", what, marked).
		Fix("that is fine for files that the pipeline generates, and --skip dirty hides this; otherwise commit first")
	r.add(first.Artifact, warning)
}
