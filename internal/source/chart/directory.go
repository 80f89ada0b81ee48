package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"
	"sync"

	"github.com/fluxpack/fluxpack/internal/config/importer"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// inSource reads a chart at a path of a GitRepository or a Bucket.
func (p *Provider) inSource(ctx context.Context, from helm.Origin) (*helm.Chart, error) {
	spec, root, err := importer.Source(from.Kind, from.Spec)
	if err != nil {
		return nil, invalidSource(err)
	}
	address := cmp.Or(spec.Endpoint, spec.Bucket)
	if spec.Bucket == "" {
		// The driver also reads paths and file:// addresses, which a manifest must not reach.
		if !hasScheme(spec.Git, "https", "http", "ssh") {
			return nil, failf("the url of the GitRepository does not start with https://, http:// or ssh://").Fix("write the repository's whole URL")
		}
		spec.Git = p.remotes.Mirrors.Redirect(spec.Git)
		address = spec.Git
	}
	snapshot, err := p.open(ctx, address, spec)
	if err != nil {
		return nil, err
	}
	c, err := p.inFiles(ctx, from, snapshot.Files, root, snapshot.Revision)
	if err != nil && ctx.Err() == nil && len(yamldoc.Items(from.Spec, "include")) > 0 && !errors.Is(err, helm.ErrOutOfSight) {
		return nil, unseenf("read the chart from the repository that holds it", "the chart may need files that %s includes from another source",
			snapshot.URL)
	}
	return c, err
}

// inFiles builds the chart at a path of a source's artifact, in which files lie at root.
func (p *Provider) inFiles(ctx context.Context, from helm.Origin, files tree.Reader, root, revision string) (*helm.Chart, error) {
	dir := inside(from.Chart)
	needed, err := p.excerpt(files, root, dir, from.ValuesFiles)
	if err != nil {
		return nil, err
	}
	c, err := helm.LoadDir(needed, dir, p.remotes.Limits)
	if err != nil {
		return nil, failf("cannot load the chart %s: %w", from.Chart, err).
			Fix("set chart to the path of a valid chart's directory or archive, from the source's root")
	}
	if needed.IsDir(dir) {
		if c, err = p.complete(ctx, c); err != nil {
			return nil, err
		}
	}
	var metadata string
	if from.ReconcileStrategy == "Revision" {
		metadata = shortHash(revision)
	}
	return withValuesFiles(c, from.ChartSpec, metadata, func(name string) ([]byte, bool) {
		f, ok := needed.File(inside(name))
		return f.Data, ok
	})
}

// inside cleans a path from a source's root. As in Flux, one that climbs too far stays at the root.
func inside(parts ...string) string {
	return cmp.Or(path.Clean("/" + path.Join(parts...))[1:], ".")
}

// complete fetches the dependencies that a chart lacks.
func (p *Provider) complete(ctx context.Context, c *helm.Chart) (*helm.Chart, error) {
	missing := c.Missing()
	if len(missing) == 0 {
		return c, nil
	}
	subcharts, errs := make([]*helm.Chart, len(missing)), make([]error, len(missing))
	var wg sync.WaitGroup
	for i, d := range missing {
		wg.Go(func() {
			subcharts[i], errs[i] = p.packaged(ctx, request{repository: d.Repository, chart: d.Name, version: d.Version})
		})
	}
	wg.Wait()
	// What Flux is certain to meet comes first.
	for _, wantsUnseen := range []bool{false, true} {
		for i, err := range errs {
			switch {
			case err == nil || errors.Is(err, helm.ErrOutOfSight) != wantsUnseen:
			case wantsUnseen:
				return nil, err
			default:
				return nil, fmt.Errorf("the dependency %s of the chart %s: %w", missing[i].Name, c.Name, err)
			}
		}
	}
	return c.WithDependencies(subcharts...), nil
}

// excerpt returns what a chart needs of a source: its own files, those of its file:// dependencies, and the values files.
func (p *Provider) excerpt(files tree.Reader, root, dir string, valuesFiles []string) (*tree.Tree, error) {
	const subject = "the chart"
	limits := p.remotes.Limits
	e := &excerpt{
		from: files, root: root, limits: limits, taken: map[string]tree.File{},
		entries: limits.Meter(limit.Files, subject), bytes: limits.Meter(limit.UnpackedSize, subject),
	}
	if err := e.take(".", dir); err != nil {
		return nil, err
	}
	var more []string
	parser := yamldoc.NewParser(limits)
	for _, name := range []string{"Chart.yaml", "Chart.lock", "requirements.yaml", "requirements.lock"} {
		for _, doc := range parser.Parse(e.taken[path.Join(dir, name)].Data).Roots() {
			for _, d := range yamldoc.Items(doc, "dependencies") {
				if relative, ok := strings.CutPrefix(yamldoc.Scalar(d, "repository"), "file://"); ok {
					more = append(more, inside(dir, relative))
				}
			}
		}
	}
	for _, name := range valuesFiles {
		more = append(more, inside(name))
	}
	for _, name := range slices.Compact(slices.Sorted(slices.Values(more))) {
		if err := e.take(".", name); err != nil {
			return nil, err
		}
	}
	return tree.New(slices.Collect(maps.Values(e.taken)))
}

// excerpt copies parts of a source. It leaves out links, as source-controller does when it packs one.
type excerpt struct {
	from           tree.Reader
	root           string
	limits         limit.Limits
	entries, bytes *limit.Meter
	taken          map[string]tree.File
}

// take copies what lies at or below wanted, a path in the artifact, from dir, a directory of the Reader.
func (e *excerpt) take(dir, wanted string) error {
	entries, err := e.from.List(dir)
	if err != nil {
		return err
	}
	for _, entry := range entries {
		own := path.Join(dir, entry.Name)
		name := path.Join(e.root, own)
		isWanted := tree.Within(wanted, name)
		if _, has := e.taken[name]; has || !isWanted && !tree.Within(name, wanted) {
			continue
		}
		if err := cmp.Or(e.entries.Take(1), e.limits.CheckDepth(name)); err != nil {
			return err
		}
		switch {
		case entry.Kind == tree.KindDir:
			err = e.take(own, wanted)
		case entry.Kind == tree.KindFile && isWanted:
			var data []byte
			if data, err = e.from.Read(own); err == nil {
				e.taken[name], err = tree.File{Path: name, Data: data}, e.bytes.Take(int64(len(data)))
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}
