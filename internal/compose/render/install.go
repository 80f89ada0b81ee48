package render

import (
	"cmp"
	"fmt"
	"os" //nolint:depguard // Flux's generator of the install manifests works only on disk
	"path/filepath"
	"slices"

	"github.com/fluxcd/flux2/v2/pkg/manifestgen/install"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// InstallDefaults returns what Install uses for the options that are absent.
func InstallDefaults() config.Bootstrap {
	o := install.MakeDefaultOptions()
	return config.Bootstrap{
		Namespace: o.Namespace, Components: o.Components, Registry: o.Registry, LogLevel: o.LogLevel,
		ClusterDomain: o.ClusterDomain, WatchAllNamespaces: &o.WatchAllNamespaces, NetworkPolicy: &o.NetworkPolicy,
	}
}

// Install returns gotk-components.yaml for the files of the Flux release
// version, which starts with v. It does not apply b.Patches.
func Install(files *tree.Tree, version string, b config.Bootstrap, parser *yamldoc.Parser) ([]byte, error) {
	opts := installOptions(version, b)
	if err := validateInstall(files, opts, b); err != nil {
		return nil, err
	}
	if err := fitLayout(files, &opts, b.At, parser); err != nil {
		return nil, err
	}

	// The generator works on disk, and may read the parent of its directory.
	root, err := os.MkdirTemp("", "fluxpack-install-")
	if err != nil {
		return nil, report.NoTempSpace("Flux's manifests", err)
	}
	defer func() { _ = os.RemoveAll(root) }()
	dir, err := writeRelease(root, files, releaseFiles(opts))
	if err != nil {
		return nil, report.NoTempSpace("Flux's manifests", err)
	}

	var content string
	builder.Alone(func() { content, err = generateInstall(opts, dir) })
	if report.IsDiskFull(err) {
		return nil, report.NoTempSpace("Flux's manifests", err)
	} else if err != nil {
		return nil, report.Errorf(report.RuleRender, b.At, "cannot render Flux %s: %w", version, err).Fix(remedyPristine)
	}
	return []byte(content), nil
}

const remedyPristine = "use the release's own manifests, and make changes with patches"

func installOptions(version string, b config.Bootstrap) install.Options {
	o := install.MakeDefaultOptions()
	o.Version = version
	if b.Components != nil {
		o.Components = b.Components
	}
	// The generator does not read ComponentsExtra.
	o.Components = slices.Concat(o.Components, b.ComponentsExtra)
	o.Namespace = cmp.Or(b.Namespace, o.Namespace)
	o.Registry = cmp.Or(b.Registry, o.Registry)
	o.LogLevel = cmp.Or(b.LogLevel, o.LogLevel)
	o.ClusterDomain = cmp.Or(b.ClusterDomain, o.ClusterDomain)
	o.WatchAllNamespaces = *cmp.Or(b.WatchAllNamespaces, &o.WatchAllNamespaces)
	o.NetworkPolicy = *cmp.Or(b.NetworkPolicy, &o.NetworkPolicy)
	o.ImagePullSecret, o.TolerationKeys = b.ImagePullSecret, b.TolerationKeys
	return o
}

// releaseFiles names the files that the generator reads.
func releaseFiles(opts install.Options) []string {
	names := []string{rbacFile}
	if opts.NetworkPolicy {
		names = append(names, policiesFile)
	}
	for _, component := range opts.Components {
		names = append(names, component+".yaml")
	}
	return names
}

func writeRelease(root string, files *tree.Tree, names []string) (dir string, err error) {
	// The generator compares absolute paths with their links resolved.
	if root, err = filepath.Abs(root); err != nil {
		return "", err
	}
	if root, err = filepath.EvalSymlinks(root); err != nil {
		return "", err
	}
	dir = filepath.Join(root, "manifests")
	if err := os.Mkdir(dir, 0o700); err != nil {
		return "", err
	}
	for _, name := range names {
		f, _ := files.File(name)
		if err := os.WriteFile(filepath.Join(dir, name), f.Data, 0o600); err != nil {
			return "", err
		}
	}
	return dir, nil
}

// generateInstall runs Flux's generator. Given a directory, it makes no request.
func generateInstall(opts install.Options, dir string) (content string, err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("kustomize panicked: %v", cause)
		}
	}()
	manifest, err := install.Generate(opts, dir)
	if err != nil {
		return "", err
	}
	return manifest.Content, nil
}
