// Package builder builds one path of a source as kustomize-controller does. It works in memory: it reaches no network
// and starts no program.
//
// A build first inspects the graph of its kustomizations. That finds every faulty file, where kustomize would stop at the
// first, and every remote reference, which kustomize would fetch behind the back of any file system. Only then does
// kustomize run. Findings name keys, kinds, names and paths, and never quote another value or the text of a library's error.
package builder

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"sync"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Source is the files that Flux Kustomizations build from. It is safe for concurrent use.
type Source struct {
	Files *tree.Tree
	// Hidden, which may be nil, maps the path that a file would have had to the rule that kept it out.
	Hidden map[string]ignore.Rule
	// Absent, which may be nil, is for files that were chosen by what builds ask for, so that a misspelt path has no
	// neighbour among them. It maps each path that was asked for in vain to the one that may be meant, or to "".
	Absent map[string]string
	Parser *yamldoc.Parser
	// Generated names the source if an ArtifactGenerator makes it. Parts then has, for each file that is no plain copy,
	// the files that were merged into it, or the archive that held it.
	Generated string
	Parts     map[string][]tree.File
}

// Place returns where a person would edit that line of a file. A generated file goes by its name in the source.
func (s Source) Place(name string, line int) report.Place {
	f, _ := s.Files.File(name)
	if s.Parts[name] != nil {
		return s.placeInParts(f, line)
	}
	return report.Place{Source: f.Origin.Source, File: cmp.Or(f.Origin.Path, name), Line: line}
}

// Outcome is how a build ended.
type Outcome int

// The outcomes.
const (
	// Failed means that Flux would fail too. The findings say why.
	Failed Outcome = iota
	Built
	// NeedsNetwork means that nothing was built, since something that the path reaches is remote.
	NeedsNetwork
	// NeedsKey means that only a holder of the SOPS key can build the path.
	NeedsKey
)

// Result is one build. It is immutable, and safe for concurrent use.
type Result struct {
	Outcome Outcome
	// Objects are in Flux's order.
	Objects []Object
	// Discarded has those of kustomize's own kind Kustomization, which Flux drops before it applies.
	Discarded []Object
	// Graph is what the build reads, as far as can be told even when it fails.
	Graph *kustomize.Graph
	// Decrypted has the encrypted files that Flux decrypts before it builds. Their values are still ciphertext in Objects.
	Decrypted []string
	// Findings that have no place are about the Flux spec.
	Findings []report.Finding

	build *build
	lines memo.Map[string, []string]
}

// Lines returns those of a file of the source, and splits it only once. A file that is no text has none.
func (r *Result) Lines(name string) []string {
	lines, _ := r.lines.Get(name, func() ([]string, error) { return textfile.Lines(r.build.data(name)) })
	return lines
}

// Object is one object after the build, before decryption and substitution.
type Object struct {
	kube.Header
	// Node is shared: never write to it.
	Node *yaml.Node

	origin func() *origin
}

// Err returns nil if the path was built, and else the reasons why not.
func (r *Result) Err() error {
	if r.Outcome == Built {
		return nil
	}
	if r.Outcome == NeedsKey {
		return report.Errorf(report.RuleBuild, report.Place{}, "the build needs a decryption key")
	}
	var errs []error
	for _, f := range r.Findings {
		if f.Severity == report.SeverityError || r.Outcome == NeedsNetwork {
			f.Severity = report.SeverityError
			errs = append(errs, &report.Error{Finding: f})
		}
	}
	return errors.Join(errs...)
}

