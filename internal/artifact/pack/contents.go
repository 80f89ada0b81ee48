package pack

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Annotations that describe the content. Each is a JSON list of strings.
const (
	// PathsAnnotation lists the directories that Flux Kustomizations point at.
	PathsAnnotation = "io.fluxpack.paths"
	// PinnedAnnotation lists the artifacts that sync includes name, as they were
	// published: the rendered objects may give a mirror's address instead.
	PinnedAnnotation = "io.fluxpack.pinned"
)

// PathsOf returns the paths in a manifest's annotations, or nil when it names none
// that can be read. PathsWarning tells the two apart.
func PathsOf(annotations map[string]string) []string {
	paths, _ := decodeList(annotations[PathsAnnotation])
	return paths
}

// PathsWarning returns a finding if the paths that artifact names cannot be read, and else nil.
func PathsWarning(artifact string, annotations map[string]string) []report.Finding {
	if _, ok := decodeList(annotations[PathsAnnotation]); ok {
		return nil
	}
	return []report.Finding{report.Warningf(report.RuleAnnotation, report.Place{}, "the paths of %s are guessed: its annotation %s is not a JSON list of strings", artifact, PathsAnnotation)}
}

// PinnedOf returns the artifacts that a manifest's annotations say it pins, each
// with a digest or, where it is followed by tag, with that. If it cannot read them
// all, it returns those that it can, and a *report.Error that names artifact.
func PinnedOf(artifact string, annotations map[string]string) ([]ociref.Ref, error) {
	var refs []ociref.Ref
	var fault string
	texts, ok := decodeList(annotations[PinnedAnnotation])
	if !ok {
		fault = "is not a JSON list of strings"
	}
	for i, text := range texts {
		switch ref, err := ociref.Parse(ociref.Scheme + text); {
		case err != nil:
			fault = cmp.Or(fault, fmt.Sprintf("has a bad entry %d: %v", i+1, err))
		case ref.Tag == "" && ref.Digest == "":
			fault = cmp.Or(fault, fmt.Sprintf("gives %s no digest or tag", ref.Repository))
		default:
			refs = append(refs, ref)
		}
	}
	if fault == "" {
		return refs, nil
	}
	return refs, report.Errorf(report.RuleAnnotation, report.Place{}, "cannot tell all that %s pins: its annotation %s %s", artifact, PinnedAnnotation, fault).
		Fix("use another version, or push it again with a change of content; if a later fluxpack wrote it, upgrade")
}

func encodeList(items []string) string {
	if len(items) == 0 {
		return ""
	}
	data, _ := json.Marshal(slices.Compact(slices.Sorted(slices.Values(items)))) // strings always encode
	return string(data)
}

// decodeList takes "" for the empty list.
func decodeList(text string) (items []string, ok bool) {
	if text != "" && json.Unmarshal([]byte(text), &items) != nil {
		return nil, false
	}
	return items, true
}
