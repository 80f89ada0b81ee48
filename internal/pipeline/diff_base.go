package pipeline

import (
	"context"
	"errors"
	"io/fs"
	"path/filepath"
	"slices"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/lock"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
)

// Base is a commit of the checkout that holds the request's config.
type Base struct {
	// Revision is as the user wrote it.
	Revision string
	// Env fills the variables of the commit's config.
	Env config.LookupEnv
	// FollowLinks is that of PathOptions.
	FollowLinks bool
}

// baseSide is the artifacts that a base commit builds, with its own config and lock.
type baseSide struct {
	// name stands for the commit in messages.
	name      string
	templates []config.Template
	// packed has the artifacts that could be built, whatever the checks found.
	packed   []*packedArtifact
	reported map[string][]report.Finding
	// counterparts has, by the name of each of the run's artifacts, the version that it replaces.
	counterparts map[string]*packedArtifact
}

// buildBase builds the base's versions of the selected artifacts, and those that the request names and that are gone.
// A base that cannot be built gives only warnings, since the change at hand may be the one that mends it.
func (r *run) buildBase(ctx context.Context, base Base) (err error) {
	commit, err := source.OpenBase(ctx, r.Config.Dir, base.Revision, r.Remotes)
	if err != nil {
		return err
	}
	// Locating a finding later reads only files that were composed, and those are in memory.
	defer func() { err = errors.Join(err, commit.Close()) }()
	commit.FollowLinks = base.FollowLinks
	side := &baseSide{name: base.Revision, counterparts: map[string]*packedArtifact{}}
	if base.Revision == commit.Commit {
		side.name = commit.Commit[:12]
	}
	r.base, r.novelty.other = side, side

	req, err := r.requestAt(commit, base.Env)
	if errors.Is(err, fs.ErrNotExist) {
		r.add("", report.Warningf(report.RuleBase, report.Place{}, "%s has no %s yet, so everything counts as added", side.name, filepath.Base(r.Config.File)))
		return nil
	} else if err != nil {
		r.warnOfBase(report.Findings(err))
		return nil
	}
	side.templates = req.Config.Artifacts
	old := start(req)
	old.charts = r.charts // Both versions get the same answers, and the base is evaluated after it is built.
	old.earlier = r.earlier
	selected, err := old.selectArtifacts(ctx, nil)
	old.fail(err)
	side.packed = old.assemble(ctx, selected)
	side.reported = byArtifact(old.findings)
	side.pair(r.selected)
	// A run that was stopped has learnt nothing of the base.
	if ctx.Err() == nil {
		r.warnOfBase(old.findings)
	}
	return errors.Join(ctx.Err(), old.sources.close())
}

// requestAt returns the run's request, with the config, the lock and the files of a commit.
func (r *run) requestAt(commit *source.Base, env config.LookupEnv) (req Request, err error) {
	req = r.Request
	req.Files, req.Remotes.Base, req.Checks.OnlyNew = nil, commit, false
	if len(r.Names) > 0 {
		req.Names = slices.Clone(r.Names)
		for _, a := range r.selected {
			req.Names = append(req.Names, a.spec.Name) // The base may not pin all that the run does.
		}
	}
	file, limits := r.Config.File, r.Remotes.Limits
	if file == "" {
		return req, nil
	}
	if _, err := commit.ReadFile(file); err != nil {
		return req, err
	}
	if req.Config, err = config.LoadWith(commit.ReadFile, file, env, limits); err != nil {
		return req, err
	}
	req.Remotes.Lock, err = lock.ReadWith(commit.ReadFile, lock.PathFor(file), limits)
	return req, err
}

// isBase reports whether the run builds a base. That goes on past the errors of the checks, and may lack what is named.
func (r *run) isBase() bool { return r.Remotes.Base != nil }

// warnOfBase tells of the first error that kept each artifact of the base from being built.
// A remote that could not be asked says nothing of the base, and fails the run.
func (r *run) warnOfBase(findings []report.Finding) {
	told := map[string]bool{}
	for _, a := range r.base.packed {
		told[a.spec.Name] = true
	}
	for _, f := range findings {
		switch {
		case f.Severity != report.SeverityError:
		case f.Rule == report.RuleRemote || f.Rule == report.RuleOffline:
			f.Place, f.Artifact, f.Message = report.Place{}, "", "at "+r.base.name+": "+f.Message
			r.add("", f)
		case !told[f.Artifact]:
			told[f.Artifact] = true
			what, cause := "everything", f.Message
			if f.Artifact != "" {
				what = f.Artifact
			}
			if f.File != "" {
				cause = f.Place.String() + ": " + cause
			}
			r.add("", report.Warningf(report.RuleBase, report.Place{}, "cannot build %s at %s, so what is missing there counts as added: %s",
				what, r.base.name, cause))
		}
	}
}

// pair finds the counterparts. Clusters know an artifact by its address, so that comes before its name.
func (b *baseSide) pair(selected []*selectedArtifact) {
	taken := map[*packedArtifact]bool{}
	for _, idOf := range []func(config.Artifact) string{addressOf, func(spec config.Artifact) string { return spec.Name }} {
		free := map[string][]*packedArtifact{}
		for _, old := range b.packed {
			if id := idOf(old.spec); !taken[old] {
				free[id] = append(free[id], old)
			}
		}
		for _, a := range selected {
			if id := idOf(a.spec); len(free[id]) > 0 && b.counterparts[a.spec.Name] == nil {
				old := free[id][0]
				b.counterparts[a.spec.Name], taken[old], free[id] = old, true, free[id][1:]
			}
		}
	}
}

// addressOf returns the tag that clusters watch, or the name of an artifact that has no URL.
func addressOf(spec config.Artifact) string {
	switch {
	case spec.URL == "":
		return spec.Name
	case len(spec.Tags) == 0:
		return spec.Repository.URL()
	}
	return spec.Repository.WithTag(spec.Tags[0]).URL()
}

// unchanged returns the counterpart of a if that has the same content, and else nil. b may be nil.
func (b *baseSide) unchanged(a *packedArtifact) *packedArtifact {
	if b == nil {
		return nil
	}
	if old := b.counterparts[a.spec.Name]; old != nil && old.artifact.ContentDigest == a.artifact.ContentDigest {
		return old
	}
	return nil
}

func (b *baseSide) findings(_ context.Context, artifacts []*checkedArtifact, _ *sops.Keys) map[string][]report.Finding {
	found := map[string][]report.Finding{}
	for _, a := range artifacts {
		found[a.spec.Name] = b.take(a)
	}
	return found
}

// fleetFindings hands over the rest: the base's run has kept the findings of all rules together.
func (b *baseSide) fleetFindings(ctx context.Context, artifacts []*checkedArtifact, _ []report.Finding, keys *sops.Keys) map[string][]report.Finding {
	return b.findings(ctx, artifacts, keys)
}

// take removes and returns the findings about a's counterpart. Those in a file that no longer ships lose their place.
func (b *baseSide) take(a *checkedArtifact) []report.Finding {
	old := b.counterparts[a.spec.Name]
	if old == nil {
		return nil
	}
	ships := map[report.Place]bool{}
	for f := range a.content.Files.Files() {
		ships[report.Place{Source: f.Origin.Source, File: f.Origin.Path}] = true
	}
	taken := b.reported[old.spec.Name]
	delete(b.reported, old.spec.Name)
	for i, f := range taken {
		if !ships[report.Place{Source: f.Source, File: f.File}] {
			taken[i].Place = report.Place{}
		}
	}
	return taken
}
