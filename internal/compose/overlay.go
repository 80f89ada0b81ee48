package compose

import (
	"errors"
	"fmt"
	"path"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
)

// overlay is where an overlay include landed in the artifact.
type overlay struct {
	dir string
	// components is the directories that the Flux spec adds to it.
	components []string
	// after has the apps that the splits listed before it found, whose paths come before its own.
	after apps
	// isBootstrap marks the toPath of a bootstrap, which is a default path in the same way.
	isBootstrap bool
}

// includeOverlay takes a kustomization and the local files that it needs, unless
// c.laid has them. Remote references stay as they are until the artifact is complete.
func (c *composer) includeOverlay(inc config.Include, src *Source) (*part, error) {
	at, asked := inc.Of("overlay"), fmt.Sprintf("overlay %q", inc.Overlay)
	name, err := pattern.Parse(inc.Overlay)
	if err != nil {
		return nil, report.Errorf(report.RuleConfig, at, "overlay: %w", err)
	}
	dir, err := src.lookup(name.Prefix())
	if err != nil {
		return nil, report.Locate(src.explainLookup(asked, err), at)
	}
	if !dir.isDir() {
		return nil, report.Errorf(report.RuleMissingPath, at, "%s is a file in %s", asked, src).
			Fix("name the directory of a kustomization, or take one file with fromPath")
	}

	m := newMount(src, path.Clean(inc.ToPath), c.laid)
	m.earlier = c.earlier
	if ignored := src.opts.GitIgnored; ignored != nil && dir.real != "." && ignored(dir.real, true) {
		m.generated = dir.real
	}
	o := &overlay{dir: path.Join(m.root, dir.path)}
	if err := m.takeKustomizations(dir, nil); errors.Is(err, errNoKustomization) {
		return nil, report.Errorf(report.RuleMissingPath, at, "%s in %s %w", asked, src, errNoKustomization).
			Fix("use fromPath for a directory of plain manifests, or add a kustomization.yaml")
	} else if err != nil {
		return nil, report.Locate(fmt.Errorf("%s: %w", asked, err), at)
	}
	spec := specFor(c.artifact, o.dir)
	if _, err := m.takeClosure(o.dir, componentRefs(o.addComponents(m, spec.Kustomization())), spec.Of("components")); err != nil {
		return nil, err
	}
	p, err := m.partAt(m.root)
	if err != nil {
		return nil, report.Locate(err, at)
	}
	p.overlay = o
	return p, nil
}

// addComponents records those of spec, and returns the ones that must exist.
func (o *overlay) addComponents(m *mount, spec flux.Kustomization) []string {
	var required []string
	for _, name := range spec.Components {
		target := path.Join(o.dir, name)
		o.components = append(o.components, target)
		if !spec.IgnoreMissingComponents || m.laid.has(target) || tree.Escapes(target) || !m.lacks(target) {
			required = append(required, name)
		}
	}
	return required
}

// specFor returns the Flux spec that dir is built with. It is empty if the artifact has `paths` that leave dir out.
func specFor(a config.Artifact, dir string) config.Spec {
	resolved := a.PathIndex().Resolve(dir)
	if len(a.Paths) > 0 && resolved.Declared == nil {
		return config.Spec{}
	}
	return a.SpecOf(resolved.Declared, resolved.Captures)
}
