package importer

import (
	"bytes"
	"cmp"
	"regexp"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/kube/manifest"
	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	kindGit           = "GitRepository"
	kindOCI           = "OCIRepository"
	kindBucket        = "Bucket"
	kindChart         = "HelmChart"
	kindExternal      = "ExternalArtifact"
	kindBundle        = "Bundle"
	kindGenerator     = "ArtifactGenerator"
	kindKustomization = "Kustomization"
)

type id struct{ kind, namespace, name string }

func (i id) String() string { return i.kind + " " + i.namespace + "/" + i.name }

// object is one of Flux's. No other, and so no Secret, is kept past parsing.
type object struct {
	id
	spec value
	// named says that another object takes files from this one.
	named bool
}

var lineRE = regexp.MustCompile(`line (\d+):`)

func (im *importer) read(f File, general *notes) {
	data, err := textfile.ToUTF8(f.Data)
	if err != nil {
		im.fail(report.Place{File: f.Name}, "save it as UTF-8", "cannot read the file: %w", err)
		return
	}
	docs, line, err := im.limits.Documents(data)
	for _, doc := range docs {
		// Decoding refuses repeated keys.
		if invalid := doc.Decode(new(any)); invalid != nil {
			line, err = 0, invalid
			break
		}
		im.document(f.Name, flatten(doc.Content[0]))
	}
	if err == nil {
		return
	}
	if report.IsLimit(err) {
		im.errs = append(im.errs, report.Locate(err, report.Place{File: f.Name, Line: line}))
		return
	}
	// The parser's own words may quote a Secret.
	at := report.Place{File: f.Name, Line: line}
	if m := lineRE.FindStringSubmatch(err.Error()); m != nil {
		at.Line, _ = strconv.Atoi(m[1])
	}
	if bytes.Contains(data, []byte("fluxcd.io/")) {
		problem, remedy := "the file is not valid YAML", "correct it"
		if slip := manifest.FindSlip(data); slip != nil {
			at.Line, problem, remedy = slip.Line, problem+": "+slip.Problem, slip.Remedy
		}
		im.fail(at, remedy+", or leave the file out", "%s", problem)
	} else {
		general.add(at, "correct it if it should hold Flux objects", "the file is not valid YAML, and is passed over")
	}
}

func (im *importer) document(file string, n *yaml.Node) {
	if n.Kind != yaml.MappingNode {
		return
	}
	v := value{im: im, node: n, at: report.Place{File: file, Line: n.Line}, asked: map[*yaml.Node]bool{}}
	kind, version := v.get("kind").node, v.get("apiVersion").node
	if kind == nil || version == nil {
		return
	}
	if strings.HasSuffix(kind.Value, "List") {
		for _, item := range v.get("items").items() {
			im.document(file, item.node)
		}
		return
	}
	if !strings.Contains(version.Value, ".fluxcd.io/") {
		return
	}
	meta := v.get("metadata")
	o := &object{spec: v.get("spec"), id: id{kind.Value, cmp.Or(meta.get("namespace").text(), config.DefaultNamespace), meta.get("name").required()}}
	switch earlier := im.find(o.id); {
	case earlier == nil:
		im.objects = append(im.objects, o)
	case !equal(earlier.spec.node, o.spec.node) && (o.kind == kindKustomization || strings.HasPrefix(version.Value, "source.")):
		im.fail(o.spec.at, "import one cluster at a time, and build overlays first", "%s differs from the one at %s", o.id, earlier.spec.at)
	}
}

func (im *importer) find(wanted id) *object {
	for _, o := range im.objects {
		if o.id == wanted {
			return o
		}
	}
	return nil
}

// target reads a reference that o makes, whose kind may have a default.
func (o *object) target(ref value, kind string) id {
	if kind == "" || ref.get("kind").exists() {
		kind = ref.get("kind").required()
	}
	ref.get("apiVersion")
	return id{kind, cmp.Or(ref.get("namespace").text(), o.namespace), ref.get("name").required()}
}

// viewOf returns what the object that o names at a place serves, or nil after an error.
func (im *importer) viewOf(o *object, wanted id, at report.Place) []layer {
	found := im.find(wanted)
	if found == nil && wanted.kind == kindExternal {
		// A controller makes these, so no file holds one.
		found = &object{id: wanted, spec: value{at: at}}
		im.objects = append(im.objects, found)
	}
	if found == nil {
		im.fail(at, "add the file that holds it, or the output of kubectl get -o yaml", "%s names %s, which is not in the input", o.id, wanted)
		return nil
	}
	found.named = true
	return im.view(found)
}
