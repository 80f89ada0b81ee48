package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"sigs.k8s.io/kustomize/kyaml/kio"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/report"
)

// outline describes each document as KEY@LINE, with its first key, or as fault@LINE. A ~ marks an undelimited one.
func outline(f *File) string {
	var words []string
	for _, doc := range f.Documents {
		word := "fault"
		if doc.Fault == nil {
			word = doc.Root.Content[0].Value
		}
		if doc.Undelimited {
			word = "~" + word
		}
		words = append(words, fmt.Sprintf("%s@%d", word, doc.Line()))
	}
	for _, line := range f.BadSeparators {
		words = append(words, fmt.Sprintf("separator@%d", line))
	}
	return strings.Join(words, " ")
}

var outlines = map[string]string{
	"a: 'x\n%y'\n---\nb: 2\n":               "a@1 b@4",
	"":                                      "",
	"# a\n---\n\n---\nnull\n":               "",
	"a: 1\n---\n\nb: 2\n---\nc: 3":          "a@1 b@4 c@6",
	"---\na: 1\n---":                        "a@2",
	"a: 1\n--- # note\nb: 2\n---\t\nc: 3\n": "a@1 b@3 c@5",
	"--- {a: 1}\n":                          "a@1",
	"a: 1\n--- {b: 2}\n":                    "a@1 b@2 separator@2",
	"a: 1\n---b: 2\n":                       "a@1 separator@2",
	"a: |\n  ---\n  ...\nb: 2\n":            "a@1",
	"a: 1\n...\n---\nb: 2\n... # end\n":     "a@1 b@4",
	"a: 1\n...\nb: 2\n---\nc: 3\n":          "a@1 ~b@3 c@5",
	"a: 1\n...\n# note\n...\n":              "a@1",
	"a: 1\n...b: 2\n":                       "a@1",
	"a: 1\n... b\n":                         "a@1 ~fault@1",
	"%YAML 1.1\n---\na: 1\n":                "a@3",
	"%YAML 1.1\n  \n # note\n---\na: 1\n":   "a@5",
	"a: 1\n...\n%YAML 1.1\n---\nb: 2\n":     "a@1 b@5",
	"a: 1\n%YAML 1.1\n---\nb: 2\n":          "a@1 b@4",
	"a: 1\r\n---\r\nb: 2\r\n":               "a@1 b@3",
	"a: 1\r---\rb: 2\r":                     "a@1 ~b@3",
	"\ufeff---\na: 1\n---\nb: 2\n":          "a@2 b@4",
	"\xff\xfea\x00:\x00\n\x00":              "a@1",
	"a: 1\n---\nb: 1\n\tc: 2\n---\nd: 3\n":  "a@1 fault@4 d@6",
	"a: &x 1\n---\n\nb: *x\n":               "a@1 fault@4",
	"a: &x [*x]\n---\nb: 1\n":               "fault@1 b@3",
}

func TestSplit(t *testing.T) {
	for text, want := range outlines {
		if got := outline(NewParser(limit.Limits{}).Parse([]byte(text))); got != want {
			t.Errorf("%q: got %q, want %q", text, got, want)
		}
	}
}

