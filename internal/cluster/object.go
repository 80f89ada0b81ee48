package cluster

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Object is one object as its owner applies it: built, substituted, and with the owner's commonMetadata.
// An encrypted value is still ciphertext, and a variable whose value is unknown is still ${NAME}.
type Object struct {
	kube.Header
	// Node is shared: never write to it.
	Node  *yaml.Node
	Owner *Owner
	// Substitution says how filling in the variables went.
	Substitution flux.Substitution

	// Rendered is nil unless a chart yields the object.
	Rendered *helm.Object

	built builder.Object
	// givenIn is the file of a given object, and nil for any other.
	givenIn *report.Place
}

// String names the object within a sentence.
func (o *Object) String() string {
	if o.Rendered != nil {
		return fmt.Sprintf("%s %s (from %s)", o.Kind, o.Name, o.Rendered.Template)
	}
	return o.Kind + " " + o.Name
}

// FieldName names a field of the object within a sentence, or the object itself for an empty path.
func (o *Object) FieldName(field yamldoc.Path) string {
	switch field = o.withoutSecretKey(field); {
	case len(field) == 0:
		return o.String()
	case o.Is("", "Secret"):
		return sops.FieldName(field) + " of " + o.String()
	}
	return field.String() + " of " + o.String()
}

// generatedSuffix is the hash that kustomize appends to a generated name.
var generatedSuffix = regexp.MustCompile(`-[bcdfghkmt2456789]{10}$`)

// BaseName returns the object's name without the hash of a generator.
func (o *Object) BaseName() string {
	if o.Kind == "ConfigMap" || o.Kind == "Secret" {
		return generatedSuffix.ReplaceAllString(o.Name, "")
	}
	return o.Name
}

// IsWorkload reports whether the object keeps pods running, by itself or through a chart.
func (o *Object) IsWorkload() bool {
	return o.Group() == "apps" && o.Kind != "ControllerRevision" || o.Is("", "Pod") || o.Is("batch", "CronJob") ||
		flux.IsHelmRelease(o.Header)
}

// Unsubstituted returns the object as kustomize built it.
func (o *Object) Unsubstituted() *yaml.Node { return o.built.Node }

// Sent returns Node with the labels by which Flux marks an object's owner. Its keys are in the order in which they were
// built, which substitution loses.
func (o *Object) Sent() *yaml.Node {
	if o.Rendered != nil {
		return o.Node
	}
	return flux.WithMetadata(yamldoc.InOrderOf(o.built.Node, o.Node), flux.OwnerLabels(o.Owner.ID))
}

// IsApplied reports whether Flux sends the object to the API server, as it does unless a directive says otherwise.
func (o *Object) IsApplied() bool {
	return o.Rendered != nil || !flux.ReconcileDisabled.On(o.Node) && !flux.ApplyIgnored.On(o.Node)
}

// IsInInventory reports whether the object's owner keeps track of it, as it does not of a chart's hooks and crds/.
func (o *Object) IsInInventory() bool {
	return o.IsApplied() && (o.Rendered == nil || o.Rendered.Role == helm.Managed)
}

// Sparing returns the annotation that keeps an owner from deleting the object, whether or not the object has it.
func (o *Object) Sparing() flux.Directive {
	if o.Rendered != nil {
		return flux.Directive{Key: "helm.sh/resource-policy", Value: "keep"}
	}
	return flux.PruneDisabled
}

// IsSubstituted reports whether Flux fills variables into the object.
func (o *Object) IsSubstituted() bool {
	return o.Owner.Variables.Active && !flux.OptsOutOfSubstitution(o.built.Node)
}

// HoldsAnchor reports whether a top-level field has a YAML anchor where the object is declared.
func (o *Object) HoldsAnchor(key string) bool {
	return !o.IsGiven() && o.Rendered == nil && o.built.HoldsAnchor(key)
}

// File returns the path, in its artifact, of the file that declares an object which kustomize has built.
// It is "" where a generator has copied that file from another artifact.
func (o *Object) File() string {
	name := o.built.Locate(nil).File
	if g := o.Owner.Generated; g != nil {
		return append(g.reads([]string{name}), "")[0]
	}
	return name
}

