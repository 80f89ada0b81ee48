package render

import (
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Consumed is an artifact as a cluster is to consume it.
type Consumed struct {
	Artifact config.Artifact
	Paths    []config.ResolvedPath
	// Encrypted reports whether a path reads ciphertext.
	Encrypted func(config.ResolvedPath) bool
	// Digest pins the source. Without it, the source follows the artifact's first tag.
	Digest string
	// PlainHTTP says that clusters reach the registry without TLS.
	PlainHTTP bool
}

// Sync returns the artifact's OCIRepository and one Kustomization per path.
func (c Consumed) Sync(version string) (Sync, error) {
	a := c.Artifact
	if a.Flux.URL == "" && a.URL == "" {
		return Sync{}, report.Errorf(report.RuleConfig, a.At, "artifact %s has no url for its OCIRepository", a.Name).
			Fix("add url: oci://HOST/REPOSITORY")
	}
	if !config.IsObjectName(a.Flux.Name) {
		return Sync{}, report.Errorf(report.RuleConfig, a.Of("name"), "%q cannot name an OCIRepository", a.Flux.Name).
			Fix("set flux.name to at most 63 lower-case letters, digits, '-' and '.'")
	}
	s := Sync{Version: version, Source: Source{
		Kind: KindOCI, Namespace: a.Flux.Namespace, Name: a.Flux.Name,
		URL: a.ClusterRepository().URL(), Insecure: c.PlainHTTP, Spec: a.Flux.Source.Spec,
	}}
	if c.Digest != "" {
		s.Source = s.Source.At(Ref{Digest: c.Digest})
	} else if !s.Source.Spec.Sets("ref") {
		s.Source.Ref.Tag = a.Tags[0]
	}

	names, err := KustomizationNames(a, c.Paths)
	for i, p := range c.Paths {
		s.Kustomizations = append(s.Kustomizations, Kustomization{
			Namespace: p.Namespace(a), Name: names[i], Path: p.Dir, Decrypt: c.Encrypted(p), Spec: a.SpecOf(p.Declared, p.Captures),
		})
	}
	return s, err
}
