package rig

import (
	"encoding/json"
	"slices"
	"testing"
)

// TryFluxpack runs fluxpack, which may fail. Its PATH is empty of programs,
// because it must need none.
func (w Workspace) TryFluxpack(t testing.TB, args ...string) Result {
	t.Helper()
	w.env = slices.Concat([]string{"PATH=/nonexistent"}, w.env)
	return w.exec(t, w.rig.fluxpack, args)
}

// Fluxpack runs fluxpack, which must succeed, and returns the standard output.
func (w Workspace) Fluxpack(t testing.TB, args ...string) string {
	t.Helper()
	return w.TryFluxpack(t, args...).output(t)
}

// Push runs "fluxpack push", which must succeed, and returns its report.
func (w Workspace) Push(t testing.TB, args ...string) Report {
	t.Helper()
	return w.report(t, "push", args)
}

// Build runs "fluxpack build", which must succeed, and returns its report.
func (w Workspace) Build(t testing.TB, args ...string) Report {
	t.Helper()
	return w.report(t, "build", args)
}

// TryReport runs a fluxpack command, which may fail, and returns its report and exit code.
func (w Workspace) TryReport(t testing.TB, args ...string) (Report, int) {
	t.Helper()
	result := w.TryFluxpack(t, append(slices.Clip(args), "--output=json")...)
	var report Report
	if err := json.Unmarshal([]byte(result.Stdout), &report); err != nil {
		t.Fatalf("no report: %v\n%s", err, result)
	}
	return report, result.ExitCode
}

func (w Workspace) report(t testing.TB, command string, args []string) Report {
	t.Helper()
	out := w.Fluxpack(t, append([]string{command, "--output=json"}, args...)...)
	var report Report
	if err := json.Unmarshal([]byte(out), &report); err != nil {
		t.Fatalf("the report of fluxpack %s: %v\n%s", command, err, out)
	}
	return report
}

// Report is the JSON report. It is declared apart from the product's own type,
// so that a renamed field fails here as it would for a user.
type Report struct {
	Artifacts []Artifact `json:"artifacts"`
	Findings  []Finding  `json:"findings"`
}

// Finding is an error or a warning of a report.
type Finding struct {
	Severity string `json:"severity"`
	Rule     string `json:"rule"`
	File     string `json:"file"`
	Line     int    `json:"line"`
	Message  string `json:"message"`
	Remedy   string `json:"remedy"`
}

// Artifact is a report's entry for one artifact.
type Artifact struct {
	Name          string   `json:"name"`
	Status        string   `json:"status"`
	Digest        string   `json:"digest"`
	ContentDigest string   `json:"contentDigest"`
	Sources       []Source `json:"sources"`
	Paths         []Path   `json:"paths"`
	Effects       []Effect `json:"effects"`
}

// Effect is what a report foresees for one object.
type Effect struct {
	Effect string `json:"effect"`
	Object string `json:"object"`
	Reason string `json:"reason"`
}

// Path is a directory of an artifact, and the number of objects that it builds to.
type Path struct {
	Path    string `json:"path"`
	Objects int    `json:"objects"`
}

// Source is the revision of a source that went into an artifact.
type Source struct {
	Name     string `json:"name"`
	Revision string `json:"revision"`
}

// Only returns the report's artifact, of which there must be exactly one.
func (r Report) Only(t testing.TB) Artifact {
	t.Helper()
	if len(r.Artifacts) != 1 {
		t.Fatalf("the report should have one artifact, but has %+v", r.Artifacts)
	}
	return r.Artifacts[0]
}
