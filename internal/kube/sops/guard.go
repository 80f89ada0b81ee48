package sops

import (
	"bytes"
	"cmp"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Options say what encrypted files are held to.
type Options struct {
	// Recipients are the keys that each file must be encrypted to.
	Recipients []string
	// Keys, which may be nil, decrypt in memory the files that they open.
	Keys *Keys
}

type guard struct {
	Options
	files  *tree.Tree
	parser *yamldoc.Parser
}

// Guard finds readable secrets, and ciphertext that the cluster cannot use, in
// every file, applied or not. Findings name keys, never values. It is safe for
// concurrent use.
func Guard(files *tree.Tree, parser *yamldoc.Parser, o Options) []report.Finding {
	g := &guard{Options: o, files: files, parser: parser}
	findings := g.dropPrivateRecipients()
	uses := usesIn(files, parser)
	for f := range files.Files() {
		s := scope{guard: g, file: f, use: uses[f.Path], found: new([]report.Finding)}
		s.check()
		findings = append(findings, *s.found...)
	}
	return report.Tidy(findings)
}

var (
	secretKindRE = regexp.MustCompile(`(?m)^\s*"?kind"?:\s*["']?Secret\b`)
	ageKeyRE     = regexp.MustCompile(`AGE-SECRET-KEY-1[0-9A-Z]{58}`)
	// leftoverRE matches what editors, merges and decrypting by hand add to a file's name.
	leftoverRE = regexp.MustCompile(`(\.(bak|dec|decrypted|old|orig|plain|tmp)|~)$`)
)

// check checks the whole file. It parses only one that can hold or feed a Secret, or that has ciphertext.
func (s scope) check() {
	data, err := textfile.ToUTF8(s.file.Data)
	if err != nil {
		data = s.file.Data
	}
	if at := ageKeyRE.FindIndex(data); at != nil {
		s.errorf(report.RulePlainSecret, lineAt(data, at[0]),
			"leave the file out with `ignore`, and replace the key if it was ever published",
			"the file holds a private age key")
	}
	isKustomization := kustomize.IsKustomization(s.file.Path)
	holdsObjects := kustomize.IsManifest(leftoverRE.ReplaceAllString(s.file.Path, "")) || s.use&(useResource|usePatch) != 0
	feedsSecret := s.use&(useSecretPatch|useSecretEnv|useSecretFile) != 0
	matters := isKustomization || feedsSecret || hasCiphertext(data) || holdsObjects && bytes.Contains(data, []byte("Secret"))
	if !matters {
		return
	}

	parsed := s.parse(data)
	s.generatorInput(parsed)
	if isKustomization {
		for _, doc := range parsed.docs {
			s.kustomization(doc.node)
		}
	}
	if holdsObjects {
		s.objects(parsed, s.use&useSecretPatch != 0)
		if parsed.fault != nil && secretKindRE.Match(data) {
			s.warnf(report.RuleUnchecked, 0, "mend the file, or leave it out with `ignore`",
				"the file mentions a Secret but is not valid YAML, so its values were not all checked")
		}
	}
	s.encrypted(parsed)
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

// parse returns the documents in data. For a text that is past a limit it reports that, and returns none.
func (s scope) parse(data []byte) file {
	f := parse(s.parser, data)
	if f.fault != nil && report.IsLimit(f.fault.Hazard) {
		*s.found = append(*s.found, report.Errorf(report.RuleLimit, s.place(f.fault.Line), "%w", f.fault.Hazard).Finding)
		return file{data: data}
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
	origin := s.file.Origin
	return report.Place{Source: origin.Source, File: cmp.Or(origin.Path, s.file.Path), Line: cmp.Or(s.pinned, s.offset+line)}
}

func (s scope) errorf(rule report.Rule, line int, remedy, format string, args ...any) {
	*s.found = append(*s.found, report.Errorf(rule, s.place(line), format, args...).Fix("%s", remedy).Finding)
}

func (s scope) warnf(rule report.Rule, line int, remedy, format string, args ...any) {
	*s.found = append(*s.found, report.Warningf(rule, s.place(line), format, args...).Fix("%s", remedy))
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
