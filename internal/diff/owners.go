package diff

import (
	"cmp"
	"reflect"
	"slices"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// ownerID is what makes an owner the same in both versions.
type ownerID struct {
	kind, name, dir string
	// cluster is set only where clusters have owners that are named alike, and whose objects differ.
	cluster string
}

func idOf(o *cluster.Owner) ownerID {
	return ownerID{kind: o.ID.Kind, name: o.Declared(), dir: o.Dir}
}

// owner is an owner within one version.
type owner struct {
	*cluster.Owner
	id ownerID
	// isOwn says that it reads the artifact itself, and not one behind a pin.
	isOwn bool
}

// version is one side of a comparison.
type version struct {
	files *tree.Tree
	// owners has each id once.
	owners []owner
	all    []*cluster.Owner
}

// versionsOf returns the two sides of a pair.
func versionsOf(p Pair) (before, after version) {
	varies := map[ownerID]bool{}
	markVarying(p.Before, varies)
	markVarying(p.After, varies)
	return versionOf(p.Before, varies), versionOf(p.After, varies)
}

// markVarying marks the owners that several clusters have, each with other objects.
func markVarying(set *cluster.Set, varies map[ownerID]bool) {
	if set == nil {
		return
	}
	isSame := func(a, b *cluster.Object) bool { return reflect.DeepEqual(a.Node, b.Node) }
	first := map[ownerID]*cluster.Owner{}
	for _, o := range set.Owners {
		if other := first[idOf(o)]; other == nil {
			first[idOf(o)] = o
		} else if other.Root != o.Root && !slices.EqualFunc(other.Objects, o.Objects, isSame) {
			varies[idOf(o)] = true
		}
	}
}

func versionOf(set *cluster.Set, varies map[ownerID]bool) version {
	if set == nil {
		return version{files: &tree.Tree{}}
	}
	v, listed := version{files: set.Artifact.Content.Files, all: set.Owners}, map[ownerID]bool{}
	for _, o := range set.Owners {
		id := idOf(o)
		if varies[id] {
			id.cluster = o.Root.Dir
		}
		if !listed[id] {
			listed[id], v.owners = true, append(v.owners, owner{o, id, o.Artifact == set.Artifact})
		}
	}
	return v
}

// own returns the Kustomizations that read the artifact itself.
func (v version) own() []owner {
	return slices.DeleteFunc(slices.Clone(v.owners), func(o owner) bool { return !o.isOwn || o.Release != nil })
}

// markUnbuilt notes the owners whose objects v does not know. Such an owner may hold the Kustomizations that lead to
// others, whose absence from v then proves nothing.
func (c *comparison) markUnbuilt(v, other version) {
	isOwnInOther := map[ownerID]bool{}
	for _, o := range other.own() {
		isOwnInOther[o.id] = true
	}
	listed, unknown, complete := map[ownerID]bool{}, map[ownerID]bool{}, true
	for _, o := range v.owners {
		listed[o.id] = true
		// An owner that is pointed away from the artifact has lost the artifact's objects, whatever it has now.
		if o.State != cluster.Built && (o.Artifact != nil || !isOwnInOther[o.id]) {
			c.unbuilt[o.id], unknown[idOf(o.Owner)] = true, true
			complete = complete && (!o.isOwn || o.Release != nil)
		}
	}
	unrendered, hidden := v.unrendered(), map[*cluster.Owner]bool{}
	for _, o := range other.owners {
		if listed[o.id] || o.Object == nil {
			continue
		}
		isHidden := o.isOwn && !complete && v.files.IsDir(o.DirInArtifact())
		if o.Release != nil {
			// Parents come first. What hides one hides the releases that it declares.
			isHidden = unrendered[o.ID] || hidden[o.Parent]
		}
		for above := o.Parent; above != nil; above = above.Parent {
			isHidden = isHidden || unknown[idOf(above)] && (!o.isOwn || o.Release != nil) || above.Release != nil && unrendered[above.ID]
		}
		hidden[o.Owner] = isHidden
		c.unbuilt[o.id] = c.unbuilt[o.id] || isHidden
	}
}

// artifactsOf names the artifact that an owner reads and, if that is behind a pin, the one that pins it.
func (c *comparison) artifactsOf(o owner) (name, pinnedBy string) {
	if o.isOwn {
		return c.name, ""
	}
	above := o.Parent
	for above != nil && above.Artifact == o.Artifact {
		above = above.Parent
	}
	if above == nil || above.Artifact == o.Root.Artifact {
		return sourceName(o.Owner), c.name
	}
	return sourceName(o.Owner), sourceName(above)
}

// sourceName is the name of an owner's artifact in the config, or else the name by which the owner reads it.
func sourceName(o *cluster.Owner) string {
	if o.Artifact == nil {
		return o.Source().Name
	}
	return cmp.Or(o.Artifact.Config.Name, o.Source().Name, o.ID.Name)
}
