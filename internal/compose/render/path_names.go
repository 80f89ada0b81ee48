package render

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/report"
)

// KustomizationNames returns the name of the Flux Kustomization of each of an artifact's paths, in their order. They
// are all in the namespace a.Flux.Namespace. The error reports the names that are missing, invalid or taken twice, and
// the list is complete even then.
//
// Flux prunes the workloads of a renamed Kustomization, so no name depends on which other paths a pattern matched.
// With StableNames, flux.name goes to the sole literal path and not to the first. So a second literal path leads to an
// error that asks for names, and never to a rename.
func KustomizationNames(a config.Artifact, paths []config.ResolvedPath) ([]string, error) {
	names, owners := make([]string, len(paths)), map[string]string{}
	var errs []error
	var unnamed []config.ResolvedPath
	bootstrap, main := a.Bootstrap(), mainPath(a, paths)
	for i, p := range paths {
		switch {
		case p.Declared != nil && p.Declared.Name != "":
			names[i] = pattern.Fill(p.Declared.Name, p.Captures)
		case bootstrap != nil && p.Dir == bootstrap.ToPath:
			names[i] = a.Flux.Namespace
		case i == main:
			names[i] = a.Flux.Name
		case !a.Defaults.StableNames:
			names[i] = derivedName(a.Flux.Name, p.Dir)
		case isOnlyLiteral(a, p):
			names[i], unnamed = derivedName(a.Flux.Name, p.Dir), append(unnamed, p)
		default:
			names[i] = cmp.Or(p.PatternName, derivedName(a.Flux.Name, p.Dir))
		}
		if other, taken := owners[names[i]]; taken {
			errs = append(errs, report.Errorf(report.RuleConfig, placeOfName(a, p),
				"the Kustomizations of paths %q and %q would both be named %s", other, p.Dir, names[i]).
				Fix("name one under paths: {path: %s, name: NAME}", p.Dir))
		} else if !config.IsObjectName(names[i]) {
			errs = append(errs, report.Errorf(report.RuleConfig, placeOfName(a, p), "%q cannot name a Kustomization", names[i]).
				Fix(config.ObjectNameRemedy))
		}
		owners[names[i]] = p.Dir
	}
	return names, errors.Join(append(errs, missingNames(a, unnamed))...)
}

// IsNamedAfterDir reports whether the Kustomization of a path gets another name when the directory does, with no edit
// to a name in the config.
func IsNamedAfterDir(a config.Artifact, p config.ResolvedPath) bool {
	if p.Declared != nil && p.Declared.Name != "" {
		return len(pattern.NamesIn(p.Declared.Name)) > 0
	}
	bootstrap := a.Bootstrap()
	return !isOnlyLiteral(a, p) && (bootstrap == nil || p.Dir != bootstrap.ToPath)
}

// isOnlyLiteral reports whether a path is named as a literal one. With StableNames, a literal entry that a pattern or
// a split also yields only adds settings.
func isOnlyLiteral(a config.Artifact, p config.ResolvedPath) bool {
	return p.Literal && (!p.Yielded || !a.Defaults.StableNames)
}

// mainPath returns the index of the path that gets flux.name unless it has a name of its own, or -1.
func mainPath(a config.Artifact, paths []config.ResolvedPath) int {
	isLiteral := func(p config.ResolvedPath) bool { return isOnlyLiteral(a, p) }
	first := slices.IndexFunc(paths, isLiteral)
	// With a bootstrap, Flux's own Kustomization has the name.
	if a.Bootstrap() != nil || a.Defaults.StableNames && slices.ContainsFunc(paths[first+1:], isLiteral) {
		return -1
	}
	return first
}

// missingNames returns one error for the literal paths that need a name, or nil if there are none.
func missingNames(a config.Artifact, unnamed []config.ResolvedPath) error {
	if len(unnamed) == 0 {
		return nil
	}
	dirs := make([]string, len(unnamed))
	for i, p := range unnamed {
		dirs[i] = fmt.Sprintf("%q", p.Dir)
	}
	return report.Errorf(report.RuleConfig, placeOfName(a, unnamed[0]),
		"artifact %s has several literal paths, so each needs a name for its Kustomization, and there is none for %s",
		a.Name, strings.Join(dirs, ", ")).
		Fix("under paths, write {path: %s, name: NAME} with the name that clusters have: a sole or first path had %s, and others %s-PATH",
			dirs[0], a.Flux.Name, a.Flux.Name)
}

func placeOfName(a config.Artifact, p config.ResolvedPath) report.Place {
	if p.Declared != nil {
		return p.Declared.Of("name")
	}
	return a.Of("include")
}

var notInNameRE = regexp.MustCompile(`[^a-z0-9-]`)

// derivedName makes an object name of prefix and dir. One that is too long, or ends in a dash, gets a hash of both.
func derivedName(prefix, dir string) string {
	if dir == "." {
		dir = "root"
	}
	name := prefix + "-" + notInNameRE.ReplaceAllString(strings.ToLower(dir), "-")
	if len(name) <= longestName && !strings.HasSuffix(name, "-") {
		return name
	}
	return shortened(name, prefix+"/"+dir, longestName)
}

// longestName is what a label holds. Flux copies the name of an owner into one.
const longestName = 63

// shortened returns the start of name and a hash of whole, in at most limit characters.
func shortened(name, whole string, limit int) string {
	const hashDigits = 8
	sum := sha256.Sum256([]byte(whole))
	return fmt.Sprintf("%s-%x", strings.TrimRight(name[:min(len(name), limit-hashDigits-1)], "-."), sum[:hashDigits/2])
}
