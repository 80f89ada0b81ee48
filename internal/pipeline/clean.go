package pipeline

import (
	"cmp"
	"context"
	"errors"
	"path"
	"slices"
	"strings"
	"time"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/remove"
	"github.com/fluxpack/fluxpack/internal/push/clean"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Cleaning says what Clean deletes.
type Cleaning struct {
	// Versions asks to delete the versions that are beyond both Keep and OlderThan.
	Versions  bool
	Keep      int
	OlderThan time.Duration
	// Tags are globs, which captures fill.
	Tags   []string
	DryRun bool
	// Provider is the cloud that the command line names for the registry, or "".
	Provider string
	// Now is the time that ages count to. Zero stands for the present.
	Now time.Time
}

// Clean deletes versions and tags from the repositories of the selected artifacts. It reads those of all.
// Unlike a push, it does not select the artifacts that a selected one pins.
func Clean(ctx context.Context, req Request, opts Cleaning) *report.Report {
	r := start(req)
	r.dryRun = opts.DryRun
	removals, err := r.clean(ctx, opts)
	rep := r.finish(err)
	rep.Removals = append([]report.Removal{}, removals...)
	for _, a := range rep.Artifacts {
		switch {
		case err != nil:
		case slices.ContainsFunc(removals, func(removal report.Removal) bool { return removal.Repository == a.Repository }):
			a.Status = report.Cleaned
		default:
			a.Status = report.Unchanged
		}
	}
	return rep
}

func (r *run) clean(ctx context.Context, opts Cleaning) ([]report.Removal, error) {
	targets, err := r.cleanTargets(ctx, opts)
	if err != nil {
		return nil, err
	}
	onAWS := func(host string) bool { return cmp.Or(opts.Provider, r.Config.Registries[host].Provider) == "aws" }
	r.Progress.Stage("Reading", len(r.selected), "artifact")
	outcome, err := clean.Run(ctx, clean.Job{
		Policy:  clean.Policy{Versions: opts.Versions, Keep: opts.Keep, OlderThan: opts.OlderThan, Now: cmp.Or(opts.Now, time.Now())},
		Targets: targets, DryRun: opts.DryRun,
		Remover:  remove.New(remove.Options{Registry: r.Remotes.Registry, Getenv: r.Remotes.Getenv, OnAWS: onAWS}),
		Deleting: func(steps int) func() { return r.Progress.Stage("Deleting", steps, "item") },
	})
	r.add("", cleanWarnings(outcome)...)
	return outcome.Removals, err
}

// cleanTargets returns every repository of the config, and selects the artifacts that the request names.
func (r *run) cleanTargets(ctx context.Context, opts Cleaning) ([]clean.Target, error) {
	for _, glob := range slices.Concat(r.Names, opts.Tags) {
		if _, err := path.Match(glob, ""); err != nil || glob == "" {
			return nil, report.Usagef("%q is neither a name nor a glob", glob)
		}
	}
	all, err := r.candidates(ctx, nil)
	if err != nil {
		return nil, err
	}
	errs := []error{r.unmatched(all)}
	var targets []clean.Target
	index := map[ociref.Repository]int{}
	for _, c := range all {
		if c.spec.URL == "" {
			continue
		}
		if _, known := index[c.spec.Repository]; !known {
			index[c.spec.Repository], targets = len(targets), append(targets, clean.Target{Repository: c.spec.Repository})
		}
		t := &targets[index[c.spec.Repository]]
		ref := c.spec.Flux.Source.OCIRepository().Ref
		t.Watched = unique(slices.Concat(t.Watched, c.spec.Tags, strings.Fields(ref.Tag)))
		t.Pins = t.Pins || len(syncGlobs(c.spec)) > 0
		if ref.SemVer != "" {
			t.Ranges = append(t.Ranges, clean.Range{SemVer: ref.SemVer, Filter: ref.SemVerFilter})
		}
		if selects(r.Names, c.spec.Name) {
			r.addSelected(c, nil)
			t.Artifacts = append(t.Artifacts, c.spec.Name)
			for _, glob := range opts.Tags {
				t.Globs = append(t.Globs, pattern.Fill(glob, c.captures))
			}
		}
	}
	if len(r.selected) == 0 && errs[0] == nil {
		return nil, report.Errorf(report.RuleConfig, report.Place{}, "no selected artifact has a url, so there is nothing to clean")
	}
	for _, c := range all {
		i, known := index[c.spec.Repository]
		if known && opts.Versions && len(targets[i].Artifacts) > 0 && !selects(r.Names, c.spec.Name) {
			errs = append(errs, report.Usagef("%s shares %s with %s, and their versions cannot be told apart",
				targets[i].Artifacts[0], c.spec.Repository.URL(), c.spec.Name).Fix("name both"))
		}
	}
	return targets, errors.Join(append(errs, checkGlobs(targets))...)
}

// checkGlobs refuses a glob that can match no tag, or that spells out one that must stay.
func checkGlobs(targets []clean.Target) error {
	for _, t := range targets {
		for _, glob := range t.Globs {
			switch {
			case slices.Contains(t.Watched, glob):
				return report.Errorf(report.RuleClean, report.Place{}, "the config's clusters watch %s", t.Repository.WithTag(glob).URL()).
					Fix("take the tag out of the config first")
			case artifact.IsInternalTag(glob):
				return report.Usagef("%q is one of fluxpack's own tags, which go with their version", glob).
					Fix("use --keep and --older-than")
			case strings.Contains(glob, "{"):
				return report.Usagef("--tag %q has a capture that %s lacks", glob, t.Artifacts[0]).Fix("name the artifacts that have it")
			case !strings.ContainsAny(glob, `*?[\`) && ociref.CheckTag(glob) != nil:
				return report.Usagef("--tag: %w", ociref.CheckTag(glob))
			}
		}
	}
	return nil
}
