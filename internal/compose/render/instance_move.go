package render

import (
	"bytes"
	"cmp"
	"errors"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// MoveInstance points each instance in files that syncs dir at an OCIRepository, and changes no other byte.
func MoveInstance(files *tree.Tree, dir string, to Source, parser *yamldoc.Parser) (*tree.Tree, []report.Finding, error) {
	spec := to.spec()
	settings := [][2]string{
		{"kind", KindOCI},
		{"url", to.URL},
		{"ref", cmp.Or(yamldoc.Scalar(spec, "ref", "tag"), "latest")},
		{"pullSecret", yamldoc.Scalar(spec, "secretRef", "name")},
		{"provider", yamldoc.Scalar(spec, "provider")},
	}
	var changed []tree.File
	var errs []error
	for f := range files.Files() {
		if !kustomize.IsManifest(f.Path) || !bytes.Contains(f.Data, []byte("sync")) {
			continue
		}
		var edits []edit
		at := placeOf(f)
		for _, document := range parser.Parse(f.Data).Objects() {
			// A base has no path, or one with a variable, and a patch or the cluster gives it this one.
			instance, ok := flux.InstanceIn(document)
			if own := instance.Dir(); ok && (own == dir || own == "" || strings.Contains(own, "${")) {
				edits, at.Line = append(edits, syncEdits(instance, settings)...), instance.Sync.Line
			}
		}
		if len(edits) == 0 {
			continue
		}
		data, ok := applyEdits(f.Data, edits)
		if !ok || parser.Parse(data).Err() != nil || sops.IsEncrypted(parser, f.Data) {
			errs = append(errs, report.Errorf(report.RuleRender, at, "cannot point this sync of Flux Operator at the artifact").
				Fix("set its kind to %s and its url to %s yourself", KindOCI, to.URL))
		}
		f.Data = data
		changed = append(changed, f)
	}
	if err := errors.Join(errs...); err != nil {
		return nil, nil, err
	}
	moved, err := files.With(changed...)
	return moved, beyondSync(to), err
}

// syncEdits gives the keys of a sync their values. One whose value is "" is emptied if it is there, and not added.
func syncEdits(instance flux.Instance, settings [][2]string) []edit {
	var edits []edit
	var missing [][2]string
	for _, setting := range settings {
		key, value := setting[0], setting[1]
		switch written := cmp.Or(writtenValue(instance.Sync, key), yamldoc.Field(instance.Sync, key)); {
		case written == nil && value != "":
			missing = append(missing, setting)
		case written == nil:
		case key == "provider":
			edits = append(edits, setValue(written, cmp.Or(value, "generic")))
		default:
			edits = append(edits, setValue(written, value))
		}
	}
	if len(missing) > 0 {
		edits = append(edits, addEntries(instance.Sync, missing...))
	}
	return edits
}

// beyondSync warns of the settings of a source for which a sync has no field.
func beyondSync(source Source) []report.Finding {
	var keys []string
	for _, e := range yamldoc.Entries(source.Spec.Node()) {
		isTag := e.Key.Value == "ref" && len(yamldoc.Entries(e.Value)) == 1 && yamldoc.Field(e.Value, "tag") != nil
		if !isTag && e.Key.Value != "secretRef" && e.Key.Value != "provider" {
			keys = append(keys, e.Key.Value)
		}
	}
	if len(keys) == 0 {
		return nil
	}
	return []report.Finding{report.Warningf(report.RuleRender, source.Spec.Of(keys[0]),
		"Flux Operator makes the cluster's OCIRepository, and gets no %s from flux.source", strings.Join(keys, " or ")).
		Fix("set that in the FluxInstance, with a patch under kustomize.patches if its sync has no such field")}
}
