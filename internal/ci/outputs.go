package ci

import (
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"

	"github.com/fluxpack/fluxpack/internal/report"
)

// Outcome is what later steps and jobs learn of a run.
type Outcome struct {
	// Digest and URL are empty unless they are known to be published.
	Digest, URL string
	// Changed says that a diff found a difference, that something was pushed,
	// tagged, resumed or cleaned (in a dry run, would be), or that the lock moved.
	Changed bool
	// ContentChanged is Changed, except where content that the run's tags held already only gained a tag or a signature.
	ContentChanged bool
}

// OutcomeOf sums up a report. Of several artifacts it takes the one that pins
// the others, else the first.
func OutcomeOf(rep *report.Report) Outcome {
	var o Outcome
	if a := leading(rep.Artifacts); a != nil && isPublished(a, rep.DryRun) {
		o.Digest, o.URL = a.Digest, a.URL
	}
	switch {
	case rep.Diff != nil:
		o.Changed, o.ContentChanged = rep.Diff.Changed, rep.Diff.Changed
	case !rep.DryRun || !rep.Failed():
		o.Changed = slices.ContainsFunc(rep.Pins, func(p report.Pin) bool { return p.Status != report.PinUnchanged })
		o.ContentChanged = o.Changed
		for _, a := range rep.Artifacts {
			switch a.Status {
			case report.Pushed, report.Tagged:
				o.Changed, o.ContentChanged = true, o.ContentChanged || !a.KeepsContent
			case report.Resumed, report.Cleaned:
				o.Changed = true
			}
		}
	}
	return o
}

func leading(artifacts []*report.Artifact) *report.Artifact {
	pinned := map[string]bool{}
	for _, a := range artifacts {
		for _, name := range a.Pins {
			pinned[name] = true
		}
	}
	for _, a := range artifacts {
		if len(a.Pins) > 0 && !pinned[a.Name] {
			return a
		}
	}
	if len(artifacts) == 0 {
		return nil
	}
	return artifacts[0]
}

func isPublished(a *report.Artifact, dryRun bool) bool {
	switch a.Status {
	case report.Pushed:
		return !dryRun
	case report.Tagged, report.Unchanged, report.Pulled, report.Verified, report.Resumed, report.Ready:
		return true
	}
	return false
}

// maxReportOutput lets a later step take the output as an environment variable,
// which Linux limits to 128 KiB.
const maxReportOutput = 100_000

// WriteOutputs writes the lines for GITHUB_OUTPUT. reportFile is where the whole report is.
func WriteOutputs(w io.Writer, rep *report.Report, reportFile string) error {
	document, err := shortReport(rep, maxReportOutput)
	if err != nil {
		return err
	}
	o := OutcomeOf(rep)
	_, err = fmt.Fprintf(w, "digest=%s\nurl=%s\nchanged=%t\ncontent-changed=%t\nreport-file=%s\nreport=%s\n",
		oneLine(o.Digest, 1000), oneLine(o.URL, 4000), o.Changed, o.ContentChanged, oneLine(reportFile, 4000), document)
	return err
}

// WriteDotenv writes a GitLab dotenv report, which has no quoting and must stay under 5 KB.
func WriteDotenv(w io.Writer, rep *report.Report) error {
	o := OutcomeOf(rep)
	_, err := fmt.Fprintf(w, "FLUXPACK_DIGEST=%s\nFLUXPACK_URL=%s\nFLUXPACK_CHANGED=%t\nFLUXPACK_CONTENT_CHANGED=%t\n",
		oneLine(o.Digest, 200), oneLine(o.URL, 4000), o.Changed, o.ContentChanged)
	return err
}

// oneLine returns "" for a value that a name=value line cannot carry.
func oneLine(value string, limit int) string {
	if len(value) > limit || strings.ContainsFunc(value, unicode.IsControl) {
		return ""
	}
	return value
}

func writeJSON(w io.Writer, document any) error {
	data, err := json.MarshalIndent(document, "", "  ")
	if err == nil {
		_, err = io.WriteString(w, DefuseJSON(string(data))+"\n")
	}
	return err
}

// shortReport returns the report on one line of at most limit bytes. To fit, it
// gives up details first and artifacts last, and sets Truncated.
func shortReport(rep *report.Report, limit int) (string, error) {
	for short := *rep; ; {
		data, err := json.Marshal(short)
		line := DefuseJSON(string(data))
		if err != nil || len(line) <= limit {
			return line, err
		}
		switch {
		case !short.Truncated:
			short = withoutDetails(short)
		case len(short.History)+len(short.Removals) > 0:
			short.History, short.Removals = short.History[:len(short.History)/2], short.Removals[:len(short.Removals)/2]
		case len(short.Findings) > 1:
			short.Findings = short.Findings[:len(short.Findings)/2]
		case short.Diff != nil && len(short.Diff.Artifacts) > 0:
			short.Diff.Artifacts = short.Diff.Artifacts[:0]
		case len(short.Artifacts)+len(short.Pins) > 0:
			short.Artifacts, short.Pins = short.Artifacts[:len(short.Artifacts)*3/4], short.Pins[:len(short.Pins)*3/4]
		default:
			return `{"truncated":true,"artifacts":[],"findings":[]}`, nil
		}
	}
}

func withoutDetails(rep report.Report) report.Report {
	rep.Truncated, rep.Objects = true, nil
	if rep.Diff != nil {
		rep.Diff = &report.Diff{Changed: rep.Diff.Changed, Artifacts: rep.Diff.Artifacts, Changes: []report.Change{}}
	}
	rep.Artifacts, rep.Findings = slices.Clone(rep.Artifacts), slices.Clone(rep.Findings)
	for i, a := range rep.Artifacts {
		bare := *a
		bare.Paths, bare.Sources, bare.Ignored, bare.Deleted, bare.Pins = []report.Path{}, []report.Source{}, nil, nil, nil
		bare.Pinned, bare.Commit, bare.Rollout = nil, nil, nil
		rep.Artifacts[i] = &bare
	}
	for i := range rep.Findings {
		rep.Findings[i].Message = clip(rep.Findings[i].Message, maxMessage)
	}
	return rep
}
