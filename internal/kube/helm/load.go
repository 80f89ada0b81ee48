package helm

import (
	"archive/tar"
	"bytes"
	"cmp"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/loader/archive"
	chart "helm.sh/helm/v4/pkg/chart/v2"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	chartutil "helm.sh/helm/v4/pkg/chart/v2/util"
	"helm.sh/helm/v4/pkg/ignore"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// LoadArchive reads a packaged chart.
func LoadArchive(data []byte, limits limit.Limits) (*Chart, error) {
	defer builder.Mute()()
	l := newLoading(limits)
	return l.finish(l.archive(data, 0))
}

// LoadDir reads the chart at a clean path of a source, which is a directory or an archive. A directory is read as
// source-controller packages it: without what .helmignore names, and with the dependencies that are in the same source.
func LoadDir(files *tree.Tree, dir string, limits limit.Limits) (*Chart, error) {
	defer builder.Mute()()
	l := newLoading(limits)
	loaded, err := l.path(files, dir)
	if err == nil && files.IsDir(dir) {
		err = l.addLocal(loaded, files, dir)
	}
	return l.finish(loaded, err)
}

// loading is the reading of one chart. Helm would unpack subcharts with no limit on their sum, so it gets them one by one.
type loading struct {
	limits       limit.Limits
	files, bytes *limit.Meter
	// digests has those of the names and contents of the files, in order.
	digests []string
}

func newLoading(limits limit.Limits) *loading {
	const subject = "the chart"
	return &loading{limits: limits, files: limits.Meter(limit.Files, subject), bytes: limits.Meter(limit.UnpackedSize, subject)}
}

func (l *loading) finish(loaded *chart.Chart, err error) (*Chart, error) {
	if err != nil {
		return nil, err
	}
	return &Chart{
		Name: loaded.Name(), Version: loaded.Metadata.Version, Digest: digest(l.digests...),
		loaded: loaded, limits: l.limits, prepared: &prepared{},
	}, nil
}

func (l *loading) archive(data []byte, depth int64) (*chart.Chart, error) {
	if err := l.measure(data); err != nil {
		return nil, err
	}
	files, err := archive.LoadArchiveFiles(bytes.NewReader(data))
	if err != nil {
		return nil, fmt.Errorf("cannot unpack the chart: %w", err)
	}
	return l.load(files, depth)
}

// measure takes an archive from the limits. It leaves damage for Helm to report.
func (l *loading) measure(data []byte) error {
	unzipped, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return errors.New("the chart is not a tar+gzip archive")
	}
	entries := tar.NewReader(l.bytes.Reader(unzipped))
	for {
		if _, err := entries.Next(); err != nil || l.files.Take(1) != nil {
			return cmp.Or(l.files.Take(0), l.bytes.Take(0))
		}
	}
}

func (l *loading) path(source *tree.Tree, dir string) (*chart.Chart, error) {
	if f, ok := source.File(dir); ok {
		return l.archive(f.Data, 0)
	}
	if !source.IsDir(dir) {
		return nil, fmt.Errorf("the source has no chart at %s", dir)
	}
	ignoreFile, _ := source.File(path.Join(dir, ignore.HelmIgnore))
	rules, err := ignore.Parse(bytes.NewReader(ignoreFile.Data))
	if err != nil {
		return nil, fmt.Errorf("cannot read %s: %w", ignoreFile.Path, err)
	}
	rules.AddDefaults()
	var files []*archive.BufferedFile
	for f := range source.Below(dir) {
		name := tree.Rel(dir, f.Path)
		if isIgnored(rules, name) {
			continue
		}
		if int64(len(f.Data)) > archive.MaxDecompressedFileSize {
			return nil, fmt.Errorf("%s is larger than the %d MiB that Helm reads", f.Path, archive.MaxDecompressedFileSize>>20)
		}
		if err := cmp.Or(l.files.Take(1), l.bytes.Take(int64(len(f.Data)))); err != nil {
			return nil, err
		}
		files = append(files, &archive.BufferedFile{Name: name, Data: bytes.TrimPrefix(f.Data, []byte("\ufeff"))})
	}
	return l.load(files, 0)
}

