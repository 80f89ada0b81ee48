package pack

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/fluxcd/pkg/oci"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// Annotations that fluxpack adds to Flux's source, revision and created.
const (
	// ReservedPrefix starts the keys of the annotations that only fluxpack writes.
	ReservedPrefix = "io.fluxpack."
	// ContentAnnotation holds the content digest. It is a hint for people:
	// anyone can write it, so it never proves what a layer holds.
	ContentAnnotation = "io.fluxpack.content-digest"
	// ContentTagAnnotation names the content tag that the manifest was uploaded under, if any.
	ContentTagAnnotation = "io.fluxpack.content-tag"
	// SourceAnnotationPrefix, followed by a source's name, holds that source's URL and revision.
	SourceAnnotationPrefix = "io.fluxpack.source."
	// PathsAnnotation is a JSON list of the directories that Flux Kustomizations point at.
	PathsAnnotation = "io.fluxpack.paths"
	// PinnedAnnotation is a JSON list of the artifacts that sync includes name, at the addresses
	// where they were published. The rendered objects may give a mirror's address instead.
	PinnedAnnotation = "io.fluxpack.pinned"
	// DirtyAnnotation is "true" if the content is not that of the commit that the revision names.
	DirtyAnnotation = "io.fluxpack.dirty"
)

func checkAnnotations(user map[string]string) error {
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(user)) {
		switch {
		case key == "":
			errs = append(errs, report.Errorf(report.RuleAnnotation, report.Place{}, "an annotation has no key").
				Fix("give it a key such as com.example.team"))
		case strings.HasPrefix(key, ReservedPrefix):
			errs = append(errs, report.Errorf(report.RuleAnnotation, report.Place{}, "annotation %q is reserved for fluxpack", key).
				Fix("choose a key that does not start with %q", ReservedPrefix))
		case !utf8.ValidString(key) || !utf8.ValidString(user[key]):
			errs = append(errs, report.Errorf(report.RuleAnnotation, report.Place{}, "annotation %q is not valid UTF-8", key).
				Fix("encode binary values, for example in base64"))
		}
	}
	return errors.Join(errs...)
}

func annotations(m Metadata, content, contentTag string) map[string]string {
	created := m.Created
	if created.IsZero() {
		created = time.Unix(0, 0)
	}
	own := map[string]string{
		ContentAnnotation:    content,
		PathsAnnotation:      encodeList(m.Paths),
		PinnedAnnotation:     encodeList(m.Pinned),
		ContentTagAnnotation: contentTag,
	}
	if m.IsLibrary {
		own[PathsAnnotation] = libraryPaths
	}
	if m.Dirty {
		own[DirtyAnnotation] = "true"
	}
	for name, revision := range m.Revisions {
		own[SourceAnnotationPrefix+name] = revision
	}
	flux := oci.Metadata{Created: created.UTC().Format(time.RFC3339), Source: m.Source, Revision: m.Revision, Annotations: own}
	all := flux.ToAnnotations()
	// What is unknown is left out, but an empty value of the user's is kept.
	maps.DeleteFunc(all, func(_, value string) bool { return value == "" })
	maps.Copy(all, m.Annotations)

	// Pipelines pass their clone URL as the source, and it often holds the job's token.
	// The fragment, and the user of git@host:path, are no secrets and are part of the digest.
	source := transport.SplitAddress(all[oci.SourceAnnotation])
	if strings.HasSuffix(source.Scheme, "://") {
		if source.Query != "" {
			source.Fragment = ""
		}
		all[oci.SourceAnnotation] = source.Scheme + source.Location + source.Fragment
	}
	return all
}

// RevisionOf returns the revision that a manifest's annotations name, or "".
func RevisionOf(annotations map[string]string) string { return annotations[oci.RevisionAnnotation] }

// PathsOf returns the paths in a manifest's annotations, or nil when it names none
// that can be read. PathsWarning tells the two apart.
func PathsOf(annotations map[string]string) []string {
	paths, _ := decodeList(annotations[PathsAnnotation])
	return paths
}

// libraryPaths tells a library from an artifact whose paths are not known, which has no such annotation.
const libraryPaths = "[]"

// IsLibrary reports whether a manifest's annotations say that it has no path.
func IsLibrary(annotations map[string]string) bool {
	return annotations[PathsAnnotation] == libraryPaths
}

// PathsWarning returns a finding if the paths that artifact names cannot be read, and else nil.
func PathsWarning(artifact string, annotations map[string]string) []report.Finding {
	if _, ok := decodeList(annotations[PathsAnnotation]); ok {
		return nil
	}
	return []report.Finding{report.Warningf(report.RuleAnnotation, report.Place{},
		"the paths of %s are guessed: its annotation %s is not a JSON list of strings", artifact, PathsAnnotation)}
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
	return refs, report.Errorf(report.RuleAnnotation, report.Place{}, "cannot tell all that %s pins: its annotation %s %s",
		artifact, PinnedAnnotation, fault).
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
