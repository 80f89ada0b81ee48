package ci

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/testutil/proptest"
)

func inCheckout(at report.Place) string {
	if at.Source != "" {
		return ""
	}
	return at.File
}

// commands returns the lines that the runner acts on.
func commands(log string) (found []string) {
	for _, line := range strings.FieldsFunc(strings.ReplaceAll(log, "\u200b", ""), func(r rune) bool { return r == '\r' || r == '\n' }) {
		if strings.HasPrefix(strings.TrimSpace(line), "::") || strings.Contains(line, "##[") {
			found = append(found, line)
		}
	}
	return found
}

func TestNoTextBecomesACommand(t *testing.T) {
	pieces := rapid.SliceOf(rapid.SampledFrom([]string{
		":", "::", "#", "##[", "[", "\n", "\r", " ", "\t", "\u00a0", "\u0085", "\u200b", "%0A", `\`, "x",
	}))
	proptest.Check(t, func(t *rapid.T) {
		text := strings.Join(pieces.Draw(t, "text"), "")
		if found := commands(Defuse(text)); found != nil {
			t.Fatalf("text: %q", found)
		}
		var back string
		data, _ := json.Marshal(text)
		if document := DefuseJSON(string(data)); commands(document) != nil || json.Unmarshal([]byte(document), &back) != nil || back != text {
			t.Fatalf("JSON: %s", document)
		}
		var log strings.Builder
		f := report.Warningf("r", report.Place{File: text}, "%s", text).Fix("%s", text)
		f.Artifact = text
		_ = Annotate(&log, Problems([]report.Finding{f}, inCheckout))
		if len(commands(log.String())) != 1 || strings.Count(log.String(), "\n") != 1 || strings.Contains(log.String(), "##[") {
			t.Fatalf("annotation: %q", log.String())
		}
	})
}

func TestManifestsAreFencedOnlyWhenNeeded(t *testing.T) {
	if plain := "a: b::c\n"; DefuseYAML(plain) != plain {
		t.Error("harmless YAML was changed")
	}
	lines := strings.Split(DefuseYAML("a: '##[error]x'\n"), "\n")
	token, ok := strings.CutPrefix(lines[0], "# ##[stop-commands]")
	if !ok || len(token) != 64 || lines[1] != "a: '##[error]x'" || lines[2] != "# ##["+token+"]" {
		t.Errorf("got %q", lines)
	}
}

func TestAnnotations(t *testing.T) {
	shared := report.Errorf("build", report.Place{File: "a,b:c%.yaml", Line: 3, Column: 2}, "100%% wrong").Fix("mend it").Finding
	rep := report.New()
	for i := range 12 {
		rep.Add("", report.Warningf("w", report.Place{Source: "base", File: "x.yaml", Line: i + 1}, "odd"))
	}
	rep.Add("api", shared)
	rep.Add("web", shared)
	var log strings.Builder
	_ = Annotate(&log, Problems(rep.Findings, inCheckout))
	lines := commands(log.String())
	if len(lines) != 11 || lines[0] != "::error file=a%2Cb%3Ac%25.yaml,line=3,col=2,title=fluxpack%3A build%2C in api and 1 more::100%25 "+
		"wrong%0Ahint: mend it" ||
		!strings.HasPrefix(lines[1], "::warning title=fluxpack%3A w::") || !strings.Contains(lines[1], "x.yaml:1") ||
		lines[10] != "::warning title=fluxpack::3 more warnings are in the log" {
		t.Error(log.String())
	}
}

func TestOutcome(t *testing.T) {
	a := func(name string, status report.Status, pins ...string) *report.Artifact {
		return &report.Artifact{Name: name, Digest: name, Status: status, Pins: pins}
	}
	type list = []*report.Artifact
	for i, c := range []struct {
		rep  report.Report
		want Outcome
	}{
		{report.Report{}, Outcome{}},
		{report.Report{Artifacts: list{a("a", report.Ready)}}, Outcome{Digest: "a"}},
		{report.Report{Artifacts: list{a("a", report.Pending)}}, Outcome{}},
		{report.Report{Artifacts: list{a("a", report.Built)}}, Outcome{}},
		{report.Report{Artifacts: list{a("a", report.Unchanged), a("b", report.Tagged)}},
			Outcome{Digest: "a", Changed: true, ContentChanged: true}},
		{report.Report{Artifacts: list{a("a", report.Pushed)}, DryRun: true}, Outcome{Changed: true, ContentChanged: true}},
		{report.Report{Artifacts: list{a("a", report.Pushed), a("top", report.Failed, "a")}}, Outcome{Changed: true, ContentChanged: true}},
		{report.Report{
			Artifacts: list{a("a", report.Unchanged), a("mid", report.Unchanged, "a"), a("top", report.Unchanged, "mid")},
		}, Outcome{Digest: "top"}},
		{report.Report{Artifacts: list{a("a", report.Tagged)}, DryRun: true, Diff: &report.Diff{}}, Outcome{Digest: "a"}},
	} {
		if got := OutcomeOf(&c.rep); got != c.want {
			t.Errorf("case %d: got %+v, want %+v", i, got, c.want)
		}
	}
}

func TestHugeReportsStayWithinLimits(t *testing.T) {
	rep := report.New()
	rep.Diff = &report.Diff{Changed: true}
	for i := range 3000 {
		name := fmt.Sprint(strings.Repeat("n", 200), i)
		rep.Artifacts = append(rep.Artifacts, report.NewArtifact(name))
		rep.Add(name, report.Warningf("w", report.Place{}, "%s", name))
		rep.History, rep.Removals = append(rep.History, report.Move{Artifact: name}), append(rep.Removals, report.Removal{Artifact: name})
		rep.Diff.Changes = append(rep.Diff.Changes, report.Change{Diff: "+" + name, Subjects: []report.Subject{{Path: name}}})
	}
	var short report.Report
	line, err := shortReport(rep, maxReportOutput)
	if err != nil || len(line) > maxReportOutput || json.Unmarshal([]byte(line), &short) != nil || !short.Truncated ||
		!short.Diff.Changed || len(short.Artifacts) == 0 {
		t.Errorf("%d bytes, %d artifacts, %v", len(line), len(short.Artifacts), err)
	}
	if rep.Truncated || len(rep.Diff.Changes) != 3000 {
		t.Error("the report itself was shortened")
	}
	var summary strings.Builder
	problems := Problems(rep.Findings, inCheckout)
	for range 12 {
		_ = WriteSummary(&summary, "fluxpack diff", rep, problems, &Printed{}, int64(summary.Len()))
	}
	if summary.Len() >= maxSummary || !strings.Contains(summary.String(), "more are in the log") {
		t.Errorf("the summary has %d bytes", summary.Len())
	}
}

func TestFingerprintsAreDistinctAndSurviveMovedLines(t *testing.T) {
	at := func(lines ...int) (issues []qualityIssue) {
		var findings []report.Finding
		for _, line := range lines {
			findings = append(findings, report.Warningf("w", report.Place{File: "a.yaml", Line: line}, "odd"))
		}
		var out strings.Builder
		_ = WriteCodeQuality(&out, Problems(findings, inCheckout), "fluxpack.yaml")
		if err := json.Unmarshal([]byte(out.String()), &issues); err != nil {
			t.Fatal(err)
		}
		return issues
	}
	before, after := at(1, 5), at(3, 8)
	if before[0].Fingerprint == before[1].Fingerprint || before[1].Fingerprint != after[1].Fingerprint || after[1].Location.Lines.Begin != 8 {
		t.Errorf("%+v\n%+v", before, after)
	}
}

func TestVisibleEscapesWhatDrivesOrReordersATerminal(t *testing.T) {
	if got, want := Visible("é\n\x1b[2J\u202elmay.txt"), `é\n\x1b[2J\u202elmay.txt`; got != want {
		t.Errorf("got %s, want %s", got, want)
	}
}
