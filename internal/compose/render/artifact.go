package render

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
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
		s.Source.Ref.Digest, s.Source.Spec = c.Digest, s.Source.Spec.Without("ref")
	} else if !s.Source.Spec.Sets("ref") {
		s.Source.Ref.Tag = a.Tags[0]
	}

	names, err := KustomizationNames(a, c.Paths)
	for i, p := range c.Paths {
		s.Kustomizations = append(s.Kustomizations, Kustomization{
			Name: names[i], Path: p.Dir, Decrypt: c.Encrypted(p), Spec: a.SpecOf(p.Declared, p.Captures),
		})
	}
	return s, err
}

// KustomizationNames returns the name of the Flux Kustomization of each of an artifact's paths, in their order. They
// are all in the namespace a.Flux.Namespace. The error reports the names that are invalid or taken twice, and the
// list is complete even then.
//
// Flux prunes the workloads of a renamed Kustomization, so no name depends on which other paths a pattern matched.
func KustomizationNames(a config.Artifact, paths []config.ResolvedPath) ([]string, error) {
	names, owners := make([]string, len(paths)), map[string]string{}
	var errs []error
	// flux.name goes to the first literal path. With a bootstrap, it is taken by Flux's own Kustomization.
	bootstrap := a.Bootstrap()
	firstTaken := bootstrap != nil
	for i, p := range paths {
		at := a.Of("include")
		if p.Declared != nil {
			at = p.Declared.Of("name")
		}
		switch {
		case p.Declared != nil && p.Declared.Name != "":
			names[i] = pattern.Fill(p.Declared.Name, p.Captures)
		case bootstrap != nil && p.Dir == bootstrap.ToPath:
			names[i] = a.Flux.Namespace
		case p.Literal && !firstTaken:
			names[i] = a.Flux.Name
		default:
			names[i] = derivedName(a.Flux.Name, p.Dir)
		}
		firstTaken = firstTaken || p.Literal
		if other, taken := owners[names[i]]; taken {
			errs = append(errs, report.Errorf(report.RuleConfig, at,
				"the Kustomizations of paths %q and %q would both be named %s", other, p.Dir, names[i]).
				Fix("name one under paths: {path: %s, name: NAME}", p.Dir))
		} else if !config.IsObjectName(names[i]) {
			errs = append(errs, report.Errorf(report.RuleConfig, at, "%q cannot name a Kustomization", names[i]).Fix(config.ObjectNameRemedy))
		}
		owners[names[i]] = p.Dir
	}
	return names, errors.Join(errs...)
}

var notInNameRE = regexp.MustCompile(`[^a-z0-9-]`)

// derivedName makes an object name of prefix and dir. One that is too long, or ends in a dash, gets a hash of both.
func derivedName(prefix, dir string) string {
	const limit, hashDigits = 63, 8
	if dir == "." {
		dir = "root"
	}
	name := prefix + "-" + notInNameRE.ReplaceAllString(strings.ToLower(dir), "-")
	if len(name) <= limit && !strings.HasSuffix(name, "-") {
		return name
	}
	sum := sha256.Sum256([]byte(prefix + "/" + dir))
	return fmt.Sprintf("%s-%x", strings.TrimRight(name[:min(len(name), limit-hashDigits-1)], "-."), sum[:hashDigits/2])
}
