// Package chart finds Helm charts as source-controller does, and keeps them and their renders.
//
// Its addresses come from manifests and indexes, which are not trusted as the config is: they reach no local file, and
// get a credential only on the server for which the config has it.
package chart

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"sync"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/source"
)

// Provider is the helm.Provider of one run. An error of Chart holds a *report.Error with a remedy and no place, also
// where it matches helm.ErrOutOfSight.
type Provider struct {
	configured map[string]config.Source
	remotes    source.Options
	program    string

	charts    memo.Map[question, *helm.Chart]
	loaded    memo.Map[string, *helm.Chart]
	archives  memo.Map[request, []byte]
	indexes   memo.Map[string, *index]
	snapshots memo.Map[string, *source.Snapshot]
	greeted   memo.Map[string, struct{}]
	renders   memo.Map[string, *renders]
	// slots holds a token for each render that is under way.
	slots chan struct{}

	mu     sync.Mutex
	opened []*source.Snapshot
	// dead has the error of each server that did not answer.
	dead map[string]error
}

var _ helm.Provider = (*Provider)(nil)

// New reads nothing until it is asked. A chart uses the credentials of a configured source on its server. program tells
// this build of fluxpack from every other; without it no render outlasts the run.
func New(configured map[string]config.Source, remotes source.Options, program string) *Provider {
	remotes.Lock = nil
	remotes.Retry.Attempts, remotes.Retry.Stall = cmp.Or(remotes.Retry.Attempts, attempts), cmp.Or(remotes.Retry.Stall, patience)
	return &Provider{
		configured: configured, remotes: remotes, program: program,
		slots: make(chan struct{}, runtime.GOMAXPROCS(0)), dead: map[string]error{},
	}
}

// Close releases what was fetched. Charts and renders stay valid. No other call may be under way.
func (p *Provider) Close() error {
	var errs []error
	for _, snapshot := range p.opened {
		errs = append(errs, snapshot.Close())
	}
	return errors.Join(errs...)
}

// question is a helm.Origin that can be compared.
type question struct {
	kind, source, chart string
	files               *tree.Tree
}

func questionOf(from helm.Origin) (question, error) {
	from.SourceRef = flux.Ref{}
	q := question{kind: from.Kind, chart: fmt.Sprintf("%#v", from.ChartSpec), files: from.Files}
	if from.Spec != nil {
		spec, err := yamldoc.JSON(from.Spec)
		if err != nil {
			return q, failf("the spec of the chart's %s is not valid", from.Kind).Fix("correct it")
		}
		q.source = string(spec)
	}
	return q, nil
}

// Chart implements helm.Provider.
func (p *Provider) Chart(ctx context.Context, from helm.Origin) (*helm.Chart, error) {
	q, err := questionOf(from)
	if err != nil {
		return nil, err
	}
	return p.charts.Get(q, func() (*helm.Chart, error) {
		switch {
		case from.Chart == "" && from.Files != nil:
			return p.ownArtifact(from)
		case from.Files != nil:
			return p.inFiles(ctx, from, from.Files, ".", unknownRevision)
		case from.Kind == flux.KindOCIRepository:
			return p.inOCIRepository(ctx, from)
		case from.Kind == flux.KindHelmRepository:
			return p.inHelmRepository(ctx, from)
		case from.Kind == flux.KindGitRepository, from.Kind == flux.KindBucket:
			return p.inSource(ctx, from)
		}
		return nil, unseenf("publish the chart in an artifact of this config, or in a registry",
			"only the cluster has the files of the %s", from.Kind)
	})
}
