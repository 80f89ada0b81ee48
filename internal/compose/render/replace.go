package render

import (
	"bytes"
	"cmp"
	"errors"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Replace points the Flux Kustomizations and ArtifactGenerators in files that name one of flux.replaces at the artifact's
// own OCIRepository, and does the same to the patches that set a Kustomization's sourceRef. It changes no other byte.
// It warns about an entry that nothing names while something names a source like it. builds may be nil.
func Replace(files *tree.Tree, a config.Artifact, builds Builds, parser *yamldoc.Parser) (*tree.Tree, []report.Finding, error) {
	if len(a.Flux.Replaces) == 0 {
		return files, nil, nil
	}
	r := replacer{settings: a.Flux, withGenerators: a.RepointsGenerators(), original: files, builds: builds, parser: parser}
	edited, err := r.editObjects(files)
	if err == nil {
		edited, err = r.editPatches(files, edited)
	}
	var warnings []report.Finding
	if a.Cluster() == nil || a.Flux.Has("replaces") { // An entry that a cluster include has found is not misspelt.
		warnings = r.unusedEntries()
	}
	if err != nil {
		return files, warnings, err
	}
	return edited, warnings, nil
}

// replacer applies flux.replaces to one artifact.
type replacer struct {
	settings       config.Flux
	withGenerators bool
	// original has the files before any edit, at the lines that builds knows.
	original *tree.Tree
	builds   Builds
	parser   *yamldoc.Parser
	// named has each source that the artifact named before the edits.
	named []flux.Ref
}

// follow returns the source that a Kustomization should name in place of source.
func (r *replacer) follow(source flux.Ref) flux.Ref {
	if slices.Contains(r.settings.Replaces, source) {
		return r.settings.Self()
	}
	return source
}

// consumer is a Flux Kustomization with its sourceRef, or an ArtifactGenerator with one of its sources.
// The sourceRef is nil where a Kustomization leaves that to a patch.
type consumer struct {
	object, sourceRef *yaml.Node
	// namespace is the one that the object ends up in, as far as a build or its file tells.
	namespace string
	// built is nil where no build is known.
	built *Outcome
}

// written returns the sourceRef, which may lack a namespace.
func (c consumer) written() flux.Ref { return c.built.fill(flux.ReadRef(c.sourceRef)) }

func (c consumer) source() flux.Ref { return c.written().In(c.namespace) }

// consumers returns those in f, a file of files. A file that does not parse has none: the check reports it.
func (r *replacer) consumers(files *tree.Tree, f tree.File) []consumer {
	mentions := func(group string) bool { return bytes.Contains(f.Data, []byte(group)) }
	if !kustomize.IsManifest(f.Path) || !mentions(flux.KustomizeGroup) && !mentions(flux.ExtensionsGroup) {
		return nil
	}
	parsed := r.parser.Parse(f.Data)
	if parsed.Err() != nil {
		return nil
	}
	around := r.namespaceAround(files, f.Path)
	var found []consumer
	for i, object := range parsed.Objects() {
		for j, ref := range r.sourceRefsOf(object) {
			c := consumer{object: object, sourceRef: ref, namespace: cmp.Or(kube.HeaderOf(object).Namespace, around)}
			c.built = r.buildOf(f.Path, i, j)
			if c.built != nil {
				c.namespace = c.built.Namespace
			}
			found = append(found, c)
		}
	}
	return found
}

// sourceRefsOf returns the references of an object that flux.replaces may change.
func (r *replacer) sourceRefsOf(object *yaml.Node) []*yaml.Node {
	switch h := kube.HeaderOf(object); {
	case flux.IsKustomization(h):
		return []*yaml.Node{yamldoc.Field(object, "spec", "sourceRef")}
	case flux.IsGenerator(h) && r.withGenerators:
		return yamldoc.Items(object, "spec", "sources")
	}
	return nil
}

// namespaceAround returns the namespace that the nearest kustomization above a file sets, or else the artifact's.
func (r *replacer) namespaceAround(files *tree.Tree, name string) string {
	for name != "." {
		name = path.Dir(name)
		for _, kustomization := range kustomize.KustomizationsIn(files, name) {
			f, _ := files.File(kustomization)
			if namespace := yamldoc.Scalar(kustomize.Parse(r.parser, f.Data).Root, "namespace"); namespace != "" {
				return namespace
			}
		}
	}
	return r.settings.Namespace
}

// editObjects rewrites each reference of a consumer that names a replaced source.
func (r *replacer) editObjects(files *tree.Tree) (*tree.Tree, error) {
	var changed []tree.File
	var errs []error
	for f := range files.Files() {
		var edits []edit
		at := placeOf(f)
		before := r.consumers(files, f)
		for _, c := range before {
			source := c.source()
			r.named = append(r.named, source)
			if want := r.follow(source); want != source {
				edits = append(edits, repoint(c.sourceRef, source, want)...)
				at.Line = c.sourceRef.Line
			}
		}
		if len(edits) == 0 {
			continue
		}
		edited, ok := f, false
		edited.Data, ok = applyEdits(f.Data, edits)
		// An edit may miss its value, or reach another sourceRef through an anchor.
		follows := slices.EqualFunc(before, r.consumers(files, edited), func(was, is consumer) bool {
			return is.source() == r.follow(was.source())
		})
		switch {
		case sops.IsEncrypted(r.parser, f.Data):
			errs = append(errs, report.Errorf(report.RuleRender, at, "flux.replaces cannot edit an encrypted file, whose MAC covers every value").
				Fix("move the Kustomization or ArtifactGenerator to a file of its own"))
		case !ok || !follows || !sameButForSourceRefs(r.parser.Parse(f.Data), r.parser.Parse(edited.Data)):
			errs = append(errs, report.Errorf(report.RuleRender, at, "flux.replaces cannot change this sourceRef alone").
				Fix("write its kind and name as plain values that no alias shares"))
		}
		changed = append(changed, edited)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, err
	}
	return files.With(changed...)
}

// unusedEntries warns about each entry of flux.replaces that is probably misspelt.
func (r *replacer) unusedEntries() []report.Finding {
	var warnings []report.Finding
	for _, entry := range r.settings.Replaces {
		like := slices.IndexFunc(r.named, func(other flux.Ref) bool {
			return r.follow(other) != r.settings.Self() && (other.Kind == entry.Kind || other.Name == entry.Name)
		})
		if like >= 0 && !slices.Contains(r.named, entry) {
			warnings = append(warnings,
				report.Warningf(report.RuleReplacedSource, r.settings.Of("replaces"), "no Kustomization in the artifact names %s", entry).
					Fix("did you mean %s?", r.named[like]))
		}
	}
	return warnings
}
