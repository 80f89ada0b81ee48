package diff

import (
	"fmt"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/memo"
)

var (
	secretKind = memo.Regexp(`(?i:kind)\\?["']?\s*:\s*\\?["']?Secret(List)?\b`)
	// secretParts finds the generators and patches of Secrets in text that need not parse.
	secretParts = memo.Regexp(`(?i:secretGenerator)|stringData|path["']?\s*:\s*["']?/data\b|last-applied-configuration`)
	dataKey     = memo.Regexp(`(?:\b|binary)[dD]ata\b`)
	// referenceKey is one that, even within a collection of secrets, only says where a secret is, or how it is made or mounted.
	referenceKey = memo.Regexp(`^(existing\w*|name|namespace|kind|type|apiVersion|path|identifier|audience|labels|annotations|` +
		`algorithm|encoding|size|\w+_(file|path)|` +
		`\w+(Name|Namespace|Ref|Path|Mode|Seconds|From|Policy|File))$`)
	secretFileName = memo.Regexp(`(?i)(^|[/.])env(rc)?($|\.)|\.(key|pem|p12|pfx|jks|enc|age|gpg|tfvars)$|` +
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
		if embedsSecret(v) {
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
	case key == "kind" && isText, s.names[text] && namesSecret(key):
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
	case key == "secretKey" && parent["remoteRef"] != nil: // an ExternalSecret names the key to fill
	case key == "sops" && values["mac"] != nil,
		key == "patch" && patchesSecret(parent),
		strings.HasSuffix(key, "/last-applied-configuration"):
		return masked{v}
	case sops.IsCredentialName(key), key == "value" && sops.IsCredentialName(name):
		return s.maskCredential(v)
	}
	return s.mask(v)
}

// maskCredential masks the value of a field that is named like a credential. In a list or a map, that is each value
// but those that refer to a secret elsewhere.
func (s *secrets) maskCredential(v any) any {
	switch v := v.(type) {
	case map[string]any:
		out := make(map[string]any, len(v))
		// Beside a name or a path, a key selects an entry of a Secret.
		selects := v["value"] == nil && (v["name"] != nil || v["secretName"] != nil || v["path"] != nil)
		for key, item := range v {
			switch {
			case referenceKey().MatchString(key), key == "key" && selects, key == "stringData", v["kind"] == "Secret":
				out[key] = s.maskField(v, key, item)
			default:
				out[key] = s.maskCredential(item)
			}
		}
		return out
	case []any:
		out := make([]any, len(v))
		for i, item := range v {
			out[i] = s.maskCredential(item)
		}
		return out
	}
	if holdsCredential(v) {
		return masked{v}
	}
	return v
}

// namesSecret reports whether a field is one that may hold the name of a Secret.
func namesSecret(key string) bool {
	key = strings.ToLower(key)
	return strings.HasSuffix(key, "name") || strings.HasSuffix(key, "secret")
}

// embedsSecret reports whether a text holds, generates or patches a Secret. Nothing tells which of its parts are the values.
func embedsSecret(text string) bool {
	if lower := strings.ToLower(text); !strings.Contains(lower, "data") && !strings.Contains(lower, "secret") && !strings.Contains(lower, "last-applied") {
		return false
	}
	return secretParts().MatchString(text) || secretKind().MatchString(text) && dataKey().MatchString(text)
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

// patchesSecret reports whether an entry of `patches` has a target that may select a Secret.
func patchesSecret(entry map[string]any) bool {
	var n yaml.Node
	return n.Encode(map[string]any{"target": entry["target"]}) != nil || sops.MayPatchSecret(&n)
}

// maskFile returns the text of a file with its secrets hidden. A file that feeds a Secret, or looks like a secret,
// is masked whole. So is one in which a search of the lines misses what its YAML shows to be secret.
func (s *secrets) maskFile(artifact string, f tree.File) any {
	text := string(f.Data)
	if text == "" {
		return text
	}
	if s.isInput(artifact, f.Path) || embedsSecret(text) || s.setsVariable(text) || sops.IsEncrypted(s.parser, f.Data) {
		return masked{text}
	}
	docs, whole := documents(f.Data, s.parser)
	if (!whole || !areManifests(docs)) && secretFileName().MatchString(f.Path) {
		return masked{text}
	}
	shown := s.maskSpans(text)
	if r, ok := shown.(redacted); ok {
		left, isStillWhole := documents([]byte(r.shown), s.parser)
		if isStillWhole || !whole && len(left) >= len(docs) {
			docs = left
		}
	}
	// Any text that is no map or list parses as one scalar, with its lines run together.
	docs = slices.DeleteFunc(docs, func(doc any) bool {
		_, isText := doc.(string)
		return isText
	})
	if len(docs) > 0 && !reflect.DeepEqual(s.mask(docs), docs) {
		return masked{text}
	}
	return shown
}
