// Package provenance finds out where, and from which commit, a directory was
// checked out. It reads Git's files and CI variables, and never runs git.
package provenance

import (
	"cmp"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/gitdir"
)

// maxEpoch is the last second that RFC 3339 can write.
const maxEpoch = 253402300799

// Info describes the commit that is being built. What is unknown is zero.
type Info struct {
	// Source is the repository as https://host/path, however it was cloned.
	Source string
	// Revision is <ref>@sha1:<commit>, or sha1:<commit> when no ref is known.
	Revision string
	// Created is SOURCE_DATE_EPOCH, else the committer's time, in UTC.
	Created time.Time
	// Root is the top of the work tree with links resolved, or "" outside a checkout.
	Root string
}

// commit is what a checkout or a CI system knows. Any field may be zero.
type commit struct {
	source string
	ref    string
	id     string
	time   time.Time
}

// Detect describes the checkout that holds dir. The variables of GitHub Actions
// and GitLab CI fill the gaps when they are about the same commit, and stand in
// for a checkout that is absent or cannot be read.
//
// A checkout that cannot be read gives at most a warning. The error is for an
// invalid SOURCE_DATE_EPOCH.
func Detect(dir string, getenv func(string) string) (Info, []report.Finding, error) {
	epoch, err := sourceDateEpoch(getenv)
	if err != nil {
		return Info{}, nil, err
	}
	repo, problem := findCheckout(dir)
	var c commit
	if problem == nil && repo.Root != "" {
		c, problem = head(repo)
	}
	isUnborn := repo.Root != "" && problem == nil && c.id == ""
	for _, job := range ciCommits(getenv) {
		if !isUnborn && c.mayBe(job) {
			c = c.filledFrom(job)
			break
		}
	}

	info := Info{Source: c.source, Revision: c.revision(), Created: epoch, Root: repo.Root}
	if info.Created.IsZero() && c.id != "" && repo.Common != "" {
		var timeErr error
		info.Created, timeErr = commitTime(repo, c.id)
		problem = cmp.Or(problem, timeErr)
	}
	if info.Created.IsZero() {
		info.Created = c.time
	}
	return info, warnings(info, problem), nil
}

// mayBe reports whether a CI job is about c. A job can check out other commits
// and other repositories than the one that started it.
func (c commit) mayBe(job commit) bool {
	if c.id != "" {
		return c.id == job.id
	}
	return c.source == "" || job.source == "" || strings.EqualFold(c.source, job.source)
}

func (c commit) filledFrom(job commit) commit {
	return commit{source: cmp.Or(c.source, job.source), ref: cmp.Or(c.ref, job.ref), id: job.id, time: job.time}
}

func (c commit) revision() string {
	if c.id == "" {
		return ""
	}
	id := "sha1:" + c.id
	if len(c.id) == sha256Digits {
		id = "sha256:" + c.id
	}
	if c.ref == "" {
		return id
	}
	return c.ref + "@" + id
}

// shortRef names branches and tags as Flux does. Other refs keep their full name.
func shortRef(ref string) string {
	if branch, ok := strings.CutPrefix(ref, "refs/heads/"); ok {
		return branch
	}
	return strings.TrimPrefix(ref, "refs/tags/")
}

// warnings reports a problem with the checkout if it left something unknown.
func warnings(info Info, problem error) []report.Finding {
	var unknown, remedies []string
	if info.Source == "" && errors.Is(problem, gitdir.ErrConfig) {
		unknown = append(unknown, "source")
		remedies = append(remedies, "the annotation org.opencontainers.image.source")
	}
	if info.Revision == "" {
		unknown = append(unknown, "revision")
		remedies = append(remedies, "the annotation org.opencontainers.image.revision")
	}
	if info.Created.IsZero() {
		unknown = append(unknown, "commit time")
		remedies = append(remedies, "SOURCE_DATE_EPOCH")
	}
	if problem == nil || len(unknown) == 0 {
		return nil
	}
	missing := strings.Join(unknown, " or ")
	warning := report.Warningf(report.RuleProvenance, report.Place{}, "the checkout in %s gives no %s: %v", info.Root, missing, problem)
	return []report.Finding{warning.Fix("set %s", strings.Join(remedies, " and "))}
}

func sourceDateEpoch(getenv func(string) string) (time.Time, error) {
	value := strings.TrimSpace(getenv("SOURCE_DATE_EPOCH"))
	if value == "" {
		return time.Time{}, nil
	}
	seconds, err := strconv.ParseUint(value, 10, 64)
	if err != nil || seconds > maxEpoch {
		return time.Time{}, report.Errorf(report.RuleProvenance, report.Place{},
			"SOURCE_DATE_EPOCH is %q, which is not a time in whole seconds since 1970", value).
			Fix("set it to the output of `git log -1 --format=%%ct`, or unset it")
	}
	return time.Unix(int64(seconds), 0).UTC(), nil
}
