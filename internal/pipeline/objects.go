package pipeline

import (
	"context"
	"errors"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Listing says what Objects lists.
type Listing struct {
	// Owners are globs for KIND/NAMESPACE/NAME, NAMESPACE/NAME, KIND/NAME or NAME. None selects all.
	Owners []string
	// Images asks for the images of the objects too.
	Images bool
}

// Objects checks the selected artifacts and lists what clusters would hold. After an error it still lists what did build.
func Objects(ctx context.Context, req Request, what Listing) *report.Report {
	r := start(req)
	r.objects = []report.Object{}
	return r.finish(r.listObjects(ctx, what))
}

func (r *run) listObjects(ctx context.Context, what Listing) error {
	for _, glob := range what.Owners {
		if _, err := path.Match(glob, ""); err != nil {
			return report.Usagef("--owner %q is neither a name nor a glob", glob)
		}
	}
	selected, err := r.selectArtifacts(ctx, nil)
	if err != nil {
		return err
	}
	r.assemble(ctx, selected)
	sets := r.evaluateFleet(ctx)
	owners := cluster.NewFleet(sets).Owners
	// After a failure, the owner that is asked for may lie behind what failed.
	if !r.failed() {
		r.fail(unmatchedOwners(what.Owners, owners))
	}
	if what.Images && len(what.Owners) == 0 {
		r.add("", cluster.UnseenReleases(owners)...)
	}
	owners = slices.DeleteFunc(owners, func(o *cluster.Owner) bool {
		return !slices.ContainsFunc(namesOf(o), func(name string) bool { return selects(what.Owners, name) })
	})
	for _, o := range owners {
		r.explainAbsence(o, len(what.Owners) > 0)
	}
	if what.Images {
		r.listImages(owners)
	}
	// Finding the line of an object can run kustomize again.
	objects, err := memo.Abandonable(ctx, func() ([]report.Object, error) { return describeObjects(ctx, sets, owners, r.Parser) })
	r.objects = append(r.objects, objects...)
	return err
}

// namesOf returns the ways to name an owner, the longest first.
func namesOf(o *cluster.Owner) []string {
	id := o.ID
	return []string{id.String(), id.Namespace + "/" + id.Name, id.Kind + "/" + id.Name, id.Name}
}

// unmatchedOwners returns an error for each glob that selects no owner.
func unmatchedOwners(globs []string, owners []*cluster.Owner) error {
	var names []string
	for _, o := range owners {
		names = append(names, namesOf(o)...)
	}
	var errs []error
	for _, glob := range globs {
		if slices.ContainsFunc(names, func(name string) bool { return selects([]string{glob}, name) }) {
			continue
		}
		err := report.Usagef("--owner %q matches no Kustomization or HelmRelease", glob)
		if near := report.Nearest(glob, names); near != "" {
			errs = append(errs, err.Fix("did you mean %q?", near))
		} else {
			errs = append(errs, err.Fix("without --owner, the comment above each object names its owner"))
		}
	}
	return errors.Join(errs...)
}

// explainAbsence says why an owner's objects are not listed, unless the check has. A Kustomization that reads a source
// from outside the run is usual, and is worth a word only to someone who asked for it.
func (r *run) explainAbsence(o *cluster.Owner, asked bool) {
	name := o.Root.Artifact.Config.Name
	switch {
	case o.State == cluster.UnknownSource && asked:
		r.add(name, report.Warningf(report.RuleUnbuilt, o.Place(),
			"the objects of %s are not listed: its source %s is none of the selected artifacts", o.ID, o.Spec.SourceRef.In(o.ID.Namespace)))
	case o.State == cluster.UnknownChart && (asked || !r.isChecked(o.Artifact.Config)):
		r.add(name, report.Warningf(report.RuleUnbuilt, o.Place(), "the objects of %s are not listed: %v", o, o.Release.Err))
	case o.State != cluster.Built && o.State != cluster.UnknownSource && !r.isChecked(o.Artifact.Config):
		r.add(name, report.Warningf(report.RuleUnbuilt, o.Place(), "the objects of %s are not listed: it was not built", o).
			Fix("run `fluxpack check` with the checks on, to see why"))
	}
}

func (r *run) listImages(owners []*cluster.Owner) {
	var all []string
	for _, o := range owners {
		images, unknown := o.Images()
		all = append(all, images...)
		if len(unknown) > 0 {
			r.add(o.Artifact.Config.Name, unknown...)
		}
	}
	slices.Sort(all)
	r.images = append([]string{}, slices.Compact(all)...)
}

// describeObjects returns the objects of owners, with all that is secret in any of sets masked.
func describeObjects(ctx context.Context, sets []*cluster.Set, owners []*cluster.Owner, parser *yamldoc.Parser) ([]report.Object, error) {
	objects := slices.Collect(cluster.ObjectsOf(owners))
	masked, err := diff.Mask(ctx, objects, sets, parser)
	if err != nil {
		return nil, err
	}
	var described []report.Object
	var errs []error
	for i, o := range objects {
		entry := report.Object{Artifact: o.Owner.Artifact.Config.Name, Owner: o.Owner.ID.String(), Path: o.Owner.Dir, Place: o.Place()}
		if entry.Object, entry.YAML, err = yamldoc.Print(masked[i]); err != nil {
			errs = append(errs, report.Errorf(report.RuleBuild, entry.Place, "%s cannot be converted to JSON", o).
				Fix("quote values such as .inf and .nan"))
			continue
		}
		described = append(described, entry)
	}
	return described, errors.Join(errs...)
}
