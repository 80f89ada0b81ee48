package builder

import (
	"bytes"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

const ciphertextPrefix = "ENC["

// standInForDotenv drops the SOPS metadata from a dotenv file that the cluster
// decrypts, which leaves the keys that the cluster sees.
func (p *plan) standInForDotenv(name string) {
	data, _ := p.fs.read(name)
	if !p.decrypt || !bytes.Contains(data, []byte("sops_mac="+ciphertextPrefix)) {
		return
	}
	var kept []byte
	for line := range bytes.Lines(data) {
		if !bytes.HasPrefix(line, []byte("sops_")) {
			kept = append(kept, line...)
		}
	}
	p.fs.overlay[name], p.ciphertext = kept, true
}

// standInForPatch drops the SOPS metadata from a patch that the cluster
// decrypts. That is enough while the patch's target is readable.
func (p *plan) standInForPatch(name string) {
	data, _ := p.fs.read(name)
	if !p.decrypt || !bytes.Contains(data, []byte(ciphertextPrefix)) {
		return
	}
	docs, _, err := p.documents(data)
	if err != nil || !slices.ContainsFunc(docs, func(doc *yaml.Node) bool { return text(child(doc, "sops"), "mac") != "" }) {
		return
	}
	var kept []byte
	for _, doc := range docs {
		for i := 0; doc.Kind == yaml.MappingNode && i < len(doc.Content); i += 2 {
			if doc.Content[i].Value == "sops" {
				doc.Content = slices.Delete(doc.Content, i, i+2)
			}
		}
		meta := child(doc, "metadata")
		identity := text(doc, "apiVersion") + text(doc, "kind") + text(meta, "name") + text(meta, "namespace") + text(doc, "$patch")
		out, err := yaml.Marshal(doc)
		if err != nil || text(doc, "kind") == "" || strings.Contains(identity, ciphertextPrefix) {
			p.encrypted = fmt.Errorf("%s: %w", name, ErrEncrypted)
			return
		}
		kept = append(append(kept, "---\n"...), out...)
	}
	p.fs.overlay[name], p.ciphertext = kept, true
}
