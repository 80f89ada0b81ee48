package sops

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

const remedyInput = "encrypt the whole file with `sops encrypt --in-place`, under a rule with no encrypted_regex"

// kustomization checks what is written out in one. The files that it names are checked by themselves.
func (s scope) kustomization(n *yaml.Node) {
	s.patches(n)
	for _, generator := range yamldoc.ItemsFold(n, "secretGenerator") {
		s.generator(generator)
	}
	for _, plugin := range slices.Concat(yamldoc.ItemsFold(n, "generators"), yamldoc.ItemsFold(n, "transformers")) {
		s.inline(plugin, false)
	}
}

// patches checks those of a kustomization, or of the spec of a Flux object.
func (s scope) patches(n *yaml.Node) {
	for _, p := range slices.Concat(yamldoc.ItemsFold(n, "patches"), yamldoc.ItemsFold(n, "patchesJson6902")) {
		s.patch(p)
	}
	for _, p := range yamldoc.ItemsFold(n, "patchesStrategicMerge") {
		s.inline(p, false)
	}
}

func (s scope) patch(n *yaml.Node) {
	s.mayPatchSecret = MayPatchSecret(n)
	for _, key := range []string{"patch", "patches", "jsonOp"} {
		s.inline(yamldoc.FieldFold(n, key), patchesSecret(n))
	}
}

// inline checks the documents that the string n holds.
func (s scope) inline(n *yaml.Node, onSecret bool) {
	if yamldoc.Scalar(n) == "" {
		return
	}
	inner := s.inside(n)
	f := inner.parse([]byte(n.Value))
	inner.objects(f, onSecret)
	inner.encrypted(f)
}

// generator checks the literals of a secret generator.
func (s scope) generator(n *yaml.Node) {
	for _, literal := range yamldoc.ItemsFold(n, "literals") {
		v := assignment(literal.Value, literal.Line)
		if !strings.Contains(literal.Value, "=") {
			v = value{nil, literal.Value, literal.Line}
		}
		v.text = strings.Trim(v.text, `"'`)
		s.unsealed("move it to a dotenv file that is encrypted with sops, and list that under `envs`", v)
	}
}

// generatorInput checks a file whose content becomes the values of a Secret.
func (s scope) generatorInput(f file) {
	switch {
	case s.use&(useSecretEnv|useSecretFile) == 0:
	case f.encrypted():
		s.wholly(f)
		if s.use&useSecretEnv != 0 && f.format != formatDotenv {
			s.errorf(report.RuleSOPSDecrypt, 1, "encrypt it with --input-type dotenv --output-type dotenv",
				"the file is listed under `envs`, but is not encrypted in the dotenv format")
		}
	case s.use&useSecretEnv != 0:
		s.unsealed(remedyInput, envValues(f.data)...)
	default:
		s.unsealed(remedyInput, value{[]string{path.Base(s.file.Path)}, strings.TrimSpace(string(f.data)), 1})
	}
}

// unsealed checks values of a Secret that have no SOPS metadata.
func (s scope) unsealed(remedy string, all ...value) {
	s.orphans(all)
	for _, v := range all {
		if s.exposesValue(v) {
			s.plain(v, remedy)
		}
	}
}

// wholly checks an encrypted file of which every value is secret.
func (s scope) wholly(f file) {
	if f.fault != nil {
		s.errorf(report.RuleSOPSDecrypt, 1, remedyEdit, "the encrypted content is followed by text that is not valid YAML")
	}
	for _, doc := range f.docs {
		all := doc.values
		if !doc.sealed {
			all = values(doc.node)
		}
		for _, v := range all {
			if s.exposesValue(v) {
				s.plain(v, remedyInput)
			}
		}
	}
}
