package helm

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"helm.sh/helm/v4/pkg/chart/common"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"

	"github.com/fluxpack/fluxpack/internal/memo"
)

// prepared has what all renders of a chart share.
type prepared struct {
	templates memo.Map[*common.File, *common.File]
	schemas   memo.Map[string, *schema]
	nodes     nodePool
}

// Dependency is a chart that another one needs.
type Dependency struct {
	// Version is a range, unless it is from Chart.lock.
	Name, Version, Repository string
}

// WithVersion returns the chart with another version.
func (c *Chart) WithVersion(version string) *Chart {
	out := c.derive("version", version)
	out.Version, out.loaded.Metadata.Version = version, version
	return out
}

// WithValues returns the chart with the merge of these files in place of its default values.
func (c *Chart) WithValues(files [][]byte) (*Chart, error) {
	merged, change := map[string]any{}, []string{"values"}
	for i, data := range files {
		if err := admit(data, c.limits); err != nil {
			return nil, fmt.Errorf("values file %d: %w", i+1, err)
		}
		values, err := common.ReadValues(data)
		if err != nil {
			return nil, fmt.Errorf("values file %d: %w", i+1, errNoMap)
		}
		merged, change = loader.MergeMaps(merged, values), append(change, string(data))
	}
	out := c.derive(change...)
	out.loaded.Values = merged
	return out, nil
}

// errNoMap stands for a parser's error, which may quote the text.
var errNoMap = errors.New("it is not a YAML map")

// WithDependencies returns the chart with a subchart for each that is Missing, in that order.
func (c *Chart) WithDependencies(subcharts ...*Chart) *Chart {
	change := []string{"dependencies"}
	for _, sub := range subcharts {
		change = append(change, sub.Digest)
	}
	out := c.derive(change...)
	out.Fetched = map[Dependency]string{}
	for i, d := range c.Missing() {
		out.Fetched[d] = subcharts[i].Digest
	}
	for _, sub := range subcharts {
		out.loaded.AddDependency(clone(sub.loaded))
	}
	return out
}

// File returns a file of the chart as it was loaded, but none of a subchart. Never write to it.
func (c *Chart) File(name string) ([]byte, bool) {
	name = path.Clean(name)
	for _, f := range c.loaded.Raw {
		if f.Name == name {
			return f.Data, true
		}
	}
	return nil, false
}

// Missing returns the dependencies that the chart does not hold: those of Chart.lock, or else of Chart.yaml.
func (c *Chart) Missing() []Dependency { return missing(c.loaded) }

func missing(c *chart.Chart) []Dependency {
	wanted := c.Metadata.Dependencies
	if c.Lock != nil {
		wanted = c.Lock.Dependencies
	}
	var absent []Dependency
	for _, w := range wanted {
		if w == nil || slices.ContainsFunc(c.Dependencies(), func(sub *chart.Chart) bool { return sub.Name() == w.Name }) {
			continue
		}
		if d := (Dependency{w.Name, w.Version, w.Repository}); !slices.Contains(absent, d) {
			absent = append(absent, d)
		}
	}
	return absent
}

// derive returns a copy for the caller to change. The texts describe that change.
func (c *Chart) derive(change ...string) *Chart {
	out := *c
	out.loaded, out.Digest = clone(c.loaded), digest(c.Digest, digest(change...))
	return &out
}

// clone copies what Helm writes to. Files are shared, and so are the default values, which Helm copies before it merges.
func clone(c *chart.Chart) *chart.Chart {
	out, metadata := *c, *c.Metadata
	out.Metadata = &metadata
	metadata.Dependencies = slices.Clone(metadata.Dependencies)
	for i, d := range metadata.Dependencies {
		metadata.Dependencies[i] = new(*d)
	}
	out.SetDependencies()
	for _, sub := range c.Dependencies() {
		out.AddDependency(clone(sub))
	}
	return &out
}
