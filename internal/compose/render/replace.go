package render

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

const kustomizeGroup = "kustomize.toolkit.fluxcd.io/"

// Replace points the Flux Kustomizations in files that name one of flux.Replaces
// at the artifact's own OCIRepository. It changes no other byte. It warns about an
// entry that nothing names while something names a source like it.
func Replace(files *tree.Tree, flux config.Flux) (*tree.Tree, []report.Finding, error) {
	used := map[config.SourceRef]bool{}
	var others []config.SourceRef
	var changed []tree.File
	var errs []error
	for f := range files.Files() {
		if len(flux.Replaces) == 0 || !kustomize.IsManifest(f.Path) || !bytes.Contains(f.Data, []byte(kustomizeGroup)) {
			continue
		}
		// A file that does not parse is for the check to report.
		objects, _ := parseObjects(f.Data)
		var edits []edit
		at := report.Place{Source: f.Origin.Source, File: f.Origin.Path}
		namespace := cmp.Or(namespaceAround(files, f.Path), flux.Namespace)
		refs, want := sourceRefs(objects, namespace)
		for i, named := range want {
			if slices.Contains(flux.Replaces, named) {
				edits, at.Line = append(edits, repoint(refs[i], named, flux.Self())...), refs[i].Line
				used[named], want[i] = true, flux.Self()
			} else if named != flux.Self() {
				others = append(others, named)
			}
		}
		if len(edits) == 0 {
			continue
		}
		data, ok := applyEdits(f.Data, edits)
		// An edit may miss its value, or reach another sourceRef through an anchor.
		edited, _ := parseObjects(data)
		_, got := sourceRefs(edited, namespace)
		switch {
		case sops.IsEncrypted(yamldoc.NewParser(limit.Limits{}), f.Data):
			errs = append(errs, report.Errorf(report.RuleRender, at, "flux.replaces cannot edit an encrypted file, whose MAC covers every value").
				Fix("move the Kustomization to a file of its own"))
		case !ok || !slices.Equal(got, want) || !sameButForSourceRefs(f.Data, data):
			errs = append(errs, report.Errorf(report.RuleRender, at, "flux.replaces cannot change this sourceRef alone").
				Fix("write its kind and name as plain values that no alias shares"))
		}
		f.Data = data
		changed = append(changed, f)
	}
	var warnings []report.Finding
	for _, entry := range flux.Replaces {
		like := slices.IndexFunc(others, func(other config.SourceRef) bool { return other.Kind == entry.Kind || other.Name == entry.Name })
		if !used[entry] && like >= 0 {
			warnings = append(warnings, report.Warningf(report.RuleReplacedSource, flux.Of("replaces"), "no Kustomization in the artifact names %s", entry).
				Fix("did you mean %s?", others[like]))
		}
	}
	if err := errors.Join(errs...); err != nil || len(changed) == 0 {
		return files, warnings, err
	}
	files, err := files.With(changed...)
	return files, warnings, err
}

// sourceRefs returns the sourceRef of each Flux Kustomization among objects, and
// the source that it names. namespace is that of an object that sets none.
func sourceRefs(objects []*yaml.Node, namespace string) (refs []*yaml.Node, named []config.SourceRef) {
	for _, o := range objects {
		if ref := sourceRefOf(o); ref != nil {
			in := cmp.Or(value(ref, "namespace"), value(o, "metadata", "namespace"), namespace)
			refs, named = append(refs, ref), append(named, config.SourceRef{Kind: value(ref, "kind"), Namespace: in, Name: value(ref, "name")})
		}
	}
	return refs, named
}

// sourceRefOf returns nil unless o is a Flux Kustomization with a sourceRef.
func sourceRefOf(o *yaml.Node) *yaml.Node {
	if value(o, "kind") != "Kustomization" || !strings.HasPrefix(value(o, "apiVersion"), kustomizeGroup) {
		return nil
	}
	return lookup(lookup(o, "spec"), "sourceRef")
}

// namespaceAround returns the namespace that the nearest kustomization above a file sets.
func namespaceAround(files *tree.Tree, name string) string {
	for name != "." {
		name = path.Dir(name)
		for _, base := range kustomize.KustomizationNames() {
			f, _ := files.File(path.Join(name, base))
			if docs, _ := parseObjects(f.Data); len(docs) == 1 && value(docs[0], "namespace") != "" {
				return value(docs[0], "namespace")
			}
		}
	}
	return ""
}
