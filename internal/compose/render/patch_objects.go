package render

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/flux/crds"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Objects are the result of a build.
type Objects []builder.Object

// Built returns the objects of a directory, less those that only Flux can decrypt.
func Built(files *tree.Tree, dir string, parser *yamldoc.Parser) (Objects, []report.Finding, error) {
	source := builder.Source{Files: files, Parser: parser}
	result := source.Build(dir, flux.BuildSpec{})
	if err := result.Err(); err != nil {
		return nil, nil, buildError(err, func(at report.Place) report.Place { return at })
	}
	var warnings []report.Finding
	objects := slices.DeleteFunc(slices.Clone(result.Objects), func(o builder.Object) bool {
		encrypted := yamldoc.Scalar(o.Node, "sops", "mac") != ""
		if encrypted {
			at := o.Locate(nil)
			warnings = append(warnings, report.Warningf(report.RuleRender, source.Place(at.File, at.Line),
				"%s %s is left out, because it is encrypted", o.Kind, o.Name).
				Fix("if Flux needs it for its first sync, decrypt and apply it yourself"))
		}
		return encrypted
	})
	return objects, warnings, nil
}

// YAML prints the objects in their order.
func (objects Objects) YAML() ([]byte, error) {
	var docs []*yaml.Node
	for _, o := range objects {
		docs = append(docs, o.Node)
	}
	return stream(docs...)
}

// Stages splits the objects in the order in which a new cluster takes them:
// Flux itself, and then the objects that need its CRDs to be established.
func (objects Objects) Stages() (install, sync Objects, err error) {
	defined := map[string]bool{}
	for _, o := range objects {
		if n := o.Node; o.Kind == "CustomResourceDefinition" {
			defined[yamldoc.Scalar(n, "spec", "group")+"/"+yamldoc.Scalar(n, "spec", "names", "kind")] = true
		}
	}
	for _, o := range objects {
		group, _, _ := strings.Cut(o.APIVersion, "/")
		api, isFlux := strings.CutSuffix(group, ".toolkit.fluxcd.io")
		if !isFlux && !defined[group+"/"+o.Kind] {
			install = append(install, o)
			continue
		}
		controller := api + "-controller"
		if (api == "source" || api == "kustomize") &&
			!slices.ContainsFunc(objects, func(d builder.Object) bool { return d.Kind == "Deployment" && d.Name == controller }) {
			return nil, nil, invalidf("none of the components serves %s %s", o.Kind, o.Name).Fix("add %s to them", controller)
		}
		sync = append(sync, o)
	}
	rank := map[string]int{"Namespace": -2, "CustomResourceDefinition": -1, "Deployment": 1, flux.KindKustomization: 1}
	for _, stage := range []Objects{install, sync} {
		slices.SortStableFunc(stage, func(a, b builder.Object) int { return cmp.Compare(rank[a.Kind], rank[b.Kind]) })
	}
	return install, sync, nil
}

// CheckBootstrap returns an error unless the directory dir of files can start a
// cluster that runs version. One that does not build is for the checks to explain.
func CheckBootstrap(files *tree.Tree, dir, version string, parser *yamldoc.Parser) error {
	objects, _, buildErr := Built(files, dir, parser)
	if report.IsLimit(buildErr) {
		return buildErr
	} else if buildErr != nil {
		objects = nil
	}
	_, _, err := objects.Stages()
	return errors.Join(err, objects.checkSpecs(version))
}

// checkSpecs passes over the kinds of other projects, several of which have a Bucket too.
func (objects Objects) checkSpecs(version string) error {
	var errs []error
	for _, o := range objects {
		if group, ok := groups[o.Kind]; ok && strings.Contains(o.APIVersion, ".toolkit.fluxcd.io/") {
			fields := maps.Keys(crds.Spec(0, group, o.Kind).Properties)
			spec := yamldoc.Field(o.Node, "spec")
			errs = append(errs,
				onlyKeys(spec, "the spec of the patched "+o.Kind+" "+o.Name, report.Place{}, slices.Sorted(fields)...),
				requireFields(version, o.Kind, spec, config.Spec{}))
		}
	}
	return errors.Join(errs...)
}

// NamespaceOf returns the namespace of the first object of rendered content.
func NamespaceOf(content []byte, parser *yamldoc.Parser) string {
	if objects := parser.Parse(content).Roots(); len(objects) > 0 {
		return kube.HeaderOf(objects[0]).Namespace
	}
	return config.DefaultNamespace
}
