package sops

import (
	"bytes"
	"sync"

	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Options say what files are held to.
type Options struct {
	// Recipients are the keys that each file must be encrypted to.
	Recipients []string
	// Keys, which may be nil, decrypt in memory the files that they open.
	Keys *Keys
	// IsPlainKey, which may be nil, tells the keys of Secrets whose values may be readable.
	IsPlainKey func(key string) bool
	// PrivateKeyFails makes a private key an error, and not a warning.
	PrivateKeyFails bool
}

// A Guard finds readable secrets, and ciphertext that the cluster cannot use, in every file of a tree, applied or not.
// Its findings name keys, never values. It is not safe for concurrent use.
type Guard struct {
	Options
	files  *tree.Tree
	parser *yamldoc.Parser

	findings func() []report.Finding
	// refused has the text of each value that is reported as readable.
	refused map[string]bool
	// readable has the files in which a secret is reported as readable.
	readable map[report.Place]bool
	// undecryptable has the files on which Flux's decryptor is reported to fail.
	undecryptable map[report.Place]bool
}

// NewGuard reads nothing until it is asked.
func NewGuard(files *tree.Tree, parser *yamldoc.Parser, o Options) *Guard {
	g := &Guard{
		Options: o, files: files, parser: parser,
		refused: map[string]bool{}, readable: map[report.Place]bool{}, undecryptable: map[report.Place]bool{},
	}
	g.findings = sync.OnceValue(g.checkFiles)
	return g
}

// Findings returns those about the files, each judged by itself.
func (g *Guard) Findings() []report.Finding { return g.findings() }

func (g *Guard) checkFiles() []report.Finding {
	findings := g.dropPrivateRecipients()
	uses, keys := usesIn(g.files, g.parser)
	for f := range g.files.Files() {
		s := scope{Guard: g, file: f, use: uses[f.Path], fileKeys: keys[f.Path], found: &found{refusals: map[report.Finding]bool{}}}
		data, err := textfile.ToUTF8(f.Data)
		if err != nil {
			data = f.Data
		}
		s.check(data)
		s.privateKeys(data)
		findings = append(findings, s.found.findings...)
	}
	return report.Tidy(findings)
}

// exposes reports whether text, under that key of a Secret, gives a secret away.
func (g *Guard) exposes(key, text string) bool {
	return isReadable(key, text) && (g.IsPlainKey == nil || key == "" || !g.IsPlainKey(key))
}

// exposesField is exposes for a value in the data or stringData of a Secret.
func (g *Guard) exposesField(v value) bool {
	key := ""
	if isSecretValue(v.path) {
		key = v.path[1]
	}
	if content := decoded(v.text); content != nil && v.path[0] == "data" && isHarmless(key, string(content)) {
		return false
	}
	return g.exposes(key, v.text)
}

var (
	secretKindRE = memo.Regexp(`(?m)^\s*"?kind"?:\s*["']?Secret\b`)
	ageKeyRE     = memo.Regexp(`AGE-SECRET-KEY-1[0-9A-Z]{58}`)
	// leftoverRE matches what editors, merges and decrypting by hand add to a file's name.
	leftoverRE = memo.Regexp(`(\.(bak|dec|decrypted|old|orig|plain|tmp)|~)$`)
)

// check checks the whole file. It parses only one that can hold or feed a Secret, or that has ciphertext.
func (s scope) check(data []byte) {
	if at := ageKeyRE().FindIndex(data); at != nil {
		s.errorf(report.RulePlainSecret, lineAt(data, at[0]),
			"leave the file out with `ignore`, and replace the key if it was ever published",
			"the file holds a private age key")
	}
	isKustomization := kustomize.IsKustomization(s.file.Path)
	holdsObjects := kustomize.IsManifest(leftoverRE().ReplaceAllString(s.file.Path, "")) || s.use&(useResource|usePatch) != 0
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
		if parsed.fault != nil && secretKindRE().Match(data) {
			s.warnf(report.RuleUnchecked, 0, "mend the file, or leave it out with `ignore`",
				"the file mentions a Secret but is not valid YAML, so its values were not all checked")
		}
	}
	s.encrypted(parsed)
}