func TestLimits(t *testing.T) {
	small := limit.Limits{}.With(limit.Nesting, 3).With(limit.Aliases, 4)
	for text, want := range map[string]string{
		"a: [[x]]":                                       "",
		"a:\n- [[x]]":                                    "line 2: the YAML exceeds the nesting",
		"a: &a [[x]]\nb: [*a]":                           "line 2: the YAML exceeds the nesting",
		"a: [\n---\nb: [[[x]]]":                          "line 3: the YAML exceeds the nesting",
		strings.Repeat("[", 20_000):                      "line 1: the YAML exceeds the nesting",
		"a: &a [x]\nb: [*a, *a]":                         "",
		"a: &a [x]\nb: [*a, *a]\n---\nc: [&c x, *c]":     "line 4: the expansion of the YAML's aliases exceeds",
		"a: &a " + strings.Repeat("x", 1024) + "\nb: *a": "line 2: the expansion of the YAML's aliases exceeds",
	} {
		file := NewParser(small).Parse([]byte(text + "\n---\nlast: 1"))
		err := file.Err()
		if report.IsLimit(err) != (want != "") || want != "" && !strings.HasPrefix(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
		if readsOn := strings.Contains(outline(file), "last"); readsOn != (want == "") {
			t.Errorf("%.40q: a limit, and nothing else, must end the parse; got %s", text, outline(file))
		}
	}
}

func TestAliasLoopIsAHazardButNoLimit(t *testing.T) {
	err := NewParser(limit.Limits{}).Parse([]byte("a: &a [*a]")).Err()
	if !errors.Is(err, limit.ErrAliasLoop) || report.IsLimit(err) {
		t.Errorf("got %v", err)
	}
}

func TestEachTextIsParsedOnce(t *testing.T) {
	parser, parses := NewParser(limit.Limits{}), 0
	parser.Observe = func([]byte) { parses++ }
	for _, text := range []string{"a: 1", "b: 2", "a: 1"} {
		parser.Parse([]byte(text))
	}
	if parses != 2 {
		t.Errorf("got %d parses, want 2", parses)
	}
}

// FuzzParse holds the documents of any text to those of a plain YAML stream, and to those that kustomize reads.
func FuzzParse(f *testing.F) {
	for _, text := range slices.Sorted(maps.Keys(outlines)) {
		f.Add([]byte(text))
	}
	f.Add([]byte("a: &a {b: 1, c: [2]}\nd: &d {<<: *a, b: 3}\ne: {<<: [*d, {f: 4}]}\n"))
	f.Fuzz(func(t *testing.T, data []byte) {
		file := NewParser(limit.Limits{}.With(limit.Aliases, 1000)).Parse(data)
		for _, doc := range file.Documents {
			if (doc.Root == nil) == (doc.Fault == nil) || doc.Line() < 1 {
				t.Fatalf("a document needs a line, and either a value or a fault: %+v", doc)
			}
		}
		text, err := textfile.Decode(data)
		if err != nil {
			return
		}
		if roots, _ := stream(text); slices.ContainsFunc(roots, mayHoldDirective) {
			return
		}
		if fault, ok := errors.AsType[*Fault](file.Err()); ok {
			// An alias of an earlier document's anchor is the one thing that only the stream accepts.
			if _, valid := stream(text); valid && fault.Hazard == nil && !bytes.Contains(text, []byte("*")) {
				t.Fatalf("a valid stream is refused: %v", fault)
			}
			return
		}
		same := sameValueAndLine
		// The library also counts these as the end of a line. Parse does not when it cuts a text into documents, nor does Git.
		if bytes.ContainsAny(text, "\r\u0085\u2028\u2029") {
			same = sameValue
		}
		if want, valid := stream(text); valid && !slices.EqualFunc(file.Roots(), want, same) {
			t.Fatalf("the %d documents differ from the %d of the stream", len(file.Roots()), len(want))
		}
		compareWithKustomize(t, file, text)
	})
}

// mayHoldDirective finds a known difference. A document that is one bare string can go on with the line "%YAML 1.1",
// which Parse takes for a directive of the next document. No manifest is a bare string.
func mayHoldDirective(root *yaml.Node) bool {
	return root.Kind == yaml.ScalarNode && (strings.Contains(root.Value, "%YAML") || strings.Contains(root.Value, "%TAG"))
}

func stream(text []byte) (roots []*yaml.Node, valid bool) {
	for decoder := yaml.NewDecoder(bytes.NewReader(text)); ; {
		var doc yaml.Node
		if err := decoder.Decode(&doc); err != nil {
			return roots, errors.Is(err, io.EOF)
		}
		if doc.Content[0].ShortTag() != "!!null" {
			roots = append(roots, doc.Content[0])
		}
	}
}

// sameValueAndLine passes over the line of an absent value, which the library takes from whatever follows it.
func sameValueAndLine(a, b *yaml.Node) bool {
	absent := a.Kind == yaml.ScalarNode && a.Value == ""
	return a.Kind == b.Kind && a.Value == b.Value && (absent || a.Line == b.Line) && slices.EqualFunc(a.Content, b.Content, sameValueAndLine)
}

// compareWithKustomize wants every document that kustomize reads among the parsed ones, and no other but undelimited ones.
func compareWithKustomize(t *testing.T, file *File, text []byte) {
	t.Helper()
	reader := kio.ByteReader{Reader: bytes.NewReader(text), OmitReaderAnnotations: true, DisableUnwrapping: true}
	nodes, err := reader.Read()
	if refused := err != nil && strings.Contains(err.Error(), "invalid document separator"); refused && file.BadSeparators == nil {
		t.Fatalf("no bad separator is noted, though kustomize says: %v", err)
	}
	if err != nil || file.BadSeparators != nil {
		return
	}
	read := 0
	for _, doc := range file.Documents {
		if !doc.Undelimited {
			read++
		}
	}
	if read != len(nodes) {
		t.Fatalf("got %d documents, and kustomize reads %d", read, len(nodes))
	}
}

func TestNodesOfOneText(t *testing.T) {
	for text, want := range map[string]string{
		"a: [b, c]": "",
		"a: 1\n---\n" + strings.Repeat("- x\n", 30): "line 2: the YAML exceeds the nodes",
		strings.Repeat("a: 1\n---\n", 30):           "the YAML exceeds the nodes",
		strings.Repeat("[\n---\n", 30):              "the YAML exceeds the nodes",
		"a: &a [b, c, d]\ne: [*a, *a, *a, *a]":      "line 1: the YAML exceeds the nodes",
		// The parser would stop at the first line, so this is refused before it runs.
		"]\n" + strings.Repeat("- x\n", 30): "line 1: the YAML exceeds the nodes",
	} {
		err := NewParser(limit.Limits{}.With(limit.Nodes, 22)).Parse([]byte(text)).Err()
		if report.IsLimit(err) != (want != "") || want != "" && !strings.Contains(err.Error(), want) {
			t.Errorf("%.40q: got %v, want %q", text, err, want)
		}
	}
}
