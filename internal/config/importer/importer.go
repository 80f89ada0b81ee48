// Package importer turns Flux objects that compose sources into the fluxpack.yaml
// that composes the same files. It does no I/O, so it never sees those files:
// where their layout matters, it writes an include that fails if its guess is wrong.
package importer

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// File is a YAML file of Kubernetes objects, under the name that findings give it.
type File struct {
	Name string
	Data []byte
}

// Result is a config, and what it does not carry over. Each warning is also a
// comment in Content.
type Result struct {
	Content  string           `json:"content"`
	Findings []report.Finding `json:"findings"`
}

type importer struct {
	objects    []*object
	sources    []*source
	registries map[string]*registry
	artifacts  []*artifact
	// views holds what each source object serves; open are those being worked out.
	views  map[*object][]layer
	open   []*object
	errs   []error
	parser *yamldoc.Parser
}

// notes are the warnings about one entry of the config.
type notes []report.Finding

func (n *notes) add(at report.Place, remedy, format string, args ...any) {
	if f := report.Warningf(report.RuleImport, at, format, args...).Fix("%s", remedy); !slices.Contains(*n, f) {
		*n = append(*n, f)
	}
}

func (im *importer) fail(at report.Place, remedy, format string, args ...any) {
	im.errs = append(im.errs, report.Errorf(report.RuleImport, at, format, args...).Fix("%s", remedy))
}

// Import returns the config for the objects in files. Each artifact's address
// is urlPrefix, which may use ${NAME}, and its name.
func Import(files []File, urlPrefix string, limits limit.Limits) (Result, error) {
	im := &importer{parser: yamldoc.NewParser(limits), registries: map[string]*registry{}, views: map[*object][]layer{}}
	urlPrefix = strings.TrimRight(urlPrefix, "/")
	_, err := ociref.Parse(urlPrefix + "/name")
	hasVariable := strings.HasPrefix(urlPrefix, ociref.Scheme) && strings.Contains(urlPrefix, "${")
	if err != nil && !hasVariable || strings.Contains(urlPrefix, "@") {
		im.fail(report.Place{}, "write it as oci://HOST or oci://HOST/PATH", "--url is not the start of a repository's address")
	}
	var general notes
	for _, f := range files {
		im.read(f, &general)
	}
	if len(im.errs) == 0 {
		im.collect()
	}
	if len(im.errs) == 0 && len(im.artifacts) == 0 {
		im.fail(report.Place{}, "name the files that hold them; to start from a directory of manifests, run fluxpack init",
			"there is nothing to import: no ArtifactGenerator, Bundle or GitRepository with include")
	}
	if len(im.errs) > 0 {
		return Result{}, errors.Join(im.errs...)
	}
	im.nameArtifacts()
	return im.write(urlPrefix, general)
}

func (im *importer) collect() {
	var repositories []*object
	for _, o := range im.objects {
		switch {
		case o.Kind == flux.KindGenerator:
			im.generator(o)
		case o.Kind == kindBundle:
			im.bundle(o)
		case o.Kind == flux.KindGitRepository && len(o.spec.get("include").items()) > 0:
			im.view(o)
			repositories = append(repositories, o)
		}
	}
	for _, o := range repositories {
		// A repository that is only included in another needs no artifact of its own.
		if !o.named || len(im.readers(o.id)) > 0 {
			im.add(&artifact{id: o.id, origin: o, at: o.spec.at, layers: im.view(o)})
		}
	}
}

// nameArtifacts tells apart artifacts whose objects differ only in namespace or kind.
func (im *importer) nameArtifacts() {
	taken := map[string]bool{}
	for _, a := range im.artifacts {
		a.key = freeName(a.id, taken)
	}
}

func freeName(of id, taken map[string]bool) string {
	name := of.Name
	if taken[name] {
		name = of.Namespace + "-" + of.Name
	}
	for n := 2; taken[name]; n++ {
		name = fmt.Sprintf("%s-%d", of.Name, n)
	}
	taken[name] = true
	return name
}
