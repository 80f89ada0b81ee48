package pipeline

import (
	"context"
	"errors"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/atomicfile"
	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// The stages in which a cluster takes a bootstrap: Flux, and then what needs its CRDs.
const (
	StageInstall = "install"
	StageSync    = "sync"
)

// UserDataNeed says whether a bootstrap is wanted as cloud-init's user data too.
type UserDataNeed int

// With UserDataIfPossible, a bootstrap that cannot be user data is no error, since the caller may read only its manifests.
const (
	NoUserData UserDataNeed = iota
	UserDataIfPossible
	UserDataRequired
)

// BootstrapOptions describe Flux and the sync that it starts from. A request with a config file reads neither SyncOptions nor Install.
type BootstrapOptions struct {
	SyncOptions
	Install config.Bootstrap
	// Stage selects the content of one stage, unless it is "".
	Stage string
	// Dir gets the files, unless it is "".
	Dir string
	// AllowDelete lets Dir lose a controller or a CRD.
	AllowDelete bool
	UserData    UserDataNeed
}

// BootstrapManifests renders all that a new cluster needs, with patches applied: the
// Flux directory of the one selected artifact that has a bootstrap, or that of opts.
func BootstrapManifests(ctx context.Context, req Request, opts BootstrapOptions) (m Manifests, err error) {
	req = req.withParser()
	if req.Config.File == "" {
		return bootstrapOfURL(ctx, req, opts)
	}
	files, dir, rep := RenderBootstrap(ctx, req)
	if rep.Failed() {
		return Manifests{Findings: rep.Findings}, nil
	}
	objects, warnings, err := render.Built(files, dir, req.Parser)
	if err != nil {
		return m, err
	}
	content, err := stageYAML(objects, opts.Stage)
	if err != nil {
		return m, err
	}
	m = Manifests{Path: dir, Content: string(content), Findings: append(rep.Findings, warnings...)}
	if err := m.addUserData(objects, opts.UserData); err != nil {
		return m, err
	}
	// The kustomization may list patch files beside it, so they go along.
	var own []tree.File
	for f := range files.Below(dir) {
		if path.Dir(f.Path) != dir {
			continue
		}
		own = append(own, f)
		if kustomize.IsKustomization(f.Path) {
			m.KustomizePath, m.KustomizeContent = f.Path, string(f.Data)
		}
	}
	if opts.Dir != "" {
		warnings, err = writeFluxDir(opts, dir, own, req.Parser)
		m.Findings = append(m.Findings, warnings...)
	}
	return m, err
}

func bootstrapOfURL(ctx context.Context, req Request, opts BootstrapOptions) (m Manifests, err error) {
	remote := opts.Remote
	if remote.Path, err = render.CleanPath(opts.TargetPath); err != nil {
		return m, err
	}
	// Mistakes in the flags are reported before the download.
	patches, patchErr := readPatchFiles(ctx, opts.PatchFiles, req.Parser)
	_, _, err = remote.Sync()
	if err != nil || patchErr != nil {
		return m, errors.Join(err, patchErr)
	}
	b := render.Bootstrap{Dir: path.Join(remote.Path, remote.Namespace)}
	for _, p := range patches {
		b.Patches = append(b.Patches, p.Node)
	}
	flux := installFlux(ctx, req, opts.Install)
	if flux.err != nil {
		return m, flux.err
	}
	b.Components, remote.Version = flux.components, flux.version
	if b.Sync, m.Findings, err = renderRemote(remote); err != nil {
		return m, err
	}
	objects, err := memo.Abandonable(ctx, func() (render.Objects, error) {
		return render.Patched(slices.Concat(b.Components, []byte("\n"), b.Sync), patches, remote.Version, req.Parser)
	})
	if err != nil {
		return m, err
	}
	content, err := stageYAML(objects, opts.Stage)
	if err != nil {
		return m, err
	}
	m.Path, m.Content, m.Findings = b.Dir, string(content), append(m.Findings, req.Remotes.Cache.Warnings()...)
	if err := m.addUserData(objects, opts.UserData); err != nil {
		return m, err
	}
	m, err = m.withKustomization(b.Dir, b.Patches)
	if err != nil || opts.Dir == "" {
		return m, err
	}
	replaced, err := writeBootstrap(opts, b, req.Parser)
	m.Findings = append(m.Findings, replaced...)
	return m, err
}

func (m *Manifests) addUserData(objects render.Objects, need UserDataNeed) error {
	if need == NoUserData {
		return nil
	}
	userData, warnings, err := objects.UserData()
	m.UserData = userData
	if need == UserDataRequired {
		m.Findings = append(m.Findings, warnings...)
		return err
	}
	var reasons []string
	for _, f := range report.Findings(err) {
		reasons = append(reasons, f.Message+"; "+f.Remedy)
	}
	m.UserDataError = strings.Join(reasons, "\n")
	return nil
}

func stageYAML(objects render.Objects, stage string) ([]byte, error) {
	install, sync, err := objects.Stages()
	switch {
	case err != nil:
		return nil, err
	case stage == StageInstall:
		return install.YAML()
	case stage == StageSync:
		return sync.YAML()
	}
	return slices.Concat(install, sync).YAML()
}

// writeBootstrap writes b's files below opts.Dir, and leaves every other file alone.
func writeBootstrap(opts BootstrapOptions, b render.Bootstrap, parser *yamldoc.Parser) ([]report.Finding, error) {
	var old []tree.File
	for _, name := range append(kustomize.KustomizationNames(), render.SyncFile) {
		name = path.Join(b.Dir, name)
		onDisk := filepath.Join(opts.Dir, filepath.FromSlash(name))
		if data, err := os.ReadFile(onDisk); err == nil {
			old = append(old, tree.File{Path: name, Data: data, Origin: tree.Origin{Path: filepath.ToSlash(onDisk)}})
		} else if !errors.Is(err, fs.ErrNotExist) {
			return nil, report.Errorf(report.RuleOutput, report.Place{}, "cannot use --dir: %w", err)
		}
	}
	existing, err := tree.New(old)
	if err != nil {
		return nil, report.Usagef("cannot use --target-path: %w", err).Fix("choose a directory that Flux can unpack")
	}
	files, warnings, err := b.Files(existing, parser)
	if err != nil {
		return nil, err
	}
	dropped, err := writeFluxDir(opts, b.Dir, files, parser)
	return append(warnings, dropped...), err
}

// writeFluxDir writes files to dir below opts.Dir, unless that would lose a part of Flux without leave.
func writeFluxDir(opts BootstrapOptions, dir string, files []tree.File, parser *yamldoc.Parser) ([]report.Finding, error) {
	dir = filepath.Join(opts.Dir, filepath.FromSlash(dir))
	warnings, err := guardComponents(filepath.Join(dir, render.ComponentsFile), files, opts.AllowDelete, parser)
	if err != nil {
		return nil, err
	}
	if err := replaceFiles(dir, files); err != nil {
		return nil, report.Errorf(report.RuleOutput, report.Place{}, "cannot write to --dir: %w", err).
			Fix("%s", report.WriteRemedy(err, output.OtherDirectory))
	}
	return warnings, nil
}

// guardComponents refuses to replace the components in onDisk with those among files if a controller or a CRD would go.
func guardComponents(onDisk string, files []tree.File, allowDelete bool, parser *yamldoc.Parser) ([]report.Finding, error) {
	i := slices.IndexFunc(files, func(f tree.File) bool { return path.Base(f.Path) == render.ComponentsFile })
	// What is no regular file is never replaced.
	if info, _ := os.Lstat(onDisk); i < 0 || info == nil || !info.Mode().IsRegular() {
		return nil, nil
	}
	before, err := parser.Limits().ReadFile(onDisk)
	if err != nil {
		return nil, report.Errorf(report.RuleOutput, report.Place{}, "cannot use --dir: %w", err)
	}
	dropped := render.Dropped(before, files[i].Data, parser)
	if len(dropped) == 0 {
		return nil, nil
	}
	f := report.Findingf(!allowDelete, report.RuleDelete, report.Place{File: filepath.ToSlash(onDisk)},
		"Flux would delete part of itself, and the objects of each CRD, as this file loses %s", strings.Join(dropped, ", "))
	if allowDelete {
		return []report.Finding{f}, nil
	}
	return nil, &report.Error{
		Finding: f.Fix("give the components and extra components of the earlier run; if this is meant, add --allow-delete"),
	}
}

// replaceFiles replaces nothing but regular files, and none of them if the disk is full.
func replaceFiles(dir string, files []tree.File) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	contents := map[string][]byte{}
	for _, f := range files {
		name := path.Base(f.Path)
		if info, err := os.Lstat(filepath.Join(dir, name)); err == nil && !info.Mode().IsRegular() {
			return errors.New(filepath.Join(dir, name) + " is not a regular file")
		}
		contents[name] = f.Data
	}
	return atomicfile.WriteAll(dir, contents, 0o644)
}
