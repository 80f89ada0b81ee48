package diff

import (
	"fmt"
	"reflect"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
)

var (
	// secretText finds Secrets, their generators and patches, keys and ciphertext in text that need not parse.
	secretText = regexp.MustCompile(`(?i:kind)\\?["']?\s*:\s*\\?["']?Secret(List)?\b|(?i:secretGenerator)|stringData|` +
		`path["']?\s*:\s*["']?/data\b|last-applied-configuration|ENC\[|PRIVATE KEY|AGE-SECRET-KEY|AGE ENCRYPTED FILE|BEGIN PGP MESSAGE`)
	secretFileName = regexp.MustCompile(`(?i)(^|[/.])env(rc)?($|\.)|\.(key|pem|p12|pfx|jks|enc|age|gpg|tfvars)$|` +
		`secret|credential|passw|token|kubeconfig|dockerconfig|netrc|npmrc|(^|/)id_(rsa|dsa|ecdsa|ed25519)`)
)

// mask returns a copy of v with each secret value wrapped. Keys stay readable.
// It looks at any depth, because Lists and Helm values carry whole objects.
func (s *secrets) mask(v any) any {
	if s.stopped() {
		return masked{}
	}
	switch v := v.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, item := range v {
			out[key] = s.maskField(v, key, item)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			if i > 0 && isFlagValue(v[i-1], item) {
				out[i] = masked{item}
			} else {
				out[i] = s.mask(item)
			}
		}
		return out
	case string:
		// In an embedded file nothing tells where a secret ends: it may span lines.
		if secretText.MatchString(v) || strings.Contains(v, "\n") && assignsCredential(v) {
			return masked{v}
		}
		return s.maskSpans(v)
	case int, float64:
		if s.values[fmt.Sprint(v)] {
			return masked{v}
		}
	}
	return v
}

func (s *secrets) maskField(parent map[string]any, key string, v any) any {
	text, isText := v.(string)
	values, isMap := v.(map[string]any)
	name, _ := parent["name"].(string)
	switch {
	case key == "kind" && isText:
		return v
	case key == "config.kubernetes.io/origin" && isText: // kustomize names the SecretGenerator here, but none of its input
		return s.maskSpans(text)
	case key == "openAPIV3Schema" && isMap:
		return s.maskSchema(v)
	case key == "stringData", key == "encryptedData", parent["kind"] == "Secret" && (key == "data" || key == "binaryData"):
		if !isMap {
			return masked{v}
		}
		return s.maskKeys(values, func(string) bool { return true })
	case isMap && (key == "substitute" || key == "data"):
		return s.maskKeys(values, func(name string) bool { return s.variables[name] })
	case sops.IsCredentialName(key) && holdsCredential(values["value"]):
		return s.maskKeys(values, func(name string) bool { return name == "value" })
	case key == "secretKey" && parent["remoteRef"] != nil: // an ExternalSecret names the key to fill
	case key == "sops" && values["mac"] != nil,
		key == "patch" && patchesSecret(parent),
		strings.HasSuffix(key, "/last-applied-configuration"),
		holdsCredential(v) && (sops.IsCredentialName(key) || key == "value" && sops.IsCredentialName(name)):
		return masked{v}
	}
	return s.mask(v)
}

// maskSchema hides only ciphertext and the copies of Secrets' values. A schema names and describes credentials, but holds none.
func (s *secrets) maskSchema(v any) any {
	switch v := v.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		for key, item := range v {
			out[key] = s.maskSchema(item)
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = s.maskSchema(item)
		}
		return out
	case string:
		if isCiphertext(v) {
			return masked{v}
		}
		return redact(v, s.copies(v))
	}
	return s.mask(v)
}

func (s *secrets) maskKeys(m map[string]any, isSecret func(key string) bool) map[string]any {
	out := make(map[string]any, len(m))
	for key, v := range m {
		if isSecret(key) {
			out[key] = masked{v}
		} else {
			out[key] = s.maskField(m, key, v)
		}
	}
	return out
}

// maskSpans hides the credentials in text, and every copy of a Secret's value.
func (s *secrets) maskSpans(text string) any {
	return redact(text, append(credentialSpans(text), s.copies(text)...))
}

// copies finds every copy of a Secret's value in text.
func (s *secrets) copies(text string) []span {
	var spans []span
	for value := range s.values {
		if s.stopped() {
			return []span{{0, len(text)}}
		}
		for from := 0; ; from++ {
			i := strings.Index(text[from:], value)
			if i < 0 {
				break
			}
			from += i
			spans = append(spans, span{from, from + len(value)})
		}
	}
	return spans
}

func (s *secrets) inText(text string) bool {
	for value := range s.values {
		if s.stopped() || strings.Contains(text, value) {
			return true
		}
	}
	return secretText.MatchString(text) || userInfo.MatchString(text)
}

// inFile reports whether a file holds or feeds a secret, or looks as if it might.
// A line diff cannot mask single values, so such a file is not shown at all.
func (s *secrets) inFile(artifact string, f tree.File) bool {
	if len(f.Data) == 0 {
		return false
	}
	text := string(f.Data)
	if s.isInput(artifact, f.Path) || s.inText(text) || sops.IsEncrypted(s.parser, f.Data) {
		return true
	}
	for name := range s.variables {
		if strings.Contains(text, name+"=") || strings.Contains(text, name+":") {
			return true
		}
	}
	docs, whole := documents(f.Data, s.parser)
	if len(docs) > 0 && !reflect.DeepEqual(s.mask(docs), docs) {
		return true
	}
	return (!whole || !areManifests(docs)) && (secretFileName.MatchString(f.Path) || assignsCredential(text) || len(credentialSpans(text)) > 0)
}

// patchesSecret reports whether an entry of `patches` has a target that may select a Secret.
func patchesSecret(entry map[string]any) bool {
	var n yaml.Node
	return n.Encode(map[string]any{"target": entry["target"]}) != nil || sops.MayPatchSecret(&n)
}
