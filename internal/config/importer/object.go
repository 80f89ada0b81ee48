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
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// kindBundle was proposed for Flux, and is in no release of it.
const kindBundle = "Bundle"

// id is a flux.Ref that prints as messages and comments spell it.
type id flux.Ref

func (i id) String() string { return i.Kind + " " + i.Namespace + "/" + i.Name }

// object is one of Flux's own. Objects of other kinds are not kept, so no Secret can reach the config.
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
	for _, doc := range im.parser.Parse(f.Data).Documents {
		fault := doc.Fault
		if fault == nil {
			fault = im.document(f.Name, doc.Root)
		}
		if fault == nil {
			continue
		}
		switch at := (report.Place{File: f.Name, Line: fault.Line}); {
		case report.IsLimit(fault.Hazard):
			im.errs = append(im.errs, report.Locate(fault.Hazard, at))
		case !bytes.Contains(data, []byte("fluxcd.io/")):
			general.add(at, "correct it if it should hold Flux objects", "the file is not valid YAML, and is passed over")
		default:
			im.fail(at, fault.Remedy+", or leave the file out", "the file is not valid YAML: %s", fault.Problem)
		}
		return
	}
}

// document keeps the Flux objects of one document.
func (im *importer) document(file string, root *yaml.Node) *yamldoc.Fault {
	expanded, err := yamldoc.Expand(root)
	if err == nil {
		err = root.Decode(new(any)) // which refuses repeated keys
	}
	if err != nil {
		// The error's own words may quote a Secret.
		fault := &yamldoc.Fault{Line: root.Line, Problem: "a key is repeated, or a key, tag or merge is malformed", Remedy: "correct it"}
		if m := lineRE.FindStringSubmatch(err.Error()); m != nil {
			fault.Line, _ = strconv.Atoi(m[1])
		}
		return fault
	}
	unstyle(expanded)
	for _, n := range yamldoc.Unlist(expanded) {
		if h := kube.HeaderOf(n); h.Kind != "" && strings.HasSuffix(h.Group(), ".fluxcd.io") {
			im.keep(h, value{im: im, node: n, at: report.Place{File: file, Line: n.Line}, asked: map[*yaml.Node]bool{}})
		}
	}
	return nil
}

func (im *importer) keep(h kube.Header, v value) {
	v.get("metadata").get("name").required()
	o := &object{id: id(flux.RefTo(h).In(config.DefaultNamespace)), spec: v.get("spec")}
	switch earlier := im.find(o.id); {
	case earlier == nil:
		im.objects = append(im.objects, o)
	case !yamldoc.Equal(earlier.spec.node, o.spec.node) && (o.Kind == flux.KindKustomization || strings.HasPrefix(h.Group(), "source.")):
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
	return id{
		Kind:      kind,
		Namespace: cmp.Or(ref.get("namespace").text(), o.Namespace),
		Name:      ref.get("name").required(),
	}
}

// viewOf returns what the object that o names at a place serves, or nil after an error.
func (im *importer) viewOf(o *object, wanted id, at report.Place) []layer {
	found := im.find(wanted)
	if found == nil && wanted.Kind == flux.KindExternalArtifact {
		// A controller creates an ExternalArtifact, so it is never in the input.
		found = &object{id: wanted, spec: value{at: at}}
		im.objects = append(im.objects, found)
	}
	if found == nil {
		im.fail(at, "add the file that holds it, or the output of kubectl get -o yaml",
			"%s names %s, which is not in the input", o.id, wanted)
		return nil
	}
	found.named = true
	return im.view(found)
}
