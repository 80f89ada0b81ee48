package check

import (
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

const (
	kindNamespace = "Namespace"
	kindSecret    = "Secret"
	kindConfigMap = "ConfigMap"
	// anyNamespace stands in a reference whose namespace is not known.
	anyNamespace = "*"
	// bootstrapName is what `flux bootstrap` calls its namespace, its source and its Kustomization.
	bootstrapName = "flux-system"
)

// site is one cluster, as the rules between objects see it.
type site struct {
	*cluster.Cluster
	// owners leaves out a path whose own Kustomization is among them, since the two are one. It also leaves out the parts
	// of a library, whose consumers decide what stands beside them.
	owners []*cluster.Owner
	// isTree says that it holds a tree of Flux Kustomizations. Any other site may be a part of any cluster.
	isTree bool
	ids    map[*cluster.Object]kube.ID
	joins  map[*site]bool
}

func newSite(c *cluster.Cluster) *site {
	s := &site{Cluster: c, ids: map[*cluster.Object]kube.ID{}, joins: map[*site]bool{}}
	repeated := map[*cluster.Owner]bool{}
	for _, o := range c.Owners {
		s.isTree = s.isTree || o.MakesTree() && !o.Root.IsPart
		if p := o.Parent; o.Release == nil && p != nil && p.Object == nil && p.Artifact == o.Artifact && o.Generated == nil && p.Dir == o.Dir {
			repeated[p] = true
		}
	}
	s.owners = slices.DeleteFunc(slices.Clone(c.Owners), func(o *cluster.Owner) bool { return repeated[o] || o.Root.IsPart })
	for o := range cluster.ObjectsOf(s.owners) {
		s.ids[o] = c.IDOf(o)
	}
	return s
}

// mayJoin reports whether two sites may be applied to one cluster. Two trees are not, if they are of one artifact or
// both have a Kustomization of some name.
func (s *site) mayJoin(other *site) bool {
	if s == other || !s.isTree || !other.isTree {
		return true
	}
	joins, known := s.joins[other]
	if !known {
		joins = s.Artifact != other.Artifact && !slices.ContainsFunc(s.owners, func(o *cluster.Owner) bool { return o.Release == nil && other.Owner(o.ID) != nil })
		s.joins[other] = joins
	}
	return joins
}

// where names the cluster at the end of a clause, if its artifact has several.
func (s *site) where() string {
	if s.Name == "" {
		return ""
	}
	return " in the cluster of " + s.Name
}

// supply is one way in which a cluster gets an object.
type supply struct {
	site *site
	// owner applies object, which is the thing itself or what a controller makes it from. It is nil where the cluster
	// needs no owner for it, or where that is not known. object is nil for what no file holds.
	owner  *cluster.Owner
	object *cluster.Object
	// itself is set where the thing is a Flux Kustomization.
	itself *cluster.Owner
	// namespace is the thing's, or "" for any.
	namespace string
}

// address is where an inventory files a supply. With no site, it stands for all sites.
type address struct {
	site *site
	// target is a cluster.Owner's Target.
	target string
	flux.Ref
}

// inventory is all that the clusters of a fleet are known to get.
type inventory struct {
	sites    []*site
	supplies map[address][]supply
	// names lists what there is under an address with no name.
	names map[address][]string
	// globs has, by kind, the objects whose name rests on a variable that only the cluster has.
	globs map[string][]flux.Ref
	// mayHaveAnything says that a ResourceSet has a template of which nothing can be told.
	mayHaveAnything bool
	// hasNamespaces says that some file holds a Namespace.
	hasNamespaces bool
}

func newInventory(fleet *cluster.Fleet) *inventory {
	in := &inventory{supplies: map[address][]supply{}, names: map[address][]string{}, globs: map[string][]flux.Ref{}}
	for _, c := range fleet.Clusters {
		s := newSite(c)
		in.sites = append(in.sites, s)
		in.addStanding(s)
		for _, o := range c.Given {
			in.addObject(supply{site: s, object: o}, "")
			if flux.IsGenerator(o.Header) {
				in.addGeneratorGlobs(o)
			}
		}
		for _, owner := range s.owners {
			in.addOwner(s, owner)
		}
	}
	return in
}

func (in *inventory) add(from supply, target string, ref flux.Ref) {
	from.namespace = ref.Namespace
	for _, s := range []*site{from.site, nil} {
		for _, namespace := range []string{ref.Namespace, anyNamespace} {
			at := address{s, target, flux.Ref{Kind: ref.Kind, Namespace: namespace, Name: ref.Name}}
			if in.supplies[at] == nil {
				list := address{s, target, flux.Ref{Kind: ref.Kind, Namespace: namespace}}
				in.names[list] = append(in.names[list], ref.Name)
			}
			in.supplies[at] = append(in.supplies[at], from)
		}
	}
}

// addStanding adds what a cluster has before Flux applies anything.
func (in *inventory) addStanding(s *site) {
	own := s.Artifact.Config.Flux
	standing := []flux.Ref{own.Self()}
	for _, name := range []string{"default", "kube-system", "kube-public", "kube-node-lease", bootstrapName, own.Namespace} {
		standing = append(standing, flux.Ref{Kind: kindNamespace, Name: name})
	}
	earlier := own.Replaces
	if s.Artifact.Config.Bootstrap() == nil {
		earlier = append(slices.Clip(earlier), bootstrapSource)
	}
	for _, source := range earlier {
		standing = append(standing, source,
			flux.Ref{Kind: flux.KindKustomization, Namespace: source.Namespace, Name: source.Name},
			flux.Ref{Kind: kindNamespace, Name: source.Namespace})
	}
	for _, ref := range standing {
		in.add(supply{site: s}, "", ref)
	}
}

var bootstrapSource = flux.Ref{Kind: flux.KindGitRepository, Namespace: bootstrapName, Name: bootstrapName}

func (in *inventory) addOwner(s *site, owner *cluster.Owner) {
	if owner.Release == nil {
		in.add(supply{site: s, owner: owner.Parent, object: owner.Object, itself: owner}, owner.Host(), owner.ID)
	}
	if owner.State != cluster.Built {
		in.addUnbuilt(s, owner)
	}
	in.addGenerated(s, owner)
	target := owner.Target()
	for _, o := range owner.Objects {
		in.addGlob(o)
		switch {
		case flux.IsKustomization(o.Header): // It is an owner.
		case o.IsApplied():
			in.addObject(supply{site: s, owner: owner, object: o}, target)
		default:
			in.addObject(supply{site: s, object: o}, target) // Flux leaves it to someone else.
		}
	}
}

func (in *inventory) addObject(from supply, target string) {
	o := from.object
	in.hasNamespaces = in.hasNamespaces || o.Is("", kindNamespace)
	ref := flux.RefTo(o.Header)
	if id, isOwned := from.site.ids[o]; isOwned {
		ref.Namespace = id.Namespace
	}
	// What is filed with no namespace is found in any.
	if strings.Contains(ref.Namespace, "${") || isCopiedAcrossNamespaces(o) {
		ref.Namespace = ""
	}
	in.add(from, target, ref)
	if flux.IsResourceSet(o.Header) {
		in.addSketches(o)
	}
	if kind, isCRD := o.Defines(); isCRD {
		in.add(from, target, definitionOf(kind))
	}
	if made, ok := productOf(o); ok {
		if made.Kind != kindNamespace {
			made.Namespace = ref.Namespace
		}
		in.add(from, target, made)
	}
}

// definitionOf stands for the CRD of a kind, whose own name cannot be told from the kind's.
func definitionOf(kind cluster.GroupKind) flux.Ref {
	return flux.Ref{Kind: "the CRD of", Name: kind.Kind + "." + kind.Group}
}

// addUnbuilt adds what the files of an owner that was not built declare, so that its fault is not reported again as
// that of everything that needs those objects.
func (in *inventory) addUnbuilt(s *site, owner *cluster.Owner) {
	artifact, names := owner.Artifact, owner.Reads()
	if owner.Generated != nil && owner.Build == nil {
		names = owner.Generated.Copied(artifact)
	}
	if hasPathAtHand(owner) {
		artifact = owner.Declarer()
		for f := range artifact.Source().Files.Below(owner.Dir) {
			names = append(names, f.Path)
		}
	}
	for _, name := range names {
		source := artifact.Source()
		f, _ := source.Files.File(name)
		if !kustomize.HasObjects(source.Parser, f) {
			continue
		}
		for _, n := range yamldoc.Unlist(source.Parser.Parse(f.Data).Roots()...) {
			if h := kube.HeaderOf(n); h.Name != "" {
				in.add(supply{site: s}, owner.Target(), flux.Ref{Kind: h.Kind, Name: h.Name})
			}
		}
	}
}

// hasPathAtHand reports whether an owner reads an unknown source, while the artifact that declares it has its path.
func hasPathAtHand(o *cluster.Owner) bool {
	return o.State == cluster.UnknownSource && o.Dir != "." && o.Declarer().Source().Files.IsDir(o.Dir)
}

var (
	nameField      = yamldoc.Keys("metadata", "name")
	namespaceField = yamldoc.Keys("metadata", "namespace")
	expressionRE   = regexp.MustCompile(`\$\{[^}]*\}+`)
)

func (in *inventory) addGlob(o *cluster.Object) {
	name := kube.HeaderOf(o.Unsubstituted()).Name
	made, makes := productOf(o)
	if strings.Contains(name, "${") && o.HasUnknownAt(nameField) {
		in.globs[o.Kind] = append(in.globs[o.Kind], flux.Ref{Namespace: o.Namespace, Name: expressionRE.ReplaceAllString(name, "*")})
	}
	if makes && strings.Contains(made.Name, "${") {
		in.globs[made.Kind] = append(in.globs[made.Kind], flux.Ref{Namespace: o.Namespace, Name: expressionRE.ReplaceAllString(made.Name, "*")})
	}
}

// find returns the supplies of a site for a reference. If it has none, it returns up to two of the sites that may join it.
func (in *inventory) find(s *site, target string, ref flux.Ref) []supply {
	anywhere := flux.Ref{Kind: ref.Kind, Name: ref.Name}
	for _, key := range []flux.Ref{ref, anywhere} {
		if found := in.supplies[address{s, target, key}]; found != nil {
			return found
		}
	}
	var found []supply
	for _, key := range slices.Compact([]flux.Ref{ref, anywhere}) {
		for _, from := range in.supplies[address{nil, target, key}] {
			if s.mayJoin(from.site) {
				found = append(found, from)
			}
			if len(found) == 2 {
				return found
			}
		}
	}
	return found
}

// mayBeNamed reports whether an object whose name rests on an unknown variable may be the one that ref names.
func (in *inventory) mayBeNamed(ref flux.Ref) bool {
	return in.mayHaveAnything || slices.ContainsFunc(in.globs[ref.Kind], func(glob flux.Ref) bool {
		matches, _ := path.Match(glob.Name, ref.Name)
		isElsewhere := glob.Namespace != ref.Namespace && glob.Namespace != "" && ref.Namespace != "" && !strings.Contains(glob.Namespace, "${")
		return matches && !isElsewhere
	})
}
