package pack

import (
	"encoding/json"
	"slices"

	"github.com/fluxpack/fluxpack/internal/ociref"
)

// Annotations that describe the content. Each is a JSON list of strings.
const (
	// PathsAnnotation lists the directories that Flux Kustomizations point at.
	PathsAnnotation = "io.fluxpack.paths"
	// PinnedAnnotation lists the artifacts that sync includes name, as they were
	// published: the rendered objects may give a mirror's address instead.
	PinnedAnnotation = "io.fluxpack.pinned"
)

// PathsOf returns the paths in a manifest's annotations, or nil when it names none.
func PathsOf(annotations map[string]string) []string { return decodeList(annotations[PathsAnnotation]) }

// PinnedOf returns the artifacts that a manifest's annotations say it pins, each
// with a digest or, where it is followed by tag, with that.
func PinnedOf(annotations map[string]string) []ociref.Ref {
	var refs []ociref.Ref
	for _, text := range decodeList(annotations[PinnedAnnotation]) {
		if ref, err := ociref.Parse(ociref.Scheme + text); err == nil {
			refs = append(refs, ref)
		}
	}
	return refs
}

func encodeList(items []string) string {
	if len(items) == 0 {
		return ""
	}
	data, _ := json.Marshal(slices.Compact(slices.Sorted(slices.Values(items)))) // strings always encode
	return string(data)
}

func decodeList(text string) []string {
	var items []string
	if json.Unmarshal([]byte(text), &items) != nil {
		return nil
	}
	return items
}
