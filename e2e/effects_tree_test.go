package e2e_test

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// The kinds of a treeNode.
const (
	kindKustomization = "Kustomization"
	kindConfigMap     = "ConfigMap"
	kindCRD           = "CustomResourceDefinition"
	kindWidget        = "Widget"
)

// treeNode is an object of a random tree. No name has a dash, so a generator's hash is easy to cut off.
type treeNode struct {
	kind, name string
	// spared and forced stand for the annotations prune: disabled and force: enabled.
	spared, forced bool

	// The data of a ConfigMap.
	value                int
	immutable, generated bool

	// The spec of a Kustomization, and what its directory holds.
	spec     treeSpec
	children []*treeNode
	// pin names the artifact of a Kustomization that the root's sync include makes.
	pin string
	// fixed keeps edits away from the node.
	fixed bool
}

type treeSpec struct {
	dir, deletionPolicy   string
	prune, suspend, force bool
}

func (s treeSpec) String() string {
	text := fmt.Sprintf("interval: 1h, retryInterval: 1h, prune: %t, suspend: %t, force: %t", s.prune, s.suspend, s.force)
	if s.deletionPolicy != "" {
		text += ", deletionPolicy: " + s.deletionPolicy
	}
	return text
}

func (n *treeNode) id() string { return n.kind + "/" + n.name }

func (n *treeNode) clone() *treeNode {
	c := *n
	c.children = nil
	for _, child := range n.children {
		c.children = append(c.children, child.clone())
	}
	return &c
}

// treePlace is where a node is.
type treePlace struct {
	*treeNode
	owner *treePlace
	// artifact holds the directory of a Kustomization.
	artifact string
}

// directory returns the one that a Kustomization reads, within the workspace.
func (p *treePlace) directory() string { return path.Join(p.artifact, p.spec.dir) }

// isWithin reports whether p is the node, or below it.
func (p *treePlace) isWithin(n *treeNode) bool {
	return p != nil && (p.treeNode == n || p.owner.isWithin(n))
}

// placesBelow lists a node and all below it, parents first.
func placesBelow(n *treeNode, owner *treePlace, artifact string) []*treePlace {
	if n.pin != "" {
		artifact = n.pin
	}
	place := &treePlace{treeNode: n, owner: owner, artifact: artifact}
	places := []*treePlace{place}
	for _, child := range n.children {
		places = append(places, placesBelow(child, place, artifact)...)
	}
	return places
}

// treeVersion is one version of a workspace.
type treeVersion struct {
	namespace, registry string
	root                *treeNode
	// leftovers are the Kustomizations that are gone, and whose directories stay.
	leftovers []*treePlace
}

func (v treeVersion) places() []*treePlace { return placesBelow(v.root, nil, "root") }

// find returns the place of a "Kind/name", or nil.
func (v treeVersion) find(id string) *treePlace {
	for _, p := range v.places() {
		if p.id() == id {
			return p
		}
	}
	return nil
}

// directories returns a Kustomization for each directory of the published artifacts.
func (v treeVersion) directories() map[string]*treePlace {
	directories, published := map[string]*treePlace{}, map[string]bool{}
	for _, p := range v.places() {
		published[p.artifact] = true
	}
	for _, p := range slices.Concat(v.leftovers, v.places()) {
		if p.kind == kindKustomization && published[p.artifact] {
			directories[p.directory()] = p
		}
	}
	return directories
}

func (v treeVersion) files() rig.Files {
	files := rig.Files{"fluxpack.yaml": v.config()}
	for dir, owner := range v.directories() {
		// The file keeps the directory when no object is left in it.
		files[dir+"/empty/kustomization.yaml"] = "resources: []\n"
		for _, n := range owner.children {
			switch {
			case n.generated:
				files[path.Join(dir, n.name, "kustomization.yaml")] = v.manifest(n, owner)
			case n.pin == "":
				files[path.Join(dir, n.name+".yaml")] = v.manifest(n, owner)
			}
		}
	}
	return files
}