// Instances returns those of Flux Operator that the object is, or that it holds the Helm values of.
func (o *Object) Instances() []flux.Instance {
	documents := []*yaml.Node{o.Node}
	for _, e := range yamldoc.Entries(yamldoc.Field(o.Node, "data")) {
		if o.Is("", "ConfigMap") && strings.Contains(e.Value.Value, "instance:") {
			documents = append(documents, o.Owner.Artifact.Content.Parser.Parse([]byte(e.Value.Value)).Roots()...)
		}
	}
	var instances []flux.Instance
	for _, document := range documents {
		if instance, ok := flux.InstanceIn(document); ok {
			instances = append(instances, instance)
		}
	}
	return instances
}

// Place returns where the object is declared.
func (o *Object) Place() report.Place { return o.Locate(nil).Place }

// Locate returns the line that a person would edit to change a field: that of the last patch or setting that wrote it,
// or else that of the object's own file. For a field that is absent, it is the line of the nearest one above.
func (o *Object) Locate(field yamldoc.Path) Location {
	if o.IsGiven() {
		return o.locateGiven(field)
	}
	if o.Rendered != nil {
		return o.Owner.Object.Locate(o.ValueBehind(field))
	}
	if inSpec := o.commonMetadata(field); inSpec != nil {
		return o.Owner.Locate(inSpec)
	}
	at := o.built.Locate(field)
	if at.File == "" {
		return o.Owner.Locate(at.Spec).within(at.Line)
	}
	if len(field) > 0 && field[0].Key == "spec" {
		configured := o.Owner.Artifact.Content.Specs[compose.RenderedObject{File: at.File, Kind: o.Kind, Name: o.Name}]
		if place, found := configured.Locate(field[1:]); found {
			return Location{Place: place}
		}
	}
	source := o.Owner.Files()
	location := Location{Place: source.Place(at.File, at.Line)}
	// The lines of a file that was made of others are not those of the place.
	if source.Parts[at.File] == nil {
		location.lines = o.Owner.Build.Lines(at.File)
	}
	return location
}

// commonMetadata returns the field of the owner's spec that sets a label or an annotation, or nil.
func (o *Object) commonMetadata(field yamldoc.Path) yamldoc.Path {
	if len(field) != 3 || field[0].Key != "metadata" || !o.Owner.Spec.CommonMetadata.Sets(field[1].Key, field[2].Key) {
		return nil
	}
	return append(yamldoc.Keys("commonMetadata"), field[1:]...)
}

// Search returns the first line that gives the object a key or a value that matches, or else the object's own line.
// It sees the text as it is before substitution.
func (o *Object) Search(matches func(line string) bool) report.Place {
	for field, n := range yamldoc.Walk(o.built.Node) {
		if slices.ContainsFunc(strings.Split(n.Value, "\n"), matches) || len(field) > 0 && matches(field[len(field)-1].Key) {
			return o.Locate(field).Search(matches)
		}
	}
	return o.Place()
}

// Use is a variable that a field uses.
type Use struct {
	Name string
	// SetAt is where the variable gets its value. It is the zero Place if only the cluster knows.
	SetAt report.Place
}

// Uses returns the variables that Flux fills into a field.
func (o *Object) Uses(field yamldoc.Path) []Use {
	inSpec := o.commonMetadata(field)
	if inSpec != nil && o.Owner.Object != nil {
		return o.Owner.Object.Uses(append(yamldoc.Keys("spec"), inSpec...))
	}
	if inSpec != nil || !o.IsSubstituted() {
		return nil
	}
	written, _ := field.Follow(o.built.Node)
	var uses []Use
	for _, name := range flux.VariablesIn(written.Value.Value) {
		use := Use{Name: name}
		if locate := o.Owner.Variables.origins[name]; locate != nil {
			use.SetAt = locate()
		}
		uses = append(uses, use)
	}
	return uses
}

// Location is a Place, with the lines of its file where those are at hand.
type Location struct {
	report.Place
	lines []string
}

// Search returns the first line from l on that matches and is no comment, or else l. It serves a value of several lines.
func (l Location) Search(matches func(line string) bool) report.Place {
	for i := max(l.Line-1, 0); i < len(l.lines); i++ {
		if matches(l.lines[i]) && !strings.HasPrefix(strings.TrimSpace(l.lines[i]), "#") {
			l.Line = i + 1
			break
		}
	}
	return l.Place
}

var literalBlockRE = regexp.MustCompile(`\|[-+0-9]*\s*(#.*)?$`)

// within returns a line of the text whose key is at l. Only a literal block keeps its lines.
func (l Location) within(line int) Location {
	if l.Line > 0 && l.Line <= len(l.lines) && literalBlockRE.MatchString(l.lines[l.Line-1]) {
		l.Line += line
	}
	return l
}
