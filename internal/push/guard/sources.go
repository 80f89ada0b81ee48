package guard

import (
	"maps"
	"slices"
	"strings"

	"github.com/fluxcd/pkg/oci"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// SourceMove is a Git source that two versions of an artifact took at different commits.
type SourceMove struct {
	// URL is "" for a repository on this host.
	Name, URL string
	// Held and Next are the hashes of the commits.
	Held, Next string
}

// olderSources refuses a tag's move to an earlier commit of a source, where the config's commit does not tell the
// versions apart. A commit that cannot be looked up is only a warning, since a force-push loses it for good.
func (j *Judge) olderSources(tag ociref.Ref, held, next map[string]string) {
	if j.GoesBack == nil {
		return
	}
	for _, m := range movedSources(held, next) {
		switch back, err := j.GoesBack(m); {
		case err != nil:
			j.add(report.Warningf(report.RuleOlder, report.Place{}, "cannot tell whether %s holds a later commit of source %s than %.12s: %s",
				tag.URL(), m.Name, m.Next, report.Findings(err)[0].Message))
		case back:
			j.Fail(report.Errorf(report.RuleOlder, report.Place{}, "%s holds commit %.12s of source %s, which is later than %.12s",
				tag.URL(), m.Held, m.Name, m.Next).Fix("%s", j.OlderRemedy))
		}
	}
}

// movedSources returns none unless both annotations name one commit of the config. A new commit may pin what it likes.
func movedSources(held, next map[string]string) []SourceMove {
	commit := commitIn(held[oci.RevisionAnnotation])
	if commit == "" || commit != commitIn(next[oci.RevisionAnnotation]) || held[oci.SourceAnnotation] != next[oci.SourceAnnotation] {
		return nil
	}
	var moves []SourceMove
	for _, key := range slices.Sorted(maps.Keys(next)) {
		name, isSource := strings.CutPrefix(key, pack.SourceAnnotationPrefix)
		m := SourceMove{Name: name, URL: urlIn(next[key]), Held: commitIn(held[key]), Next: commitIn(next[key])}
		if isSource && m.Held != "" && m.Next != "" && m.Held != m.Next && m.URL == urlIn(held[key]) {
			moves = append(moves, m)
		}
	}
	return moves
}

// commitIn returns the hash that ends a Git revision, or "" for another kind.
func commitIn(revision string) string {
	const algorithm = "sha1:"
	if i := strings.LastIndex(revision, algorithm); i >= 0 {
		return revision[i+len(algorithm):]
	}
	return ""
}

// urlIn returns what precedes the revision in a source's annotation.
func urlIn(annotation string) string { return annotation[:max(0, strings.LastIndex(annotation, " "))] }

// WithSources returns a copy of annotations that names the versions of sources that a report gives.
func WithSources(annotations map[string]string, sources []report.Source) map[string]string {
	with := maps.Clone(annotations)
	for _, s := range sources {
		if key := pack.SourceAnnotationPrefix + s.Name; with[key] != "" {
			with[key] = strings.TrimSpace(s.URL + " " + s.Revision)
		}
	}
	return with
}
