package pipeline

import (
	"cmp"
	"errors"
	"maps"
	"path"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// preparedArtifact has all that composing needs: its sources, and the rendered files of its sync includes.
type preparedArtifact struct {
	*fetchedArtifact
	// sources has the version of each named source that its files come from.
	sources []compose.Pin
	// targets has the artifacts that it pins, in the order of pins. kept stands in for those that have failed, and is nil if none has.
	targets []*pinTarget
	kept    *keptPins
	// syncs has the files of each sync include, by the include's index.
	syncs map[int]compose.Rendered
	// pinnedRefs has the address of each target, as the artifact's annotations record it.
	pinnedRefs []string
}

// prepare renders the sync includes of an artifact. targets has every artifact that it pins, but for those that are left behind.
func (r *run) prepare(a *fetchedArtifact, targets map[string]*pinTarget) (*preparedArtifact, error) {
	if err := a.spec.CheckLayer(r.Stamp.MediaTypes); err != nil {
		return nil, err
	}
	next := &preparedArtifact{fetchedArtifact: a, syncs: map[int]compose.Rendered{}, kept: r.kept[a.spec.Name]}
	for _, name := range shippedSources(a.spec) {
		if name != "" {
			next.sources = append(next.sources, r.sources.versions[name])
		}
	}
	for _, name := range a.pins {
		if !r.isLeftBehind(name) {
			next.targets = append(next.targets, targets[name])
		}
	}
	for i, in := range a.spec.Include {
		if in.Sync != nil {
			files, refs := r.renderSyncInclude(next, in)
			next.syncs[i] = files
			next.pinnedRefs = append(next.pinnedRefs, refs...)
		}
	}
	return next, nil
}

// renderSyncInclude returns a file for each artifact that the include selects, and the addresses in those files.
func (r *run) renderSyncInclude(a *preparedArtifact, in config.Include) (compose.Rendered, []string) {
	spec := a.spec
	var files []tree.File
	var refs []string
	var errs []error
	taken, specs := render.Names{}, compose.Specs{}
	for _, target := range a.targets {
		if !pinsOf(spec.Name, in.Sync, target.spec.Name) {
			continue
		}
		ref := target.spec.Repository.WithDigest(target.digest)
		if in.Pin == config.PinTag {
			ref = target.spec.Repository.WithTag(target.spec.Tags[0])
		}
		version := cmp.Or(target.spec.Flux.Version, spec.Flux.Version)
		sync, data, err := r.syncObjects(target.composedArtifact, ref.Digest, version, taken)
		file := tree.File{Path: syncFile(in, target.spec.Name), Data: data}
		files = append(files, file)
		maps.Copy(specs, specsOf(file.Path, sync))
		refs = append(refs, ref.String())
		errs = append(errs, err)
	}
	for _, name := range a.pins {
		if a.kept == nil || !pinsOf(spec.Name, in.Sync, name) {
			continue
		}
		if kept, ok := a.kept.files[syncFile(in, name)]; ok {
			files, refs = append(files, kept.file), append(refs, kept.pin.String())
		}
	}
	return compose.Rendered{Files: files, Specs: specs, Err: errors.Join(errs...)}, refs
}

// specsOf returns what the config says of the objects that are rendered into a file.
func specsOf(file string, sync render.Sync) compose.Specs {
	specs := compose.Specs{{File: file, Kind: sync.Source.Kind, Name: sync.Source.Name}: sync.Source.Spec}
	for _, k := range sync.Kustomizations {
		specs[compose.RenderedObject{File: file, Kind: flux.KindKustomization, Name: k.Name}] = k.Spec
	}
	maps.DeleteFunc(specs, func(_ compose.RenderedObject, spec config.Spec) bool { return spec.IsEmpty() })
	return specs
}

// syncFile is where a sync include puts the objects of the named artifact. With the suffix, an artifact named
// "kustomization" does not yield a kustomization.yaml.
func syncFile(in config.Include, name string) string { return path.Join(in.ToPath, name+"-sync.yaml") }

// syncObjects renders the objects that make a cluster apply an artifact, at digest unless that is "".
func (r *run) syncObjects(a *composedArtifact, digest, version string, taken render.Names) (render.Sync, []byte, error) {
	if unlisted := a.consumed.Guesses(); len(unlisted) > 0 {
		return render.Sync{}, nil, report.Errorf(report.RuleConfig, a.spec.At,
			"artifact %s has kustomizations below its root, and does not say which ones clusters apply", a.spec.Name).
			Fix("list them, as in paths: [%s]", unlisted[0])
	}
	consumed := r.syncOf(a.spec, a.consumed)
	consumed.Digest = digest
	sync, err := consumed.Sync(version)
	if err != nil {
		return sync, nil, err
	}
	if err := taken.Claim(sync, a.spec.Name); err != nil {
		return sync, nil, report.Locate(err, a.spec.Of("name"))
	}
	data, err := sync.YAML()
	return sync, data, err
}

// syncOf describes how a cluster is to consume an artifact.
func (r *run) syncOf(spec config.Artifact, a *cluster.Artifact) render.Consumed {
	plainHTTP := r.plainHTTP(spec.ClusterRepository().Host)
	return render.Consumed{Artifact: spec, Paths: a.Content.Paths, Encrypted: a.ReadsCiphertext, PlainHTTP: plainHTTP}
}

// plainHTTP follows the config alone, and never a probe, so that rendering needs
// no registry. Loopback is plain unless the config gives it a certificate.
func (r *run) plainHTTP(host string) bool {
	settings := r.Config.Registries[host]
	return settings.PlainHTTP || transport.IsLoopback(host) && settings.CAFile == "" && settings.CertFile == ""
}
