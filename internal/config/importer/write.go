package importer

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strconv"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

const heading = `# Made by fluxpack import. Read each WARNING, then run fluxpack build.
# The sources' intervals and timeouts have no counterpart: a source is fetched
# when fluxpack runs, so run fluxpack push whenever one changes.`

func (im *importer) write(urlPrefix string, general notes) (Result, error) {
	root, sources, registries, artifacts := mapping(), mapping(), mapping(), list()
	findings := append([]report.Finding{}, general...)
	for _, s := range im.sources {
		put(sources, s.name, s.keys)
		sources.Content[len(sources.Content)-2].HeadComment = s.notes.comment(s.origin.provenance())
		findings = append(findings, s.notes...)
	}
	for _, host := range slices.Sorted(maps.Keys(im.registries)) {
		r := mapping()
		enable(r, "plainHTTP", im.registries[host].plainHTTP)
		set(r, "provider", im.registries[host].provider)
		put(registries, host, r)
	}
	for _, a := range im.artifacts {
		artifacts.Content = append(artifacts.Content, a.node(urlPrefix))
		findings = append(findings, a.notes...)
	}
	put(root, "version", &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!int", Value: strconv.Itoa(config.NewestVersion)})
	put(root, "sources", sources)
	put(root, "registries", registries)
	put(root, "artifacts", artifacts)

	body, err := yamldoc.Encode(root)
	if err != nil {
		return Result{}, fmt.Errorf("cannot write the config: %w", err)
	}
	content := config.SchemaComment + "#\n" + general.comment(heading) + "\n" + string(body)
	return Result{Content: content, Findings: report.Tidy(findings)}, nil
}

func (o *object) provenance() string {
	return commentLine(fmt.Sprintf("From %s (%s).", o.id, o.spec.at))
}

func (n notes) comment(first string) string {
	lines := []string{first}
	for _, f := range n {
		lines = append(lines, commentLine(fmt.Sprintf("WARNING %s: %s", f.Place, f.Message)), commentLine("  fix: "+f.Remedy))
	}
	return strings.Join(lines, "\n")
}

// commentLine keeps text from the input within its comment.
func commentLine(text string) string {
	return "# " + strings.Map(func(r rune) rune {
		if !unicode.IsPrint(r) {
			return ' '
		}
		return r
	}, text)
}

func (a *artifact) node(urlPrefix string) *yaml.Node {
	n, includes, consumer := mapping(), list(), mapping()
	n.HeadComment = a.notes.comment(a.origin.provenance())
	quote := pattern.Escape
	set(n, "name", a.key)
	if a.each != nil {
		quote = func(text string) string { return escape(text, pattern.Escape) }
		each := mapping()
		set(each, "source", a.each.source)
		set(each, "match", quote(join(a.each.from))+"/")
		enable(each, "lowerNames", true) // as the generator does
		put(n, "each", each)
	}
	set(n, "url", urlPrefix+"/"+a.key)
	for i, l := range a.layers {
		if i == 0 && !l.extract {
			l.onConflict = ""
		}
		includes.Content = append(includes.Content, l.node(quote))
	}
	put(n, "include", includes)
	put(n, "paths", list(a.paths...))
	set(consumer, "name", a.Name)
	set(consumer, "namespace", a.Namespace)
	// No released Flux has the Bundle kind, so no live object names one.
	if a.Kind != kindBundle {
		put(consumer, "replaces", list(yamldoc.String(a.Kind+"/"+a.Name)))
	}
	put(n, "flux", consumer)
	return n
}

// node returns the include. A trailing slash fails on a file, and `as` on a
// directory, so a wrong guess between the two stops the build.
func (l layer) node(quote func(string) string) *yaml.Node {
	n, from, to, as := mapping(), path.Join(quote(join(l.from)), join(l.glob)), join(l.to), ""
	switch {
	case l.file && !l.extract:
		to, as = join(l.to[:max(len(l.to)-1, 0)]), path.Base(to)
		if as == path.Base(join(l.from)) && kustomize.IsManifest(as) {
			as = ""
		}
	case !l.file && len(l.glob) == 0 && from != "":
		from += "/"
	}
	set(n, "source", l.source)
	set(n, "fromPath", cmp.Or(from, "."))
	set(n, "toPath", to)
	set(n, "as", as)
	rules := list()
	for _, rule := range l.ignore {
		rules.Content = append(rules.Content, yamldoc.String(rule))
	}
	put(n, "ignore", rules)
	enable(n, "extract", l.extract)
	enable(n, "optional", l.optional)
	set(n, "onConflict", string(l.onConflict))
	return n
}

func mapping() *yaml.Node { return &yaml.Node{Kind: yaml.MappingNode} }

func list(items ...*yaml.Node) *yaml.Node { return &yaml.Node{Kind: yaml.SequenceNode, Content: items} }

func boolean(on bool) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!!bool", Value: strconv.FormatBool(on)}
}

// put adds a key to a mapping, unless its value is empty.
func put(m *yaml.Node, key string, v *yaml.Node) {
	if v.Value != "" || len(v.Content) > 0 {
		m.Content = append(m.Content, yamldoc.String(key), v)
	}
}

func set(m *yaml.Node, key, text string) { put(m, key, yamldoc.String(text)) }

func enable(m *yaml.Node, key string, on bool) {
	if on {
		put(m, key, boolean(true))
	}
}
