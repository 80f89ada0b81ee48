package pipeline

import (
	"cmp"
	"context"
	"errors"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Manifests is the result of a render command. Its paths say where the texts belong in a repository.
type Manifests struct {
	Path, Content                   string
	KustomizePath, KustomizeContent string
	// PatchPaths maps a name to a file that the kustomization lists and the user writes.
	PatchPaths map[string]string
	// UserData is a bootstrap as a cloud-config. If it was asked for and cannot be made, UserDataError says why.
	UserData, UserDataError string
	// Findings may hold errors, and then the other fields are not to be used.
	Findings []report.Finding
}

// SyncOptions describe a source and its Kustomization.
type SyncOptions struct {
	// Remote is the source of a request that has no config file. Otherwise only its Version and its tag are read.
	Remote     render.Remote
	TargetPath string
	PatchFiles []string
	// Preview, unless it is the zero one, makes a copy of the config's objects that can stand beside them.
	Preview render.Preview
}

// InstallManifests renders Flux itself, for the cluster's directory targetPath.
func InstallManifests(ctx context.Context, req Request, b config.Bootstrap, targetPath string) (Manifests, error) {
	dir := path.Join(".", filepath.ToSlash(targetPath))
	if tree.Escapes(dir) {
		return Manifests{}, report.Usagef("--target-path %s leads out of the repository or artifact", targetPath).
			Fix("give a path from its root")
	}
	flux := installFlux(ctx, req, b)
	file := path.Join(dir, b.Namespace, render.ComponentsFile)
	return Manifests{Path: file, Content: string(flux.components), Findings: req.Remotes.Cache.Warnings()}, flux.err
}

// installFlux renders Flux for a request that has no config, and so no lock.
func installFlux(ctx context.Context, req Request, b config.Bootstrap) installation {
	defer req.Progress.Stage("fetching", 1, "Flux release")()
	return (&run{Request: req.withParser()}).renderFlux(ctx, b)
}

// SyncManifests renders the sync objects of the selected artifacts, or of opts.Remote.
// The kustomization lists a patch file for each of patchNames.
func SyncManifests(ctx context.Context, req Request, opts SyncOptions, patchNames []string) (m Manifests, err error) {
	req = req.withParser()
	remote := opts.Remote
	if remote.Path, err = render.CleanPath(opts.TargetPath); err != nil {
		return m, err
	}
	patches, err := readPatchFiles(ctx, opts.PatchFiles, req.Parser)
	if err != nil {
		return m, err
	}
	var content []byte
	var rep *report.Report
	switch {
	case req.Config.File == "":
		content, m.Findings, err = renderRemote(remote)
	case opts.Preview != render.Preview{}:
		content, rep = renderPreview(ctx, req, opts, patches)
		m.Findings, patches = rep.Findings, nil // A preview is judged with its patches, so it has had them.
	default:
		content, rep = RenderSync(ctx, req, remote.Version, remote.Ref.Tag)
		m.Findings = rep.Findings
	}
	if err != nil || report.HasErrors(m.Findings) {
		return m, err
	}
	dir := path.Join(remote.Path, render.NamespaceOf(content, req.Parser))
	if content, err = patched(ctx, content, patches, remote.Version, req.Parser); err != nil {
		return m, err
	}
	m.Path, m.Content = path.Join(dir, render.SyncFile), string(content)

	// The patches of PatchFiles are not listed, since the content has had them already.
	var entries []*yaml.Node
	m.PatchPaths = map[string]string{}
	for _, name := range patchNames {
		file := "patch-" + name + ".yaml"
		if name == "" || path.Base(file) != file || m.PatchPaths[name] != "" {
			return m, report.Usagef("--patch-name %q is empty, repeated or has a slash", name).Fix("give each patch a name of its own")
		}
		m.PatchPaths[name], entries = path.Join(dir, file), append(entries, render.PatchFile(file))
	}
	return m.withKustomization(dir, entries)
}

func patched(ctx context.Context, content []byte, patches []render.Patch, version string, parser *yamldoc.Parser) ([]byte, error) {
	if len(patches) == 0 {
		return content, nil
	}
	objects, err := memo.Abandonable(ctx, func() (render.Objects, error) { return render.Patched(content, patches, version, parser) })
	if err != nil {
		return nil, err
	}
	return objects.YAML()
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

func readPatchFiles(ctx context.Context, names []string, parser *yamldoc.Parser) ([]render.Patch, error) {
	var all []render.Patch
	var errs []error
	for _, name := range names {
		data, err := memo.Abandonable(ctx, func() ([]byte, error) { return parser.Limits().ReadFile(name) })
		if ctx.Err() != nil {
			return nil, ctx.Err()
		} else if err != nil {
			errs = append(errs, report.Usagef("cannot read --patch: %w", err))
			continue
		}
		patches, err := render.ParsePatches(name, data, parser)
		all, errs = append(all, patches...), append(errs, err)
	}
	return all, errors.Join(errs...)
}

// SecretOptions name the variables and files that hold a Secret's values. No flag
// takes a value itself: other users and CI logs can see a command line.
type SecretOptions struct {
	Secret                                 render.Secret
	PasswordEnv, BearerTokenEnv            string
	CAFile, PrivateKeyFile, KnownHostsFile string
	// Recipients are the age keys to encrypt to. With none, the Secret is plain.
	Recipients []string
}

// SecretManifests renders a Secret with kind, which is render.Secret.Git or render.Secret.OCI.
func SecretManifests(opts SecretOptions, kind func(render.Secret) ([]byte, error), env ci.Env) (Manifests, error) {
	s, err := opts.read(env)
	if err != nil {
		return Manifests{}, err
	}
	content, err := kind(s)
	if err == nil && len(opts.Recipients) > 0 {
		content, err = sops.Encrypt(content, opts.Recipients)
	}
	m := Manifests{Path: s.Namespace + "/" + s.Name + ".yaml", Content: string(content)}
	if env.IsJobToken(s.Password) || env.IsJobToken(s.BearerToken) {
		m.Findings = append(m.Findings, report.Warningf(report.RuleJobToken, report.Place{},
			"the Secret holds a CI job's token, which stops working when the job ends").
			Fix("give the cluster a credential of its own, such as a read-only deploy token"))
	}
	return m, err
}

var variableNameRE = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// read fetches the values. Its errors leave out a name that may be the secret itself, typed there by mistake.
func (o SecretOptions) read(env ci.Env) (render.Secret, error) {
	var errs []error
	variable := func(flag, name string) string {
		// A secret stored from a file often keeps the file's last line break.
		value := strings.TrimRight(env.Get(name), "\r\n")
		switch {
		case name == "":
		case value == "" && variableNameRE.MatchString(name):
			errs = append(errs, report.Usagef("%s: the variable %s is unset or empty", flag, name).Fix("export it"))
		case value == "":
			errs = append(errs, report.Usagef("%s names no variable that is set", flag).Fix("give the variable's name, and not its value"))
		case strings.ContainsAny(value, "\r\n"):
			errs = append(errs, report.Usagef("%s: the variable %s holds a line break", flag, name).Fix("remove it"))
		}
		return value
	}
	file := func(flag, name string) []byte {
		if name == "" {
			return nil
		}
		data, err := textfile.Read(os.ReadFile(name))
		if err != nil {
			errs = append(errs, report.Usagef("cannot read %s: %w", flag, cmp.Or(errors.Unwrap(err), err)).Fix("give the path of a file"))
		}
		return data
	}
	s := o.Secret
	s.Password, s.BearerToken = variable("--password-env", o.PasswordEnv), variable("--bearer-token-env", o.BearerTokenEnv)
	s.CA, s.PrivateKey = file("--ca-file", o.CAFile), file("--private-key-file", o.PrivateKeyFile)
	s.KnownHosts = file("--known-hosts-file", o.KnownHostsFile)
	return s, errors.Join(errs...)
}
