package source

import (
	"cmp"
	"context"
	"errors"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// CheckTag asks what the tag of a source that is its own pin holds now. It warns if that is another version, as after
// an edit of the tag alone, or if it cannot be learnt. The source still builds, so neither is an error.
func CheckTag(ctx context.Context, spec config.Source, opts Options) []report.Finding {
	key, pinned := "commit", spec.Commit
	byTag := spec
	byTag.Commit, byTag.Digest = "", ""
	if ref, err := ociref.Parse(spec.OCI); err == nil {
		key, pinned = "digest", cmp.Or(spec.Digest, ref.Digest)
		byTag.OCI, byTag.Tag = ref.Repository.URL(), cmp.Or(spec.Tag, ref.Tag)
	}
	if pinned == "" || byTag.Tag == "" {
		return nil
	}
	kind, d, err := newDriver(byTag, opts)
	at := spec.Of(kind)
	if spec.Has("tag") {
		at = spec.Of("tag")
	}
	var held string
	if err == nil {
		now, errResolve := d.Resolve(ctx)
		held, err = now.Commit+now.Digest, errors.Join(errResolve, d.Close())
	}
	switch {
	case err != nil:
		return []report.Finding{
			report.Warningf(report.RuleLock, at, "source %q: cannot compare the tag %s with the %s: %v", spec.Name, byTag.Tag, key, err).
				Fix("the %s is what ships; correct the tag if it is wrong", key),
		}
	case held != pinned:
		return []report.Finding{
			report.Warningf(report.RuleLock, at, "source %q: the tag %s holds %s, but the config pins %s", spec.Name, byTag.Tag, held, pinned).
				Fix("the %s is what ships; to follow the tag, change it to %s", key, held),
		}
	}
	return nil
}
