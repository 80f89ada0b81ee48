package sops

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// ValueFields are those in which a Secret has its values.
var ValueFields = []string{"data", "stringData"}

// Readable returns the fields of a built Secret that give a value away. It leaves out each value that Findings has
// reported where it is written, so what remains came from a patch or a replacement.
func (g *Guard) Readable(secret *yaml.Node) []yamldoc.Path {
	// A generator that reads a dotenv file which Flux does not decrypt makes keys of its SOPS metadata.
	hasMetadata := yamldoc.Field(secret, "data", "sops_mac") != nil
	var fields []yamldoc.Path
	for _, field := range ValueFields {
		for _, e := range yamldoc.Entries(yamldoc.Field(secret, field)) {
			key, forms := e.Key.Value, []string{yamldoc.Scalar(e.Value)}
			if content := decoded(forms[0]); content != nil && field == "data" {
				forms = append(forms, string(content))
			}
			isSafe := func(text string) bool {
				return !g.exposes(key, text) || IsEncrypted(g.parser, []byte(text)) || g.HasRefused(text)
			}
			if isMetadata := hasMetadata && strings.HasPrefix(key, "sops_"); !isMetadata && !slices.ContainsFunc(forms, isSafe) {
				fields = append(fields, yamldoc.Keys(field, key))
			}
		}
	}
	for _, e := range yamldoc.Entries(yamldoc.Field(secret, "metadata", "annotations")) {
		if g.copiesSecret(e.Value, true, nil) && !g.HasRefused(e.Value.Value) {
			fields = append(fields, yamldoc.Keys("metadata", "annotations", e.Key.Value))
		}
	}
	return fields
}

// HasRefused reports whether Findings has one about a readable value with that text.
func (g *Guard) HasRefused(text string) bool {
	g.Findings()
	return g.refused[unquoted(text)]
}

// HasReadable reports whether Findings has one about a readable value in the file of a place.
func (g *Guard) HasReadable(at report.Place) bool {
	g.Findings()
	return g.readable[fileOf(at)]
}

// HasUndecryptable reports whether Findings has one that keeps Flux from decrypting the file of a place.
func (g *Guard) HasUndecryptable(at report.Place) bool {
	g.Findings()
	return g.undecryptable[fileOf(at)]
}

func fileOf(at report.Place) report.Place { return report.Place{Source: at.Source, File: at.File} }

// FieldName names a field within a sentence. A key that no Secret can have is left out: it may be part of a password.
func FieldName(field yamldoc.Path) string { return value{path: keysOf(field)}.name() }