func isIgnored(rules *ignore.Rules, file string) bool {
	for name := file; name != "."; name = path.Dir(name) {
		if rules.Ignore(name, entry{isDir: name != file}) {
			return true
		}
	}
	return false
}

// entry answers the one question that Helm's ignore rules ask about a file.
type entry struct {
	fs.FileInfo

	isDir bool
}

func (e entry) IsDir() bool { return e.isDir }

func (l *loading) load(files []*archive.BufferedFile, depth int64) (*chart.Chart, error) {
	if err := l.limits.Check(limit.Nesting, depth, "the chain of subcharts"); err != nil {
		return nil, err
	}
	slices.SortStableFunc(files, func(a, b *archive.BufferedFile) int { return strings.Compare(a.Name, b.Name) })
	var own []*archive.BufferedFile
	subcharts := map[string][]*archive.BufferedFile{}
	for _, f := range files {
		l.digests = append(l.digests, digest(fmt.Sprint(depth), f.Name, string(f.Data)))
		if below, ok := strings.CutPrefix(f.Name, "charts/"); ok && path.Ext(below) != ".prov" {
			name, rest, _ := strings.Cut(below, "/")
			subcharts[name] = append(subcharts[name], &archive.BufferedFile{Name: rest, Data: f.Data})
			continue
		}
		switch f.Name {
		case "Chart.yaml", "Chart.lock", "values.yaml", "requirements.yaml", "requirements.lock":
			if err := admit(f.Data, l.limits); err != nil {
				return nil, fmt.Errorf("%s: %w", f.Name, err)
			}
		case "values.schema.json":
			if err := l.limits.CheckNodes(f.Data, f.Name); err != nil {
				return nil, err
			}
		}
		own = append(own, f)
	}
	loaded, err := loader.LoadFiles(own)
	if err != nil {
		return nil, fmt.Errorf("the chart is not valid: %w", err)
	}
	for _, name := range slices.Sorted(maps.Keys(subcharts)) {
		var sub *chart.Chart
		switch {
		case strings.IndexAny(name, "_.") == 0:
			continue
		case path.Ext(name) == ".tgz":
			sub, err = l.archive(subcharts[name][0].Data, depth+1)
		default:
			sub, err = l.load(subcharts[name], depth+1)
		}
		if err != nil {
			return nil, fmt.Errorf("charts/%s: %w", name, err)
		}
		loaded.AddDependency(sub)
	}
	return loaded, nil
}

// addLocal adds the missing dependencies that are in the source. As in Flux, their own dependencies are not looked for.
func (l *loading) addLocal(parent *chart.Chart, source *tree.Tree, dir string) error {
	for _, d := range missing(parent) {
		relative, isLocal := strings.CutPrefix(d.Repository, "file://")
		if d.Repository == "" {
			return fmt.Errorf("the dependency %s has no repository, and is not in charts/", d.Name)
		}
		if !isLocal {
			continue
		}
		// Flux keeps a path that climbs too far at the source's root.
		sub, err := l.path(source, cmp.Or(path.Join("/", dir, relative)[1:], "."))
		if err != nil {
			return fmt.Errorf("the dependency %s: %w", d.Name, err)
		}
		if !chartutil.IsCompatibleRange(d.Version, sub.Metadata.Version) {
			return fmt.Errorf("the dependency %s is at version %s, which does not match %q", d.Name, sub.Metadata.Version, d.Version)
		}
		parent.AddDependency(sub)
	}
	return nil
}

// admit returns an error if a YAML text is past the limits, and so must not reach Helm's parser.
func admit(text []byte, limits limit.Limits) error {
	for _, doc := range yamldoc.NewParser(limits).Parse(text).Documents {
		if doc.Fault != nil && doc.Fault.Hazard != nil {
			return doc.Fault.Hazard
		}
	}
	return nil
}

// digest is equal only for equal lists of parts.
func digest(parts ...string) string {
	h := sha256.New()
	for _, part := range parts {
		fmt.Fprintf(h, "%d:%s", len(part), part)
	}
	return fmt.Sprintf("%x", h.Sum(nil))
}
