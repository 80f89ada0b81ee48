package builder

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

const ciphertextPrefix = "ENC["

// standInForEncrypted replaces the encrypted inputs of d that Flux decrypts before it builds.
// Without their SOPS metadata, they have the keys that the cluster sees.
func (b *build) standInForEncrypted(d *kustomize.Dir) {
	for _, e := range d.Edges {
		if e.Leads != kustomize.ToFile || !bytes.Contains(b.data(e.Target), []byte(ciphertextPrefix)) {
			continue
		}
		switch e.Field {
		case "secretGenerator.envs", "secretGenerator.env":
			b.standInForDotenv(e.Target)
		case "patches.path":
			b.standInForPatch(e.Target)
		}
	}
}

func (b *build) standInForDotenv(name string) {
	data := b.data(name)
	if !bytes.Contains(data, []byte("sops_mac="+ciphertextPrefix)) {
		return
	}
	var kept []byte
	for line := range bytes.Lines(data) {
		if !bytes.HasPrefix(line, []byte("sops_")) {
			kept = append(kept, line...)
		}
	}
	b.fs.overlay[name], b.ciphertext = kept, true
}

// standInForPatch is enough only while the patch's target is readable.
func (b *build) standInForPatch(name string) {
	docs := b.Parser.Parse(b.data(name)).Roots()
	if !slices.ContainsFunc(docs, func(doc *yaml.Node) bool { return yamldoc.Scalar(doc, "sops", "mac") != "" }) {
		return
	}
	var kept []byte
	for _, doc := range docs {
		h := kube.HeaderOf(doc)
		identity := h.APIVersion + h.Kind + h.Name + h.Namespace + yamldoc.Scalar(doc, "$patch")
		text, err := edited(doc, kyaml.Clear("sops"))
		if err != nil || h.Kind == "" || strings.Contains(identity, ciphertextPrefix) {
			b.needsKey = true
			return
		}
		kept = append(kept, text...)
	}
	b.fs.overlay[name], b.ciphertext = kept, true
}

// edited returns the text of a document, with its separator, after an edit of a copy.
func edited(doc *yaml.Node, edit kyaml.Filter) ([]byte, error) {
	own, err := yamldoc.Expand(doc)
	if err != nil {
		return nil, err
	}
	if err := kyaml.NewRNode(own).PipeE(edit); err != nil {
		return nil, err
	}
	text, err := yaml.Marshal(own)
	return append([]byte("---\n"), text...), err
}
