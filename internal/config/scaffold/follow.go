package scaffold

import (
	"context"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/cluster/reach"
	"github.com/fluxpack/fluxpack/internal/compose"
	fluxrender "github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// cluster is a directory at which a cluster may start.
type cluster struct {
	dir      string
	evidence evidence
	// top has the files that its own build reads. size counts the Flux Kustomizations there, and later its whole tree.
	top          []string
	size         int
	readsOwnRoot bool

	// replaces is its source, where the cluster include does not find that by itself.
	replaces string
	// rootVars names the variables that a root which no file describes has to substitute.
	rootVars []string
	// values has those that are known.
	values []Variable

	// The rest is what following it has found. dirs are the paths that are built, read has the files that those builds
	// read, spare those that builds out of sight may read, and shipped all of them.
	dirs, read, spare, shipped map[string]bool
	hasTree                    bool
	unknown, openPaths         []string
	url, tag                   string
	apis                       map[kube.Header]bool
	namesRelease               bool
}

// explore follows a cluster for the first time, and finds the settings that it needs for that.
func (s *survey) explore(ctx context.Context, c *cluster) error {
	found, err := s.follow(ctx, c)
	if err != nil || !found.Root.IsGuessed() {
		return err
	}
	if !c.hasTree {
		// The include takes a source that the directory defines for another repository. Where its paths are here, it is this one.
		for _, o := range found.Set.Owners {
			if o.Parent != nil && o.Artifact == nil && fluxrender.IsSource(o.Source().Kind) && s.mayHave(o.Dir) {
				c.replaces = o.Source().String()
				if found, err = s.follow(ctx, c); err != nil {
					return err
				}
				break
			}
		}
	}
	for _, o := range found.Set.Own() {
		if o.Parent == o.Root {
			c.rootVars = append(c.rootVars, flux.VariablesIn(o.Dir)...)
		}
	}
	if len(c.rootVars) > 0 {
		_, err = s.follow(ctx, c)
	}
	return err
}

// follow resolves a cluster include of the directory, as a run would, and records the result.
func (s *survey) follow(ctx context.Context, c *cluster) (*reach.Cluster, error) {
	spec, err := s.specOf(c)
	if err != nil {
		return nil, err
	}
	found, err := reach.Follow(ctx, spec, compose.Inputs{Sources: map[string]*compose.Source{"": s.source}, Parser: s.parser}, nil)
	if err != nil {
		return nil, err
	}
	c.dirs, c.read, c.spare, c.shipped = map[string]bool{}, map[string]bool{}, map[string]bool{}, map[string]bool{}
	for _, o := range found.Set.Own() {
		if o.Generated != nil { // Its paths are those of an ArtifactGenerator's output.
			c.hasTree = true
			continue
		}
		c.dirs[o.Dir] = true
		c.hasTree = c.hasTree || o.Dir != c.dir && s.mayHave(o.Dir)
		for _, name := range o.Reads() {
			c.read[name] = true
		}
	}
	for _, supply := range found.Reached.Supplies {
		for f := range supply.Files.Files() {
			c.shipped[f.Path] = true
			// All in its own directory ships, whether a build reads it or not.
			c.spare[f.Path] = found.Reached.Spare[f.Path] || !tree.Within(c.dir, f.Path)
		}
	}
	c.size, c.unknown, c.openPaths = len(c.dirs), found.Unknown, found.OpenPaths()
	c.apis, c.namesRelease = fluxAPIs(found), found.Root.FluxVersion != ""
	c.url, c.tag = found.Address()
	switch root := found.Root; {
	case root.IsGuessed():
	case isFluxOwn(root):
		c.evidence = bootstrapped
	case c.hasTree && (root.IsApplied || tree.Within(c.dir, root.At.File)):
		c.evidence = max(c.evidence, holdsItsRoot)
	}
	return found, nil
}

// specOf returns the artifact for a cluster. Its root reads rootVars from the cluster, so that those with no value stay open.
func (s *survey) specOf(c *cluster) (config.Artifact, error) {
	e := entry{name: "cluster", includes: []include{{cluster: pattern.Escape(c.dir)}}, vars: c.values}
	text, err := render([]entry{e}, "oci://registry.example.com", "")
	if err != nil {
		return config.Artifact{}, err
	}
	var settings []field
	if c.replaces != "" {
		settings = append(settings, field{"replaces", list(c.replaces)})
	}
	if len(c.rootVars) > 0 {
		settings = append(settings, field{"kustomization", s.parser.Parse([]byte(openRoot)).Roots()[0]})
	}
	flow, err := yamldoc.Encode(mapping(yaml.FlowStyle, settings...))
	if err != nil {
		return config.Artifact{}, err
	}
	read := func(string) ([]byte, error) { return []byte(text + "    flux: " + string(flow)), nil }
	cfg, err := config.LoadWith(read, config.DefaultFile, func(string) (string, bool) { return "", false }, s.parser.Limits())
	if err != nil {
		return config.Artifact{}, err
	}
	return cfg.Artifacts[0].Artifact, nil
}

const openRoot = "{postBuild: {substituteFrom: [{kind: ConfigMap, name: unknown}]}}"

// builds reports whether one of the cluster's builds is that of another's directory, or takes it in.
func (s *survey) builds(c, other *cluster) bool {
	return c.dirs[other.dir] || s.hasTopOf(c.read, other)
}

// reaches is builds, but also counts the builds that are out of sight.
func (s *survey) reaches(c, other *cluster) bool {
	return s.builds(c, other) || s.hasTopOf(c.spare, other)
}

// hasTopOf reports whether files include a cluster's kustomization or, if it has none, one of its Flux Kustomizations.
func (s *survey) hasTopOf(files map[string]bool, c *cluster) bool {
	if names := kustomize.KustomizationsIn(s.files, c.dir); len(names) > 0 {
		return files[path.Join(c.dir, path.Base(names[0]))]
	}
	return slices.ContainsFunc(c.top, func(name string) bool {
		return files[name] && tree.Within(c.dir, name) && s.countKustomizations(name) > 0
	})
}
