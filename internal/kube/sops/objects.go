package sops

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	remedySecret = "encrypt the file with `sops encrypt --in-place --encrypted-regex '^(data|stringData)$'`, or use a ${variable}; " +
		"if the value is no secret, list its key under check.plainKeys"
	remedyEdit = "decrypt the last good version, make the change, and encrypt it again"
)

// objects checks the documents of a file of resources or patches. With
// onSecret they patch a Secret, whatever kind they claim.
func (s scope) objects(f file, onSecret bool) {
	for _, doc := range f.docs {
		if onSecret || s.mayPatchSecret {
			s.operations(doc.node, onSecret)
		}
		s.object(doc, onSecret)
	}
}

func (s scope) object(doc document, isSecret bool) {
	n := doc.node
	if n == nil {
		return
	}
	kind, version := yamldoc.ScalarFold(n, "kind"), yamldoc.ScalarFold(n, "apiVersion")
	core := version == "v1" || version == ""

	if list := yamldoc.ItemsFold(n, "items"); list != nil && strings.HasSuffix(kind, "List") {
		// kustomize takes the items out, and leaves the list's own metadata behind.
		for _, item := range list {
			inner := yamlDocument(item)
			inner.sealed = inner.sealed || doc.sealed && !s.isResource()
			if inner.line != 0 {
				s.sealed(inner)
			}
			s.object(inner, core && kind == "SecretList")
		}
		return
	}
	switch {
	case kind != "" && !doc.sealed:
		s.orphans(values(n))
	case kind != "" && s.isResource():
		s.identity(n)
	}
	isSecret = isSecret || core && kind == "Secret"
	s.copies(doc, isSecret)
	switch {
	case isSecret:
		for _, e := range yamldoc.WrittenEntries(n) {
			s.secretField(e.Value, e.Key.Value)
		}
	case kind == flux.KindKustomization && strings.HasPrefix(version, flux.KustomizeGroup+"/"):
		s.patches(yamldoc.FieldFold(n, "spec"))
	case kind == flux.KindHelmRelease:
		for _, renderer := range yamldoc.ItemsFold(n, "spec", "postRenderers") {
			s.patches(yamldoc.FieldFold(renderer, "kustomize"))
		}
	case version == "builtin" && kind == "SecretGenerator":
		s.generator(n)
	case version == "builtin" && strings.HasPrefix(kind, "Patch"):
		s.patch(n)
	}
}

// secretField checks n if path leads to or into a Secret's values.
func (s scope) secretField(n *yaml.Node, path ...string) {
	if !slices.Contains(ValueFields, path[0]) {
		return
	}
	for _, v := range values(n, path...) {
		switch {
		case v.path[len(v.path)-1] == "$patch":
		case isEncodedFile(s.parser, v):
			inner := s.at(v.line)
			f := inner.parse(decoded(v.text))
			inner.under = v.path
			inner.wholly(f)
			inner.encrypted(f)
		case s.exposesField(v):
			s.plain(v, remedySecret)
		}
	}
}

// isEncodedFile reports whether a value of a Secret is a whole SOPS file. Flux looks for those in data alone.
func isEncodedFile(parser *yamldoc.Parser, v value) bool {
	return v.path[0] == "data" && IsEncrypted(parser, decoded(v.text))
}

// operations checks a JSON patch that may select a Secret. Unless it is sure to, only stringData counts, which no
// other kind has.
func (s scope) operations(n *yaml.Node, onSecret bool) {
	for _, op := range yamldoc.Items(n) {
		operand := yamldoc.FieldFold(op, "value")
		path := strings.Split(strings.TrimPrefix(yamldoc.ScalarFold(op, "path"), "/"), "/")
		switch {
		case !onSecret && path[0] != "stringData":
		case path[0] != "":
			s.secretField(operand, path...)
		default:
			for _, e := range yamldoc.WrittenEntries(operand) {
				s.secretField(e.Value, e.Key.Value)
			}
		}
	}
}

// orphans reports the first ciphertext among values that have no SOPS metadata.
func (s scope) orphans(all []value) {
	for _, v := range all {
		if isCiphertext(v.text) {
			s.errorf(report.RuleSOPSDecrypt, v.line,
				"restore the whole encrypted file; encrypt the objects of a List as separate documents",
				"%s is SOPS ciphertext, but its object has no SOPS metadata to decrypt it with", v.name())
			return
		}
	}
}

// identity warns of an object whose kind or name is encrypted. That is no error: Flux applies
// such an object as long as the build leaves it alone.
func (s scope) identity(n *yaml.Node) {
	for _, path := range [][]string{{"apiVersion"}, {"kind"}, {"metadata", "name"}} {
		if field := yamldoc.FieldFold(n, path...); isCiphertext(yamldoc.Scalar(field)) {
			s.warnf(report.RuleSOPSDecrypt, field.Line, "decrypt the file, and encrypt it with --encrypted-regex '^(data|stringData)$'",
				"%s is encrypted, and Flux builds before it decrypts: "+
					"a patch misses the object, and a namespace or label added to encrypted metadata fails", strings.Join(path, "."))
			return
		}
	}
}
