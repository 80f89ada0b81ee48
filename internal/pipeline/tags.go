package pipeline

import (
	"errors"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// fillTags returns the command's tags for one artifact.
func fillTags(tags []string, captures pattern.Captures) ([]string, error) {
	var filled []string
	var errs []error
	for _, tag := range tags {
		tag = pattern.Fill(tag, captures)
		filled, errs = append(filled, tag), append(errs, config.CheckTag(tag))
	}
	return filled, errors.Join(errs...)
}

// unique drops repeats and keeps the order, in which the first tag is the watched one.
func unique(tags []string) []string {
	var kept []string
	seen := map[string]bool{}
	for _, tag := range tags {
		if !seen[tag] {
			seen[tag], kept = true, append(kept, tag)
		}
	}
	return kept
}

// tagOwners knows which artifact each tag of each repository belongs to.
type tagOwners map[ociref.Ref]string

func (owners tagOwners) claim(spec config.Artifact, tags []string) error {
	if spec.URL == "" {
		return nil
	}
	for _, tag := range tags {
		ref := spec.Repository.WithTag(tag)
		if owner, taken := owners[ref]; taken && owner != spec.Name {
			return report.Errorf(report.RuleConfig, spec.Of("url"), "artifacts %s and %s would both be %s", owner, spec.Name, ref.URL()).
				Fix("give each its own repository or its own tags; --tag takes the captures of each, as in --tag '{env}-v1'")
		}
		owners[ref] = spec.Name
	}
	return nil
}
