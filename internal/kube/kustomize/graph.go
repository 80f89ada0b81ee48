package kustomize

import (
	"iter"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Files is what a Graph reads. A *tree.Tree is one; another may fetch each file when it is first asked for.
type Files interface {
	File(name string) (tree.File, bool)
	IsDir(name string) bool
}

// Graph is some kustomizations, and all that they refer to. It is the one place that knows where a reference leads.
// It is not safe for concurrent use while it grows.
type Graph struct {
	// Dirs has the directories that were entered, each before those that it leads to.
	Dirs []*Dir

	files  Files
	parser *yamldoc.Parser
	// built says to follow what a build follows, and not all that is written.
	built   bool
	entered map[[2]string]*Dir
	// open has the directories that are being followed, outermost first.
	open []string
}

// Dir is a directory that kustomize builds.
type Dir struct {
	Path string
	// Names has its kustomization files, of which the first counts. There is none at a path that Flux scans.
	Names []string
	// Kustomization is nil at such a path.
	Kustomization *Kustomization
	// Top marks the path of a Flux Kustomization.
	Top bool
	// ConfigsFor is set when the directory yields plugin configs. It is the directory that runs them, where their paths start.
	ConfigsFor string
	// Edges has the references of its kustomization, each followed by those of the plugin configs that it names.
	Edges []Edge
}

// Edge is a reference, and where it leads.
type Edge struct {
	Reference
	// Holder is the file in which it is written, and Index counts among that file's references.
	// There is no holder for what Flux's scan finds, nor for spec.components.
	Holder string
	Index  int
	// InPlugin says that Holder is a plugin config, and not a kustomization.
	InPlugin bool
	// Base is the directory at which the reference's path starts.
	Base string
	// Target is the clean path that it names.
	Target string
	Leads  Destination
	// Dir is set for ToKustomization.
	Dir *Dir
	// Open is set for ToCycle: the directory that is being built, and that Target is or contains.
	Open string
}

// Destination is what an Edge leads to.
type Destination int

// The destinations.
const (
	ToFile Destination = iota
	// ToKustomization is a directory that kustomize builds.
	ToKustomization
	// ToDirectory is any other directory: it has no kustomization, or stands where kustomize reads a file.
	ToDirectory
	ToNothing
	// ToRemote is what kustomize would download, or clone with Git.
	ToRemote
	// ToOutside is an absolute path, or one that climbs above the root.
	ToOutside
	ToCycle
	// ToTooDeep is a kustomization past the limit on nesting.
	ToTooDeep
)

// NewGraph returns an empty graph, which follows every reference that is written.
func NewGraph(files Files, parser *yamldoc.Parser) *Graph {
	return &Graph{files: files, parser: parser, entered: map[[2]string]*Dir{}}
}

// GraphOfTree returns the graph of all the kustomizations in files, whether or not anything builds them.
func GraphOfTree(files *tree.Tree, parser *yamldoc.Parser) *Graph {
	g := NewGraph(files, parser)
	for f := range files.Files() {
		if IsKustomization(f.Path) {
			g.Add(path.Dir(f.Path))
		}
	}
	return g
}

// Add adds the kustomization in dir, and all that it leads to. It returns nil if there is none.
func (g *Graph) Add(dir string) *Dir {
	if names := KustomizationsIn(g.files, dir); len(names) > 0 {
		return g.enter(&Dir{Path: dir, Names: names})
	}
	return nil
}

// Edges yields those of all directories.
func (g *Graph) Edges() iter.Seq[Edge] {
	return func(yield func(Edge) bool) {
		for _, d := range g.Dirs {
			for _, e := range d.Edges {
				if !yield(e) {
					return
				}
			}
		}
	}
}

// Reads returns, sorted, the kustomizations and each file that they lead to, but for Helm's, which Flux never reads.
func (g *Graph) Reads() []string {
	var names []string
	for _, d := range g.Dirs {
		names = append(names, d.Names...)
	}
	for e := range g.Edges() {
		if e.Leads == ToFile && !e.Kind.IsHelm() {
			names = append(names, e.Target)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func (g *Graph) enter(d *Dir) *Dir {
	key := [2]string{d.Path, d.ConfigsFor}
	if known := g.entered[key]; known != nil {
		return known
	}
	g.entered[key], g.Dirs = d, append(g.Dirs, d)
	f, _ := g.files.File(d.Names[0])
	d.Kustomization = Parse(g.parser, f.Data)
	refs := d.Kustomization.References
	if g.built {
		refs = d.Kustomization.Read(d.Top).References
	}
	for i, ref := range refs {
		g.Follow(d, Edge{Reference: ref, Holder: f.Path, Index: i, Base: d.Path})
	}
	return d
}

// Follow finds where an edge leads, and adds it to from, with all that lies behind it.
func (g *Graph) Follow(from *Dir, e Edge) {
	g.open = append(g.open, from.Path)
	e.Target = path.Join(e.Base, e.Path)
	// configsFor is the directory that runs the objects behind e as plugins.
	configsFor := ""
	switch e.Kind {
	case RefPlugin:
		configsFor = e.Base
	case RefResource, RefComponent:
		configsFor = from.ConfigsFor
	default:
	}
	g.resolve(&e, configsFor)
	g.open = g.open[:len(g.open)-1]
	from.Edges = append(from.Edges, e)
	if e.Leads == ToFile && configsFor != "" {
		f, _ := g.files.File(e.Target)
		for i, ref := range PluginReferences(g.parser, f.Data) {
			g.Follow(from, Edge{Reference: ref, Holder: e.Target, Index: i, InPlugin: true, Base: configsFor})
		}
	}
}

func (g *Graph) resolve(e *Edge, configsFor string) {
	switch {
	case e.Remote && !g.isLocalAfterAll(*e):
		e.Leads = ToRemote
	case path.IsAbs(e.Path) || tree.Escapes(e.Target):
		e.Leads = ToOutside
	case g.isFile(e.Target):
		e.Leads = ToFile
	case !g.files.IsDir(e.Target):
		e.Leads = ToNothing
	case !e.Kind.MayBeKustomization():
		e.Leads = ToDirectory
	default:
		g.resolveDir(e, configsFor)
	}
}

func (g *Graph) resolveDir(e *Edge, configsFor string) {
	// kustomize also refuses a directory above one that it is building.
	if i := slices.IndexFunc(g.open, func(open string) bool { return tree.Within(e.Target, open) }); i >= 0 {
		e.Leads, e.Open = ToCycle, g.open[i]
		return
	}
	if int64(len(g.open)) >= g.parser.Limits().Max(limit.Nesting) {
		e.Leads = ToTooDeep
		return
	}
	names := KustomizationsIn(g.files, e.Target)
	if len(names) == 0 {
		e.Leads = ToDirectory
		return
	}
	e.Leads, e.Dir = ToKustomization, g.enter(&Dir{Path: e.Target, Names: names, ConfigsFor: configsFor})
}

// isLocalAfterAll reports whether a path that looks like a Git address, such as app@v2/web.yaml, names something local.
func (g *Graph) isLocalAfterAll(e Edge) bool {
	return !tree.Escapes(e.Target) && (g.isFile(e.Target) && e.PrefersLocal(false) || g.files.IsDir(e.Target) && e.PrefersLocal(true))
}

func (g *Graph) isFile(name string) bool {
	_, ok := g.files.File(name)
	return ok
}

// ErrTooDeep returns the refusal of an edge that leads ToTooDeep.
func ErrTooDeep(limits limit.Limits) error {
	return limits.Exceeded(limit.Nesting, "the chain of kustomizations")
}
