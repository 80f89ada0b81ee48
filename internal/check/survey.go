package check

import (
	"slices"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/diagnose"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Survey answers questions about an artifact's paths without building them, so
// that what is rendered does not depend on whether the checks ran.
type Survey struct {
	artifact config.Artifact
	files    *tree.Tree
	static   *diagnose.Artifact
}

// NewSurvey reads nothing until it is asked.
func NewSurvey(artifact config.Artifact, files *tree.Tree, limits limit.Limits) Survey {
	return Survey{artifact, files, diagnose.New(files, nil, limits)}
}

// Guesses returns the kustomizations that no other refers to, unless the root has one.
func (s Survey) Guesses() []string {
	if hasKustomization(s.files, ".") {
		return nil
	}
	return s.static.Standalone()
}

// Encrypted reports whether building p reads ciphertext.
func (s Survey) Encrypted(p compose.Path) bool {
	components := s.artifact.SpecOf(p.Declared, p.Captures).Kustomization().Components
	return slices.ContainsFunc(s.static.Path(p.Dir, diagnose.Options{Components: components}).Read, func(name string) bool {
		f, _ := s.files.File(name)
		return sops.IsEncrypted(yamldoc.NewParser(limit.Limits{}), f.Data)
	})
}
