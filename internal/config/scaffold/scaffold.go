// Package scaffold proposes a first config for a directory of manifests.
//
// Where there are Flux clusters, each becomes an artifact and nothing else does. Otherwise shared bases claim their
// files first, then overlays, then directories of loose manifests. The package does no I/O except through a tree.Reader.
package scaffold

import (
	"cmp"
	"context"
	"fmt"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Options are what the files cannot tell.
type Options struct {
	// Project names an artifact that is made from the root itself.
	Project string
	// URL is the prefix of each artifact's address. Unless it is given, a cluster keeps an address that it reads already.
	URL string
	// Config is the path of the config from the root. It never ships.
	Config string
	Limits limit.Limits
}

// Layout is a way to arrange manifests.
type Layout string

// The layouts that are recognised.
const (
	Cluster Layout = "Flux cluster"
	Overlay Layout = "kustomization"
	Apps    Layout = "one-file apps"
	Plain   Layout = "plain manifests"
	Shared  Layout = "manifests with a shared base"
	Root    Layout = "Kustomizations for the apps"
)

// Found is a directory that became an artifact.
type Found struct {
	Name   string `json:"name"`
	Layout Layout `json:"layout"`
	Dir    string `json:"dir"`
}

// Omission is a path that the config does not publish or follow.
type Omission struct {
	Path   string `json:"path"`
	Reason string `json:"reason"`
}

// Proposal is a config, and the account of how it came about.
type Proposal struct {
	Config    string     `json:"config"`
	Artifacts []Found    `json:"artifacts"`
	LeftOut   []Omission `json:"leftOut"`
	Variables []Variable `json:"variables,omitempty"`
	// FluxVersion is a release that was told from the APIs in use, and is for the user to confirm.
	FluxVersion string `json:"fluxVersion,omitempty"`
}

// Propose returns a config that belongs at the root of files. It is an error if
// nothing there is recognised.
func Propose(ctx context.Context, files tree.Reader, opts Options) (*Proposal, error) {
	s, err := newSurvey(files, opts.Config, opts.Limits)
	if err != nil {
		return nil, err
	}
	url := strings.TrimRight(cmp.Or(opts.URL, config.DefaultURLPrefix), "/")
	p := &planner{survey: s, project: opts.Project, url: url, names: map[string]bool{}, claimed: map[string]bool{}}
	if err := p.planClustersBelow(ctx, files); err != nil {
		return nil, err
	}
	if len(p.found) == 0 {
		if err := p.planClusters(ctx); err != nil {
			return nil, err
		}
	}
	hasClusters := len(p.found) > 0
	if !hasClusters {
		p.planSharedBases()
		p.planOverlays()
		p.planLoose()
		p.planRoots()
	}
	leftOut := p.omissions(hasClusters)
	if len(p.found) == 0 {
		var detail string
		if len(leftOut) > 0 {
			detail = fmt.Sprintf("; left out %s (%s)", leftOut[0].Path, leftOut[0].Reason)
		}
		return nil, report.Errorf(report.RuleInit, report.Place{},
			"found no Flux cluster directory, kustomization or YAML file of Kubernetes objects%s", detail).
			Fix("name the directory that holds the manifests, and see that no .sourceignore hides them")
	}
	text, err := render(p.entries, url, p.sourceDir)
	if err != nil {
		return nil, err
	}
	return &Proposal{Config: text, Artifacts: p.found, LeftOut: leftOut, Variables: p.variables, FluxVersion: p.release}, nil
}

// planner divides the surveyed files among artifacts.
type planner struct {
	*survey
	project, url string
	names        map[string]bool
	// claimed has the files that an artifact ships, or a note accounts for.
	claimed map[string]bool
	entries []entry
	found   []Found
	// notes are the omissions that concern claimed files, such as an overlay that does not build.
	notes     []Omission
	variables []Variable
	release   string
	// sourceDir is "" unless the entries read belowSource.
	sourceDir string
}

// add names e after dir, and appends it to the config.
func (p *planner) add(layout Layout, dir string, e entry) {
	e.layout, e.name = layout, p.uniqueName(dir)
	p.entries = append(p.entries, e)
	p.found = append(p.found, Found{e.name, layout, dir})
}

func (p *planner) claim(names []string) {
	for _, name := range names {
		p.claimed[name] = true
	}
}
