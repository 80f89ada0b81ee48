package pipeline

import (
	"context"
	"errors"
	"path"
	"path/filepath"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/release"
)

// Manifests is the result of a render command. Its paths say where the texts belong in a repository.
type Manifests struct {
	Path, Content                   string
	KustomizePath, KustomizeContent string
	// PatchPaths maps a name to a file that the kustomization lists and the user writes.
	PatchPaths map[string]string
	// Findings may hold errors, and then the other fields are not to be used.
	Findings []report.Finding
}

// SyncOptions describe a source and its Kustomization.
type SyncOptions struct {
	// Remote is the source of a request that has no config file. Otherwise only its Version is read.
	Remote     render.Remote
	TargetPath string
	PatchFiles []string
}

// InstallManifests renders Flux itself, for the cluster's directory targetPath.
func InstallManifests(ctx context.Context, req Request, b config.Bootstrap, targetPath string) (Manifests, error) {
	dir := path.Join(".", filepath.ToSlash(targetPath))
	if tree.Escapes(dir) {
		return Manifests{}, invalidUsage("--target-path %s leads out of the repository or artifact", targetPath).Fix("give a path from its root")
	}
	content, _, err := renderComponents(ctx, req, b)
	file := path.Join(dir, b.Namespace, render.ComponentsFile)
	return Manifests{Path: file, Content: string(content), Findings: req.Remotes.Cache.Warnings()}, err
}

// renderComponents returns gotk-components.yaml, and the exact version in it.
func renderComponents(ctx context.Context, req Request, b config.Bootstrap) (content []byte, version string, err error) {
	done := req.Progress.Stage("fetching", 1, "Flux release")
	r, err := release.Fetch(ctx, release.Options{
		Version: b.Version, BaseURL: b.BaseURL, Manifests: b.Manifests,
		Cache: req.Remotes.Cache, Offline: req.Remotes.Offline, Limits: req.Remotes.Limits,
	})
	if err != nil {
		return nil, "", report.Locate(err, b.At)
	}
	done()
	content, err = render.Install(r.Files, r.Version, b)
	return content, r.Version, err
}

// SyncManifests renders the sync objects of the selected artifacts, or of opts.Remote.
// The kustomization lists a patch file for each of patchNames.
func SyncManifests(ctx context.Context, req Request, opts SyncOptions, patchNames []string) (m Manifests, err error) {
	remote, limits := opts.Remote, req.Remotes.Limits
	if remote.Path, err = render.CleanPath(opts.TargetPath); err != nil {
		return m, err
	}
	patches, err := readPatchFiles(opts.PatchFiles, limits)
	if err != nil {
		return m, err
	}
	var content []byte
	if req.Config.File == "" {
		content, m.Findings, err = renderRemote(remote)
	} else {
		var rep *report.Report
		content, rep = RenderSync(ctx, req, remote.Version)
		m.Findings = rep.Findings
	}
	if err != nil || report.HasErrors(m.Findings) {
		return m, err
	}
	dir := path.Join(remote.Path, render.NamespaceOf(content))
	if len(patches) > 0 {
		objects, err := render.Patched(content, patches, remote.Version, limits)
		if err != nil {
			return m, err
		}
		if content, err = objects.YAML(); err != nil {
			return m, err
		}
	}
	m.Path, m.Content = path.Join(dir, render.SyncFile), string(content)

	// The patches of PatchFiles are not listed, since the content has had them already.
	var entries []*yaml.Node
	m.PatchPaths = map[string]string{}
	for _, name := range patchNames {
		file := "patch-" + name + ".yaml"
		if name == "" || path.Base(file) != file || m.PatchPaths[name] != "" {
			return m, invalidUsage("--patch-name %q is empty, repeated or has a slash", name).Fix("give each patch a name of its own")
		}
		m.PatchPaths[name], entries = path.Join(dir, file), append(entries, render.PatchFile(file))
	}
	return m.withKustomization(dir, entries)
}

func (m Manifests) withKustomization(dir string, patches []*yaml.Node) (Manifests, error) {
	content, err := render.BootstrapKustomization(patches)
	m.KustomizePath, m.KustomizeContent = path.Join(dir, render.KustomizationFile), string(content)
	return m, err
}

func renderRemote(remote render.Remote) ([]byte, []report.Finding, error) {
	sync, warnings, err := remote.Sync()
	if err != nil {
		return nil, nil, err
	}
	content, err := sync.YAML()
	return content, warnings, err
}

func readPatchFiles(names []string, limits limit.Limits) ([]render.Patch, error) {
	var all []render.Patch
	var errs []error
	for _, name := range names {
		data, err := limits.ReadFile(name)
		if err != nil {
			errs = append(errs, invalidUsage("cannot read --patch: %w", err))
			continue
		}
		patches, err := render.ParsePatches(name, data, limits)
		all, errs = append(all, patches...), append(errs, err)
	}
	return all, errors.Join(errs...)
}

func invalidUsage(format string, args ...any) *report.Error {
	return report.Errorf(report.RuleUsage, report.Place{}, format, args...)
}
