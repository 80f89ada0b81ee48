package sops

import (
	"bytes"
	"cmp"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Options say what encrypted files are held to.
type Options struct {
	// Recipients are the keys that each file must be encrypted to.
	Recipients []string
	// Keys, which may be nil, decrypt in memory the files that they open.
	Keys   *Keys
	Limits limit.Limits
}

// A use is a set of ways in which kustomizations refer to a file.
type use uint8

const (
	useResource    use = 1 << iota // or the settings of a plugin
	usePatch                       // of any kind
	useSecretPatch                 // with a Secret as its target
	useSecretEnv
	useSecretFile
	useOther
)

type guard struct {
	Options
	files    *tree.Tree
	uses     map[string]use
	queue    []string
	findings []report.Finding
}

// Guard finds readable secrets, and ciphertext that the cluster cannot use, in
// every file, applied or not. Findings name keys, never values. It is safe for
// concurrent use.
func Guard(files *tree.Tree, o Options) []report.Finding {
	g := &guard{Options: o, files: files, uses: map[string]use{}}
	g.dropPrivateRecipients()
	for f := range files.Files() {
		g.queue = append(g.queue, f.Path)
	}
	// A file is read again when a later one gives it a new use. Its last reading counts.
	byFile := map[string][]report.Finding{}
	for ; len(g.queue) > 0; g.queue = g.queue[1:] {
		if f, ok := files.File(g.queue[0]); ok {
			byFile[f.Path] = g.read(f)
		}
	}
	for _, found := range byFile {
		g.findings = append(g.findings, found...)
	}
	return report.Tidy(g.findings)
}

var secretKindRE = regexp.MustCompile(`(?m)^\s*"?kind"?:\s*["']?Secret\b`)

var (
	ageKeyRE = regexp.MustCompile(`AGE-SECRET-KEY-1[0-9A-Z]{58}`)
	// leftoverRE matches what editors, merges and decrypting by hand add to a file's name.
	leftoverRE = regexp.MustCompile(`(\.(bak|dec|decrypted|old|orig|plain|tmp)|~)$`)
)

func (g *guard) read(f tree.File) []report.Finding {
	data, err := textfile.ToUTF8(f.Data)
	if err != nil {
		data = f.Data
	}
	s := scope{guard: g, file: f, use: g.uses[f.Path], found: new([]report.Finding)}
	isKustomization := kustomize.IsKustomization(f.Path)
	if at := ageKeyRE.FindIndex(data); at != nil {
		s.errorf(report.RulePlainSecret, 1+bytes.Count(data[:at[0]], []byte("\n")), "leave the file out with `ignore`, and replace the key if it was ever published", "the file holds a private age key")
	}
	holdsObjects := kustomize.IsManifest(leftoverRE.ReplaceAllString(f.Path, "")) || s.use&(useResource|usePatch) != 0
	if !isKustomization && s.use&(useSecretPatch|useSecretEnv|useSecretFile) == 0 &&
		!hasCiphertext(data) && (!holdsObjects || !bytes.Contains(data, []byte("Secret"))) {
		return *s.found
	}

	parsed := s.parse(data)
	s.generatorInput(parsed)
	if isKustomization {
		s.references(data)
		for _, doc := range parsed.docs {
			s.kustomization(doc.node)
		}
	}
	if holdsObjects {
		s.objects(parsed, s.use&useSecretPatch != 0)
		if parsed.cut && secretKindRE.Match(data) {
			*s.found = append(*s.found, report.Warningf(report.RuleUnchecked, s.place(0), "the file mentions a Secret but is not valid YAML, so its values were not all checked").
				Fix("mend the file, or leave it out with `ignore`"))
		}
	}
	s.encrypted(parsed)
	return *s.found
}

// A scope is a file, or a document held in one of its strings.
type scope struct {
	*guard
	file  tree.File
	use   use
	found *[]report.Finding
	// Line n of an embedded document is line offset+n of the file, or pinned if that is set.
	offset, pinned int
	// under is the keys of the Secret value that holds an embedded SOPS file.
	under []string
}

// parse reports what a limit keeps from being read.
func (s scope) parse(data []byte) file {
	f := parse(data, s.Limits)
	if f.refused != nil {
		*s.found = append(*s.found, report.Errorf(report.RuleLimit, s.place(f.refusedAt), "%w", f.refused).Finding)
		f.docs = nil
	}
	return f
}

// inside returns the scope of the document that the string n holds.
func (s scope) inside(n *yaml.Node) scope {
	if n.Style&yaml.LiteralStyle == 0 {
		return s.at(n.Line)
	}
	s.offset += n.Line
	return s
}

// at returns a scope whose findings all sit at one line.
func (s scope) at(line int) scope {
	s.pinned = s.place(line).Line
	return s
}

func (s scope) place(line int) report.Place {
	return report.Place{Source: s.file.Origin.Source, File: cmp.Or(s.file.Origin.Path, s.file.Path), Line: cmp.Or(s.pinned, s.offset+line)}
}

func (s scope) errorf(rule report.Rule, line int, remedy, format string, args ...any) {
	*s.found = append(*s.found, report.Finding{
		Severity: report.SeverityError, Rule: rule, Place: s.place(line), Message: fmt.Sprintf(format, args...), Remedy: remedy,
	})
}

// plain reports a readable value, once however many checks come upon it.
func (s scope) plain(v value, remedy string) {
	v.path = slices.Concat(s.under, v.path)
	message := v.name() + " is a secret value in plain text"
	if strings.HasPrefix(v.text, "ENC[") {
		message = v.name() + " starts like SOPS ciphertext but is not well formed"
	}
	for _, f := range *s.found {
		if f.Message == message && f.Place == s.place(v.line) {
			return
		}
	}
	s.errorf(report.RulePlainSecret, v.line, remedy, "%s", message)
}

// refer notes a use of the file at a path relative to this one.
func (s scope) refer(name string, u use) {
	if name == "" {
		return
	}
	name = path.Join(path.Dir(s.file.Path), name)
	if s.uses[name]&u != u {
		s.uses[name] |= u
		s.queue = append(s.queue, name)
	}
}

// isResource reports whether kustomize would read the file's objects while they
// are still encrypted. Flux decrypts patches and generator inputs beforehand.
func (s scope) isResource() bool {
	if s.use != 0 {
		return s.use&useResource != 0
	}
	for dir := path.Dir(s.file.Path); ; dir = path.Dir(dir) {
		if len(kustomize.KustomizationsIn(s.files, dir)) > 0 {
			return false
		}
		if dir == "." {
			return kustomize.IsScanned(s.file.Path)
		}
	}
}
