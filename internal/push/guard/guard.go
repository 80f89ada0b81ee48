// Package guard refuses to move a tag when that looks like an accident: back to an older commit, over a released
// version, or to content for which Flux would delete what is costly to lose. It does no I/O.
package guard

import (
	"fmt"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diff/effect"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Leave is what a run is allowed by its flags.
type Leave struct {
	AllowOlder, AllowDelete, AllowOverwrite bool
}

// Policy is what the guards hold a plan to.
type Policy struct {
	Leave
	// Config is that of the artifact. It has no includes for one that is known by its address alone.
	Config config.Artifact
	// OlderRemedy is FromRun or FromManifest.
	OlderRemedy string
	// GoesBack, unless nil, looks up whether a source moves to an earlier commit.
	GoesBack func(SourceMove) (bool, error)
	// IsPinned says that another artifact of the run holds this one's Kustomizations, and is judged too.
	IsPinned bool
	// Named has the objects that the verdict on a pinned artifact has named already. It is only read, and may be nil.
	Named map[kube.ID]bool
	// Adjust, unless nil, applies the settings of the checks to the findings.
	Adjust func([]report.Finding) []report.Finding
}

// Verdict is what the guards found. An error among its findings refuses the plan.
type Verdict struct {
	Findings  []report.Finding
	Deleted   []report.Deleted
	Forecasts []*effect.Forecast
	// Named has the objects that the findings name one by one.
	Named []kube.ID
}

// Judge gathers the verdict on one plan.
type Judge struct {
	Policy
	verdict Verdict
	// deleted has the entries of the verdict's Deleted.
	deleted map[report.Deleted]bool
}

// NewJudge returns one that has found nothing.
func NewJudge(policy Policy) *Judge {
	return &Judge{Policy: policy, deleted: map[report.Deleted]bool{}}
}

// Verdict returns all that was found.
func (j *Judge) Verdict() Verdict {
	v := j.verdict
	if j.Adjust != nil {
		v.Findings = j.Adjust(slices.Clone(v.Findings))
	}
	v.Findings = report.Tidy(v.Findings)
	return v
}

func (j *Judge) add(findings ...report.Finding) {
	j.verdict.Findings = append(j.verdict.Findings, findings...)
}

// Fail records an error, which may be nil, that kept the guards from judging.
func (j *Judge) Fail(err error) { j.add(report.Findings(err)...) }

// Warn records a warning about what the guards could not take into account.
func (j *Judge) Warn(warning report.Finding) { j.add(warning) }

// Unreadable judges the replacement of a version that cannot be read. It must be possible to replace a broken one, so
// that is only a warning. One that is too large to read may be sound and in use, so replacing it takes leave.
func (j *Judge) Unreadable(subject string, err error) {
	if report.IsLimit(err) && !j.AllowDelete {
		j.Fail(fmt.Errorf("cannot tell what %s loses, so replacing it takes --allow-delete: %w", subject, err))
		return
	}
	j.add(report.Warningf(report.RuleDelete, report.Place{}, "cannot tell what %s loses: %v", subject, err))
}

// Change is the version that clusters hold, and the one that replaces it. A nil set is nothing.
type Change struct {
	Before, After *cluster.Set
	// Counted, unless nil, has the paths of Before as they are counted, where those are not Before's own.
	Counted *cluster.Artifact
	// Warnings are about reading the versions.
	Warnings []report.Finding
}

// Change judges what Flux would do to each cluster. subject names the version that is replaced.
func (j *Judge) Change(subject string, c Change) {
	j.add(c.Warnings...)
	forecasts := effect.Of(c.Before, c.After)
	// The first change is that of the watched tag, unless that stays. Another tag's matters where its effects differ.
	isListed := func(f *effect.Forecast) bool {
		return slices.ContainsFunc(j.verdict.Forecasts, func(listed *effect.Forecast) bool {
			return slices.Equal(effect.Report([]*effect.Forecast{listed}), effect.Report([]*effect.Forecast{f}))
		})
	}
	j.verdict.Forecasts = append(j.verdict.Forecasts, slices.DeleteFunc(slices.Clone(forecasts), isListed)...)
	if len(forecasts) == 0 || c.After == nil {
		return
	}
	j.countPaths(subject, c, forecasts)
	j.judgeRoot(subject, c)
	// Clusters that share their apps meet the same findings. Each is reported once, with all its clusters.
	earlier := j.verdict.Findings
	clusters := map[report.Finding][]string{}
	for _, f := range forecasts {
		j.verdict.Findings = nil
		in := clusterJudge{Judge: j, Forecast: f, subject: subject, named: map[*effect.Effect]bool{}}
		in.countKustomizations()
		in.countObjects()
		in.judgeEffects()
		for _, finding := range j.verdict.Findings {
			clusters[finding] = append(clusters[finding], f.Cluster)
		}
	}
	j.verdict.Findings = earlier
	for finding, names := range clusters {
		if names[0] != "" {
			finding.Message = strings.Replace(finding.Message, subject, strings.Join(slices.Compact(names), " and ")+" of "+subject, 1)
		}
		j.add(finding)
	}
}

// clusterJudge is the state of the guards on one cluster.
type clusterJudge struct {
	*Judge
	*effect.Forecast
	subject string
	// named has the effects that a finding has named, so that no other does.
	named map[*effect.Effect]bool
}