// Build returns what a Flux Kustomization with this spec yields for dir, a clean path from the source's root.
//
// kustomize prints a warning for each deprecated field, and has no switch for that. While a build that has such a field
// runs, the variable os.Stderr and the standard logger therefore lead nowhere: print through a copy of os.Stderr that
// was taken before, which stays open.
func (s Source) Build(dir string, spec flux.BuildSpec) *Result {
	b := s.inspect(dir, spec)
	result := &Result{Graph: b.graph, build: b}
	if b.sound() {
		b.prepare(spec)
		b.inspectPluginDirs(b.graph.Dirs[0], map[*kustomize.Dir]bool{})
	}
	if b.sound() {
		result.Objects, result.Discarded = b.build()
	}
	result.Findings, result.Decrypted = report.Tidy(b.findings), b.decrypted
	switch {
	case report.HasErrors(b.findings):
		result.Outcome, result.Objects, result.Discarded = Failed, nil, nil
	case b.remote:
		result.Outcome = NeedsNetwork
	case b.needsKey:
		result.Outcome = NeedsKey
	default:
		result.Outcome = Built
	}
	return result
}

// Faults returns what Build finds before it runs kustomize.
func (s Source) Faults(dir string) []report.Finding {
	return report.Tidy(s.inspect(dir, flux.BuildSpec{}).findings)
}

// build is the state of one call of Build.
type build struct {
	Source
	graph    *kustomize.Graph
	findings []report.Finding
	// remote and needsKey are the reasons, other than an error, not to run kustomize.
	remote, needsKey bool
	// nodes is the size of the objects that go into the build.
	nodes int64

	// flaws are about objects that a patch may yet remove, and deleting has the patches that may do so.
	flaws    []flaw
	deleting [][]byte
	// origins has one for each object that kustomize built.
	origins func() []*origin
	key     Key
	// fresh has what kustomize has yielded, unless an earlier run had it. mu guards it, since tracing adds to it.
	mu    sync.Mutex
	fresh map[Key][]output

	plan
}

// sound reports whether kustomize may run.
func (b *build) sound() bool { return !b.remote && !b.needsKey && !report.HasErrors(b.findings) }

// fail records a reason why Flux would fail to build the path.
func (b *build) fail(at Position, message, remedy string) {
	b.findings = append(b.findings, report.Errorf(report.RuleBuild, b.place(at), "%s", message).Fix("%s", remedy).Finding)
}

// refuse records a hazard: an input that could exhaust this process if kustomize read it.
func (b *build) refuse(at Position, hazard error) {
	b.findings = append(b.findings, report.Errorf(report.RuleBuild, b.place(at), "%w", hazard).Fix("write the value out").Finding)
}

func (b *build) place(at Position) report.Place {
	if at.File == "" {
		return report.Place{}
	}
	return b.Place(at.File, at.Line)
}

// build runs kustomize, and takes from its output what Flux would.
func (b *build) build() (objects, discarded []Object) {
	if err := b.Parser.Limits().TakeNodes(b.nodes); err != nil {
		b.refuse(Position{}, err)
		return nil, nil
	}
	top := b.graph.Dirs[0].Path
	built, err := b.runOnce(nil)
	if err != nil {
		b.explain(top, err)
		return nil, nil
	}
	all := make([]Object, len(built))
	b.origins = sync.OnceValue(func() []*origin { return b.trace(all) })
	for i, r := range built {
		all[i] = Object{Header: r.Header, Node: r.node.YNode(), origin: func() *origin { return b.origins()[i] }}
	}
	for i, o := range all {
		switch {
		case o.APIVersion == "" || o.Kind == "" || o.Name == "":
			b.fail(o.Locate(nil), "this object lacks an apiVersion, a kind or a name", identityRemedy)
		case strings.EqualFold(o.Kind, "Kustomization") && o.Group() == kustomize.Group:
			discarded = append(discarded, o)
			continue
		case built[i].notJSON != nil:
			b.fail(o.Locate(nil), fmt.Sprintf("%s %s cannot be converted to JSON: %s", o.Kind, o.Name, paraphrase(built[i].notJSON.Error())),
				"remove repeated keys, and quote keys that are not strings and values that start with {{")
		}
		objects = append(objects, o)
	}
	return objects, discarded
}
