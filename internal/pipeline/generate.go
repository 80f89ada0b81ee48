package pipeline

import (
	"cmp"
	"errors"
	"path"

	"github.com/fluxpack/fluxpack/internal/check"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// generator renders the sync and bootstrap includes of j.
func (r *run) generator(j *job) compose.Generator {
	return func(in config.Include, laid *tree.Tree) ([]tree.File, []report.Finding, error) {
		if in.Bootstrap != nil {
			return r.bootstrapFiles(j, in, laid)
		}
		files, err := r.syncFiles(j, in)
		return files, nil, err
	}
}

// syncFiles returns one file per pinned artifact.
func (r *run) syncFiles(j *job, in config.Include) ([]tree.File, error) {
	var files []tree.File
	var errs []error
	taken, seen := render.Names{}, map[*job]bool{}
	for _, pinned := range j.pins {
		if seen[pinned] || !pinsOf(j.spec.Name, in.Sync, pinned.spec.Name) {
			continue
		}
		seen[pinned] = true
		ref := pinned.spec.Repository.WithDigest(pinned.entry.Digest)
		if in.Pin == config.PinTag {
			ref = pinned.spec.Repository.WithTag(pinned.spec.Tags[0])
		}
		j.pinned = append(j.pinned, ref.String())
		data, err := r.syncObjects(pinned, ref.Digest, cmp.Or(pinned.spec.Flux.Version, j.spec.Flux.Version), taken)
		// The suffix keeps an artifact named "kustomization" from becoming one.
		files = append(files, tree.File{Path: path.Join(in.ToPath, pinned.spec.Name+"-sync.yaml"), Data: data})
		errs = append(errs, err)
	}
	return files, errors.Join(errs...)
}

// syncObjects renders the objects that make a cluster apply a composed job.
func (r *run) syncObjects(j *job, digest, version string, taken render.Names) ([]byte, error) {
	survey := check.NewSurvey(j.spec, j.composed.Files, r.Remotes.Limits)
	if dirs := survey.Guesses(); j.composed.Guessed && len(dirs) > 0 {
		return nil, report.Errorf(report.RuleConfig, j.spec.At, "artifact %s has kustomizations below its root, and does not say which ones clusters apply", j.spec.Name).
			Fix("list them, as in paths: [%s]", dirs[0])
	}
	sync, err := r.consumed(j.spec, j.composed.Paths, survey, digest).Sync(version)
	if err == nil {
		err = report.Locate(taken.Claim(sync, j.spec.Name), j.spec.Of("name"))
	}
	if err != nil {
		return nil, err
	}
	return sync.YAML()
}

func (r *run) consumed(spec config.Artifact, paths []compose.Path, survey check.Survey, digest string) render.Consumed {
	return render.Consumed{
		Artifact: spec, Paths: paths, Encrypted: survey.Encrypted, Digest: digest,
		PlainHTTP: r.plainHTTP(spec.ClusterRepository().Host),
	}
}

func (r *run) bootstrapFiles(j *job, in config.Include, laid *tree.Tree) ([]tree.File, []report.Finding, error) {
	own := compose.Path{Dir: in.ToPath}
	for i, declared := range j.spec.Paths {
		if p, err := pattern.Parse(declared.Path); err == nil && own.Declared == nil {
			if captures, ok := p.Match(in.ToPath, true); ok {
				own.Declared, own.Captures = &j.spec.Paths[i], captures
			}
		}
	}
	sync, err := r.consumed(j.spec, []compose.Path{own}, check.NewSurvey(j.spec, laid, r.Remotes.Limits), "").Sync(j.spec.Flux.Version)
	if err != nil {
		return nil, nil, err
	}
	data, err := sync.YAML()
	if err != nil {
		return nil, nil, err
	}
	b := render.Bootstrap{Dir: path.Join(in.ToPath, in.Bootstrap.Namespace), Components: j.components, Sync: data, Patches: in.Bootstrap.PatchNodes()}
	files, warnings, err := b.Files(laid)
	if err == nil {
		laid, err = laid.With(files...)
	}
	if err != nil {
		return nil, nil, err
	}
	for _, pinned := range j.pins {
		if !pinned.spec.Flux.Has("namespace") && pinned.spec.Flux.Namespace != in.Bootstrap.Namespace {
			warnings = append(warnings, report.Warningf(report.RulePinned, pinned.spec.Of("flux"), "the sync objects go to namespace %s, which the bootstrap in %s does not create",
				pinned.spec.Flux.Namespace, in.Bootstrap.Namespace).Fix("set flux.namespace on the pinned artifact"))
		}
	}
	return files, warnings, render.CheckBootstrap(laid, b.Dir, j.spec.Flux.Version, r.Remotes.Limits)
}

// plainHTTP follows the config alone, and never a probe, so that rendering needs
// no registry. Loopback is plain unless the config gives it a certificate.
func (r *run) plainHTTP(host string) bool {
	settings := r.Config.Registries[host]
	return settings.PlainHTTP || transport.IsLoopback(host) && settings.CAFile == "" && settings.CertFile == ""
}
