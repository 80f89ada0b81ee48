package builder

import (
	"bytes"
	"cmp"
	"slices"
	"strings"

	"github.com/getsops/sops/v3/cmd/sops/formats"
	"go.yaml.in/yaml/v3"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

const ciphertextPrefix = "ENC["

// sopsMarkers has the text by which Flux knows a file of each format to be encrypted.
var sopsMarkers = map[formats.Format]string{
	formats.Binary: `"mac": "ENC[`, formats.Json: `"mac": "ENC[`, formats.Yaml: "mac: ENC[", formats.Dotenv: "sops_mac=ENC[", formats.Ini: "[sops]",
}

// standInForEncrypted replaces the encrypted inputs that Flux decrypts before it builds d, and lists them.
// Without their SOPS metadata, they have the keys that the cluster sees.
//
// Flux reads each kustomization as it is written, so it follows no deprecated field, and no plugin.
func (b *build) standInForEncrypted(d *kustomize.Dir, seen map[*kustomize.Dir]bool) {
	seen[d] = true
	for _, e := range d.Edges {
		isFollowed := e.Holder == "" || e.Field == "resources" || e.Field == "components"
		if e.Leads == kustomize.ToKustomization && isFollowed && !seen[e.Dir] {
			b.standInForEncrypted(e.Dir, seen)
		}
		if e.Leads != kustomize.ToFile || e.InPlugin || !b.isDecryptedFirst(e) {
			continue
		}
		b.decrypted = append(b.decrypted, e.Target)
		switch e.Kind {
		case kustomize.RefEnv:
			b.standInForDotenv(e.Target)
		case kustomize.RefPatch:
			b.standInForPatch(e.Target)
		default:
		}
	}
}

// isDecryptedFirst reports whether Flux decrypts the file behind e. It takes the format from a name, not from the content.
func (b *build) isDecryptedFirst(e kustomize.Edge) bool {
	format := formats.FormatForPath(cmp.Or(e.Key, e.Path))
	switch e.Field {
	case "secretGenerator.envs":
		if format == formats.Binary {
			format = formats.Dotenv
		}
	case "secretGenerator.files", "patches.path":
	default:
		return false
	}
	return bytes.Contains(b.data(e.Target), []byte(sopsMarkers[format]))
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