func (v treeVersion) config() string {
	const artifact = `  - name: %[1]s
    url: %[2]s/%[1]s
    include: [{fromPath: %[1]s}%[3]s]
    paths: [{path: %[4]s, name: %[5]s}]
    flux: {namespace: %[6]s, source: {interval: 1h}, kustomization: {%[7]s}}
`
	var config strings.Builder
	config.WriteString("version: 1\nartifacts:\n")
	sync := ""
	for _, n := range v.root.children {
		if n.pin != "" {
			fmt.Fprintf(&config, artifact, n.pin, v.registry, "", n.spec.dir, n.name, v.namespace, n.spec)
			sync = `, {sync: "app*", toPath: ` + v.root.spec.dir + "}"
		}
	}
	fmt.Fprintf(&config, artifact, "root", v.registry, sync, v.root.spec.dir, v.root.name, v.namespace, v.root.spec)
	return config.String()
}

// group is that of the tree's CRD, which the whole cluster sees.
func (v treeVersion) group() string { return v.namespace + ".example.com" }

func (v treeVersion) manifest(n *treeNode, owner *treePlace) string {
	var annotations []string
	if n.spared {
		annotations = append(annotations, "kustomize.toolkit.fluxcd.io/prune: disabled")
	}
	if n.forced {
		annotations = append(annotations, "kustomize.toolkit.fluxcd.io/force: enabled")
	}
	annotated := "annotations: {" + strings.Join(annotations, ", ") + "}"
	metadata := fmt.Sprintf("metadata: {name: %s, namespace: %s, %s}\n", n.name, v.namespace, annotated)
	switch {
	case n.generated:
		return fmt.Sprintf("namespace: %s\nconfigMapGenerator: [{name: %s, literals: [value=%d], options: {%s}}]\n",
			v.namespace, n.name, n.value, annotated)
	case n.kind == kindConfigMap:
		return fmt.Sprintf("apiVersion: v1\nkind: ConfigMap\n%simmutable: %t\ndata: {value: \"%d\"}\n", metadata, n.immutable, n.value)
	case n.kind == kindWidget:
		return fmt.Sprintf("apiVersion: %s/v1\nkind: Widget\n%s", v.group(), metadata)
	case n.kind == kindCRD:
		return fmt.Sprintf(`apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.%[1]s, %[2]s}
spec:
  group: %[1]s
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions: [{name: v1, served: true, storage: true, schema: {openAPIV3Schema: {type: object}}}]
`, v.group(), annotated)
	}
	source := owner.artifact
	if n.pin != "" {
		source = n.pin
	}
	spec := n.spec.String()
	if n.fixed {
		// This one holds the widgets, so it fails until their CRD is there.
		spec = strings.Replace(spec, "retryInterval: 1h", "retryInterval: 2s", 1)
	}
	return fmt.Sprintf("apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\n%s"+
		"spec: {path: %s, sourceRef: {kind: OCIRepository, name: %s}, %s}\n", metadata, n.spec.dir, source, spec)
}

// String draws the tree, for the log of a failure.
func (v treeVersion) String() string {
	var text strings.Builder
	for _, p := range v.places() {
		for above := p.owner; above != nil; above = above.owner {
			text.WriteString("  ")
		}
		text.WriteString(p.name)
		traits := map[string]bool{
			"spared": p.spared, "forced": p.forced, "immutable": p.immutable, "generated": p.generated, fmt.Sprint("value=", p.value): p.value > 0,
			"prune": p.spec.prune, "suspend": p.spec.suspend, "force": p.spec.force, p.spec.deletionPolicy: p.spec.deletionPolicy != "",
			p.directory(): p.kind == kindKustomization,
		}
		maps.DeleteFunc(traits, func(_ string, holds bool) bool { return !holds })
		fmt.Fprintln(&text, "", strings.Join(slices.Sorted(maps.Keys(traits)), " "))
	}
	return text.String()
}
