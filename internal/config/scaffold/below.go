package scaffold

import (
	"context"
	"path"

	"github.com/fluxpack/fluxpack/internal/cluster/reach"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
)

// belowSource names the source of clusters whose paths start in a subdirectory.
const belowSource = "manifests"

// planClustersBelow looks for clusters in a subdirectory that is published by itself, so that Flux's paths start there.
func (p *planner) planClustersBelow(ctx context.Context, files tree.Reader) error {
	dir := p.startOfPaths()
	if dir == "." {
		return nil
	}
	s, err := newSurvey(subdirectory{files, dir}, "", p.parser.Limits())
	if err != nil {
		return err
	}
	inner := &planner{survey: s, project: path.Base(dir), url: p.url, names: p.names, claimed: map[string]bool{}}
	if err := inner.planClusters(ctx); err != nil || len(inner.found) == 0 {
		return err
	}
	p.sourceDir, p.variables, p.release = dir, inner.variables, inner.release
	for _, e := range inner.entries {
		e.includes[0].source = belowSource
		if e.each.Match != "" {
			e.each.Source = belowSource
		}
		p.entries = append(p.entries, e)
	}
	for _, f := range inner.found {
		p.found = append(p.found, Found{f.Name, f.Layout, path.Join(dir, f.Dir)})
	}
	for _, o := range inner.notes {
		p.notes = append(p.notes, Omission{path.Join(dir, o.Path), o.Reason})
	}
	for name := range inner.claimed {
		p.claimed[path.Join(dir, name)] = true
	}
	return nil
}

// startOfPaths returns the directory from which the most paths of Flux Kustomizations lead somewhere.
func (s *survey) startOfPaths() string {
	votes, best := map[string]int{}, "."
	for _, root := range reach.Roots(s.files.Files(), s.parser) {
		if _, isForeign := s.foreign(root.At.File); isForeign || root.Dir == "." || root.Dir == "" || tree.Escapes(root.Dir) {
			continue
		}
		// An ExternalArtifact has a layout of its own.
		if root.Source.Kind == flux.KindExternalArtifact {
			continue
		}
		if s.files.IsDir(root.Dir) {
			votes["."]++
			continue
		}
		for dir := path.Dir(root.At.File); dir != "."; dir = path.Dir(dir) {
			if !s.files.IsDir(path.Join(dir, root.Dir)) {
				continue
			}
			votes[dir]++
			if votes[dir] > votes[best] {
				best = dir
			}
		}
	}
	if votes["."] >= votes[best] {
		return "."
	}
	return best
}

// subdirectory is a Reader for one directory of another.
type subdirectory struct {
	files tree.Reader
	dir   string
}

func (s subdirectory) List(dir string) ([]tree.Entry, error) {
	return s.files.List(path.Join(s.dir, dir))
}

func (s subdirectory) Read(name string) ([]byte, error) { return s.files.Read(path.Join(s.dir, name)) }
