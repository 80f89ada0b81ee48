package reach

import (
	"iter"
	"path"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Roots returns what the Flux Kustomizations and instances in some files would be if they were roots, as they are written.
// Their Dir may hold variables.
func Roots(files iter.Seq[tree.File], parser *yamldoc.Parser) []Root {
	var roots []Root
	documents := writtenDocuments(files, parser)
	for i, d := range documents {
		for _, root := range rootsIn(&documents[i]) {
			root.At = report.Place{Source: d.written.Origin.Source, File: d.written.Path, Line: d.node.Line}
			roots = append(roots, root)
		}
	}
	return roots
}

// OpenPaths returns the paths and components in which the variables of Unknown stand.
func (c *Cluster) OpenPaths() []string {
	var open []string
	for _, o := range c.Set.Own() {
		dir, components := pathAsKnown(o)
		for _, component := range append([]string{"."}, components...) {
			if name := path.Join(dir, component); placeholderRE.MatchString(name) {
				open = append(open, name)
			}
		}
	}
	return open
}

// Address returns the OCI repository that the cluster's own files point its root at, and the tag, if it follows one.
// Both are "" if the files name none.
func (c *Cluster) Address() (url, tag string) {
	if c.Root.Source.Kind != flux.KindOCIRepository {
		return "", ""
	}
	if instance := c.Root.Instance; instance != nil {
		return yamldoc.Scalar(instance.Sync, "url"), yamldoc.Scalar(instance.Sync, "ref")
	}
	defined := definitionOf(c.Root.Source, c.applied)
	if defined == nil {
		return "", ""
	}
	source := flux.ReadOCIRepository(yamldoc.Field(defined.node, "spec"))
	if source.Ref.SemVer != "" || source.Ref.Digest != "" {
		return source.URL, ""
	}
	return source.URL, source.Tag()
}
