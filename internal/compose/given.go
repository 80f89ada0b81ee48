package compose

import (
	"cmp"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"path"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// GivenFile is a file of check.given. All artifacts that name it share one.
type GivenFile struct {
	Place report.Place
	// Objects has no List and no alias. Of a Secret it has only what identifies it.
	Objects []*yaml.Node
	// Digest covers Objects with their lines, and so no value of a Secret.
	Digest [sha256.Size]byte
}

// withheld has the files that check.given keeps out of an artifact, each with the entry that names it.
type withheld map[tree.Origin]ignore.Rule

// readGiven returns the files of an artifact's check.given, each once and in the order of the entries.
func (c *composer) readGiven() ([]*GivenFile, withheld, error) {
	var files []*GivenFile
	var errs []error
	kept, seen := withheld{}, map[*GivenFile]bool{}
	for _, entry := range c.artifact.Check.Given {
		src, ok := c.inputs.Sources[entry.Source]
		if !ok {
			errs = append(errs, report.Errorf(report.RuleConfig, entry.Of("source"), "there is no source named %q", entry.Source))
			continue
		}
		matched, manifests, err := src.findGiven(entry)
		errs = append(errs, report.Locate(err, entry.Of("fromPath")))
		for _, n := range matched {
			kept[src.origin(n.real)] = ignore.Rule{Pattern: entry.FromPath, Place: entry.Of("fromPath"), Given: true}
		}
		for _, n := range manifests {
			f, err := src.given.Get(n.real, func() (*GivenFile, error) { return src.parseGiven(n.real, c.laid.parser) })
			if errs = append(errs, report.Locate(err, entry.Of("fromPath"))); err == nil && !seen[f] {
				seen[f], files = true, append(files, f)
			}
		}
	}
	return files, kept, joinErrors(errs)
}

// findGiven returns the files that an entry matches, and those among them that are read: a file that it names, or else
// the YAML and JSON files but for kustomizations. Ignore rules say what ships, so they hide none.
func (s *Source) findGiven(entry config.Given) (matched, manifests []*node, err error) {
	from, err := pattern.Parse(entry.FromPath)
	if err != nil {
		return nil, nil, report.Errorf(report.RuleConfig, report.Place{}, "given: %w", err)
	}
	asked := fmt.Sprintf("given %q", entry.FromPath)
	root, err := s.lookup(from.Prefix())
	if err != nil {
		return nil, nil, s.explainLookup(asked, err)
	}
	w := walker{src: s, seesIgnored: true}
	if _, literal := from.Literal(); !literal {
		w.glob = from
	} else if !root.isDir() {
		return []*node{root}, []*node{root}, nil
	}
	if err := w.walk(root); err != nil {
		return nil, nil, err
	}
	manifests = slices.DeleteFunc(slices.Clone(w.files), func(n *node) bool {
		return kustomize.IsKustomization(n.path) || !kustomize.IsYAML(n.path) && path.Ext(n.path) != ".json"
	})
	if len(manifests) == 0 {
		return nil, nil, report.Errorf(report.RuleMissingPath, report.Place{}, "%s matches no YAML or JSON file in %s", asked, s).
			Fix("correct the path, which starts at the source's root")
	}
	return w.files, manifests, nil
}

const givenRemedy = "give only Kubernetes objects, as `kubectl get crd,ns -o yaml` prints them"

func (s *Source) parseGiven(name string, parser *yamldoc.Parser) (*GivenFile, error) {
	data, err := s.read(name)
	if err != nil {
		return nil, err
	}
	f, parsed := &GivenFile{Place: s.place(name)}, parser.Parse(data)
	at := f.Place
	if fault, isFaulty := errors.AsType[*yamldoc.Fault](parsed.Err()); isFaulty {
		at.Line, at.Column = fault.Line, fault.Column
		if report.IsLimit(fault) {
			return nil, report.Locate(fault.Hazard, at)
		}
		return nil, report.Errorf(report.RuleConfig, at, "check.given cannot read this file: %s", fault.Message()).
			Fix("%s", yamldoc.RemedyFor(fault, givenRemedy))
	}
	if len(parsed.Documents) == 0 {
		return nil, report.Errorf(report.RuleConfig, at, "check.given names this file, which is empty").
			Fix("check the command that wrote it, or remove the file")
	}
	sum := sha256.New()
	for _, written := range parsed.Objects() {
		at.Line = written.Line
		header := kube.HeaderOf(written)
		if lacking := lackingIdentity(header); lacking != "" {
			return nil, report.Errorf(report.RuleConfig, at,
				"check.given names this file, but this %s has no %s", cmp.Or(header.Kind, "document"), lacking).
				Fix(givenRemedy)
		}
		object, err := yamldoc.Expand(written)
		if err != nil {
			return nil, report.Errorf(report.RuleConfig, at, "check.given cannot read this object: %w", err).Fix(givenRemedy)
		}
		if header.Is("", "Secret") {
			// Even its annotations go, since kubectl keeps a copy of the values there.
			keepKeys(object, "apiVersion", "kind", "metadata")
			keepKeys(yamldoc.Field(object, "metadata"), "name", "namespace")
		}
		hashNode(sum, object)
		f.Objects = append(f.Objects, object)
	}
	sum.Sum(f.Digest[:0])
	return f, nil
}

// lackingIdentity names the first field that every object needs and h lacks, or returns "".
func lackingIdentity(h kube.Header) string {
	switch {
	case h.Kind == "":
		return "kind"
	case h.APIVersion == "":
		return "apiVersion"
	case h.Name == "":
		return "metadata.name"
	}
	return ""
}

// keepKeys removes all other entries from a map.
func keepKeys(n *yaml.Node, keys ...string) {
	var content []*yaml.Node
	for _, e := range yamldoc.Entries(n) {
		if slices.Contains(keys, e.Key.Value) {
			content = append(content, e.Key, e.Value)
		}
	}
	n.Content = content
}

func hashNode(w io.Writer, n *yaml.Node) {
	fmt.Fprintf(w, "%d %d %s %d %d %d %s", n.Kind, n.Style, n.Tag, n.Line, len(n.Content), len(n.Value), n.Value)
	for _, child := range n.Content {
		hashNode(w, child)
	}
}

// withholdFrom hides the given files among those that a walk has gathered.
func (kept withheld) withholdFrom(w *walker) {
	w.files = slices.DeleteFunc(w.files, func(n *node) bool {
		rule, isGiven := kept[w.src.origin(n.real)]
		if isGiven {
			w.hidden = append(w.hidden, hiddenFile{n.path, rule})
		}
		return isGiven
	})
}

// refuse returns an error if an overlay has taken a given file, without which it cannot be built.
func (kept withheld) refuse(p *part) error {
	for _, f := range p.files {
		if rule, isGiven := kept[f.Origin]; isGiven {
			return report.Errorf(report.RuleMissingPath, rule.Place, "an overlay needs %s, but what check.given names never ships", f.Origin).
				Fix("take it out of check.given, or out of the kustomization")
		}
	}
	return nil
}
