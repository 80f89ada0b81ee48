package flux

import (
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube"
)

// The API of source-watcher, whose ArtifactGenerator copies files from sources into ExternalArtifacts.
const (
	ExtensionsGroup      = "source.extensions.fluxcd.io"
	KindGenerator        = "ArtifactGenerator"
	KindExternalArtifact = "ExternalArtifact"
)

// IsGenerator reports whether an object is an ArtifactGenerator.
func IsGenerator(h kube.Header) bool { return h.Is(ExtensionsGroup, KindGenerator) }

// GeneratorDisabled on an ArtifactGenerator keeps its artifacts as they are.
var GeneratorDisabled = Directive{Key: ExtensionsGroup + "/reconcile", Value: "disabled"}

// Generator is the spec of an ArtifactGenerator.
type Generator struct {
	Sources []GeneratorSource `yaml:"sources"`
	// PathPattern, as in @repo/apps/{app}, repeats each of Artifacts for each directory that it matches.
	PathPattern AliasPath        `yaml:"pathPattern"`
	Artifacts   []OutputArtifact `yaml:"artifacts"`
}

// ReadGenerator decodes a spec.
func ReadGenerator(spec *yaml.Node) (g Generator, err error) {
	if spec != nil {
		err = spec.Decode(&g)
	}
	return g, err
}

// GeneratorSource is a source, and the alias by which copies name it.
type GeneratorSource struct {
	Ref   `yaml:",inline"`
	Alias string `yaml:"alias"`
}

// OutputArtifact describes one ExternalArtifact.
type OutputArtifact struct {
	Name string `yaml:"name"`
	// Namespace defaults to the generator's.
	Namespace string `yaml:"namespace"`
	Revision  string `yaml:"revision"`
	Copy      []Copy `yaml:"copy"`
}

// Copy is one step in the making of an artifact.
type Copy struct {
	From AliasPath `yaml:"from"`
	To   AliasPath `yaml:"to"`
	// Exclude has doublestar patterns.
	Exclude  []string `yaml:"exclude"`
	Strategy Strategy `yaml:"strategy"`
	// Optional lets From match nothing.
	Optional bool `yaml:"optional"`
}

// Target returns the path in the artifact that the copy goes to. It reports false if To names none.
func (c Copy) Target() (string, bool) {
	alias, to, ok := c.To.Split()
	return to, ok && alias == "artifact" && !strings.Contains("/"+to+"/", "/../")
}

// Strategy says what a copy does with a file. The empty one overwrites.
type Strategy string

// The strategies.
const (
	Overwrite Strategy = "Overwrite"
	Merge     Strategy = "Merge"
	Extract   Strategy = "Extract"
)

// IsKnown reports whether source-watcher has the strategy.
func (s Strategy) IsKnown() bool { return s == "" || s == Overwrite || s == Merge || s == Extract }

// AliasPath is a path in a source or in the artifact, written as @ALIAS/PATH.
type AliasPath string

// Split reports false for a text of another form.
func (p AliasPath) Split() (alias, path string, ok bool) {
	rest, hasAlias := strings.CutPrefix(string(p), "@")
	alias, path, hasPath := strings.Cut(rest, "/")
	return alias, path, hasAlias && hasPath
}

// IsGlob reports whether source-watcher takes the path of a copy for a pattern.
func IsGlob(path string) bool { return strings.ContainsAny(path, "*?[]") }
