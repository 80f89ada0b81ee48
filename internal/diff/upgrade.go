package diff

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

const versionLabel = "app.kubernetes.io/version"

// objectUpgrade is what a new version of Flux does to one of its own objects.
type objectUpgrade struct {
	from, to string
	// routine has the paths of the fields that any upgrade changes: version labels, image tags and schemas.
	routine          map[string]bool
	images, unserved []string
}

// fluxVersion returns the release of Flux that installs an object, or "".
func fluxVersion(o *cluster.Object) string {
	if yamldoc.Scalar(o.Node, "metadata", "labels", "app.kubernetes.io/part-of") != "flux" {
		return ""
	}
	return yamldoc.Scalar(o.Node, "metadata", "labels", versionLabel)
}

// upgradeOf returns nil unless an object is Flux's, and of two releases. changed has its masked differences.
func upgradeOf(before, after *cluster.Object, changed []report.Field) *objectUpgrade {
	u := &objectUpgrade{from: fluxVersion(before), to: fluxVersion(after), routine: map[string]bool{}}
	isLabel := func(f report.Field) bool { return strings.HasSuffix(f.Path, `["`+versionLabel+`"]`) }
	if u.from == "" || u.to == "" || u.from == u.to || slices.ContainsFunc(changed, func(f report.Field) bool { return isLabel(f) && f.Masked }) {
		return nil
	}
	_, isCRD := after.Defines()
	for _, f := range changed {
		oldName, oldTag := splitImage(f.Before)
		name, tag := splitImage(f.After)
		isNewTag := strings.HasSuffix(f.Path, ".image") && name != "" && name == oldName
		if isNewTag {
			u.images = append(u.images, path.Base(name)+" "+oldTag+arrow+tag)
		}
		isSchema := isCRD && (strings.HasPrefix(f.Path, "spec.versions") || strings.Contains(f.Path, "controller-gen.kubebuilder.io/version"))
		u.routine[f.Path] = isLabel(f) || isNewTag || isSchema
	}
	if isCRD {
		kind, still := yamldoc.Scalar(after.Node, "spec", "names", "kind"), servedVersions(after)
		for _, version := range servedVersions(before) {
			if !slices.Contains(still, version) {
				u.unserved = append(u.unserved, kind+" "+version)
			}
		}
	}
	return u
}

// splitImage returns the repository of an image, and its tag or else its digest.
func splitImage(image string) (name, version string) {
	name, digest, _ := strings.Cut(image, "@")
	if i := strings.LastIndexByte(name, ':'); i > strings.LastIndexByte(name, '/') {
		name, version = name[:i], name[i+1:]
	}
	return name, cmp.Or(version, shortHash(digest))
}

func servedVersions(crd *cluster.Object) []string {
	var names []string
	for _, v := range yamldoc.Items(yamldoc.Keys("spec", "versions").In(crd.Node)) {
		if yamldoc.Scalar(v, "served") == "true" {
			names = append(names, yamldoc.Scalar(v, "name"))
		}
	}
	return names
}

// setUpgradesApart moves the routine fields of Flux's upgrades into changes of their own, and sums those up.
// Any other field stays an ordinary change, since it may be the user's edit.
func setUpgradesApart(entries []*entry) (split []*entry, upgrades []report.Upgrade) {
	for _, e := range entries {
		u := e.upgrade
		if u == nil {
			split = append(split, e)
			continue
		}
		routine := *e
		routine.Upgrade, routine.Notes = true, nil
		routine.Fields = slices.DeleteFunc(slices.Clone(e.Fields), func(f report.Field) bool { return !u.routine[f.Path] })
		split = append(split, &routine)
		if e.Fields = slices.DeleteFunc(e.Fields, func(f report.Field) bool { return u.routine[f.Path] }); len(e.Fields) > 0 || e.Action == report.ActionMoved {
			split = append(split, e)
		}

		i := slices.IndexFunc(upgrades, func(known report.Upgrade) bool { return known.From == u.from && known.To == u.to })
		if i < 0 {
			i, upgrades = len(upgrades), append(upgrades, report.Upgrade{From: u.from, To: u.to})
		}
		sum := &upgrades[i]
		sum.Objects++
		sum.Artifacts, sum.Images, sum.Unserved = union(sum.Artifacts, e.subject.Artifact), union(sum.Images, u.images...), union(sum.Unserved, u.unserved...)
	}
	return split, upgrades
}

// union adds to sorted names those that they lack.
func union(names []string, more ...string) []string {
	for _, name := range more {
		if i, found := slices.BinarySearch(names, name); !found {
			names = slices.Insert(names, i, name)
		}
	}
	return names
}

// UpgradeLines sums up an upgrade of Flux: a title, and then its details.
func UpgradeLines(u report.Upgrade) []string {
	lines := []string{"Flux " + u.From + arrow + u.To + " in " + few(u.Artifacts)}
	lines = append(lines, u.Images...)
	if len(u.Unserved) > 0 {
		lines = append(lines, "no longer served: "+strings.Join(u.Unserved, ", "))
	}
	return append(lines, fmt.Sprintf("the version labels and CRD schemas of %s are only in -o json", counted(u.Objects, "object")))
}
