package pack

import (
	"errors"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/fluxcd/pkg/oci"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

const (
	// ReservedPrefix starts the keys of the annotations that only fluxpack writes.
	ReservedPrefix = "io.fluxpack."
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
	for name, revision := range m.Pins {
		own[PinAnnotationPrefix+name] = revision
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
