package scenario

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/ecdsa"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strings"

	v1 "github.com/google/go-containerregistry/pkg/v1"
)

// audit reads a registry as a cluster would. It shares no code with the
// product, so the two cannot agree on a mistake.
type audit struct {
	store http.Handler
	key   *ecdsa.PublicKey
}

// signatures counts those of a manifest, by format.
type signatures struct{ Legacy, Bundles, Invalid int }

// holding is what a tag points at.
type holding struct {
	Digest     string
	Signatures signatures
}

var pinRE = regexp.MustCompile(`(?s)url: oci://[^/]+/(\w+)\n.*?digest: (sha256:[0-9a-f]{64})`)

func digestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// get returns nil for what the registry lacks.
func (a audit) get(repo, kind, name string) []byte {
	got := httptest.NewRecorder()
	a.store.ServeHTTP(got, httptest.NewRequestWithContext(context.Background(), http.MethodGet, "/v2/"+repo+"/"+kind+"/"+name, nil))
	if got.Code != http.StatusOK {
		return nil
	}
	return got.Body.Bytes()
}

// decoded returns the zero value for what is missing or malformed.
func decoded[T any](data []byte) T {
	var value T
	_ = json.Unmarshal(data, &value)
	return value
}

// usable says why a cluster could not fetch and verify a manifest, or one that it pins.
func (a audit) usable(repo, digest string) error {
	m := decoded[v1.Manifest](a.get(repo, "manifests", digest))
	if len(m.Layers) != 1 {
		return fmt.Errorf("%s@%s is missing", repo, digest)
	}
	for _, blob := range []v1.Descriptor{m.Config, m.Layers[0]} {
		if digestOf(a.get(repo, "blobs", blob.Digest.String())) != blob.Digest.String() {
			return fmt.Errorf("%s@%s lacks the blob %s", repo, digest, blob.Digest)
		}
	}
	if s := a.signatures(repo, digest); s.Legacy == 0 || s.Bundles == 0 {
		return fmt.Errorf("%s@%s has the signatures %+v", repo, digest, s)
	}
	if repo != "root" {
		return nil
	}
	layer, err := gzip.NewReader(bytes.NewReader(a.get(repo, "blobs", m.Layers[0].Digest.String())))
	if err != nil {
		return err
	}
	files, err := io.ReadAll(layer)
	if err != nil {
		return err
	}
	pins := pinRE.FindAllStringSubmatch(string(files), -1)
	if len(pins) != 2 {
		return fmt.Errorf("root@%s pins %d apps", digest, len(pins))
	}
	for _, pin := range pins {
		if err := a.usable(pin[1], pin[2]); err != nil {
			return fmt.Errorf("pinned: %w", err)
		}
	}
	return nil
}

func (a audit) signatures(repo, digest string) signatures {
	var s signatures
	count := func(format *int, signed, signature []byte) {
		sum := sha256.Sum256(signed)
		if !ecdsa.VerifyASN1(a.key, sum[:], signature) || !bytes.Contains(signed, []byte(strings.TrimPrefix(digest, "sha256:"))) {
			format = &s.Invalid
		}
		*format++
	}
	tag := strings.Replace(digest, ":", "-", 1)
	for _, layer := range decoded[v1.Manifest](a.get(repo, "manifests", tag+".sig")).Layers {
		signature, _ := base64.StdEncoding.DecodeString(layer.Annotations["dev.cosignproject.cosign/signature"])
		count(&s.Legacy, a.get(repo, "blobs", layer.Digest.String()), signature)
	}
	for _, referrer := range a.referrers(repo, digest) {
		layers := decoded[v1.Manifest](a.get(repo, "manifests", referrer.Digest.String())).Layers
		if len(layers) != 1 {
			s.Invalid++
			continue
		}
		e := decoded[struct {
			DSSEEnvelope struct {
				PayloadType string
				Payload     []byte
				Signatures  [1]struct{ Sig []byte }
			}
		}](a.get(repo, "blobs", layers[0].Digest.String())).DSSEEnvelope
		count(&s.Bundles, fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(e.PayloadType), e.PayloadType, len(e.Payload), e.Payload),
			e.Signatures[0].Sig)
	}
	return s
}

// referrers asks the API, whose pages in registrytest hold one entry, or else reads the index that stands in for it.
func (a audit) referrers(repo, digest string) []v1.Descriptor {
	var all []v1.Descriptor
	for {
		page := a.get(repo, "referrers", fmt.Sprintf("%s?page=%d", digest, len(all)))
		if page == nil {
			return decoded[v1.IndexManifest](a.get(repo, "manifests", strings.Replace(digest, ":", "-", 1))).Manifests
		}
		entries := decoded[v1.IndexManifest](page).Manifests
		if len(entries) == 0 {
			return all
		}
		all = append(all, entries...)
	}
}

// tags returns every REPO:TAG. Signatures are random, so a tag that holds them has only its name.
func (a audit) tags(repos []string) map[string]holding {
	state := map[string]holding{}
	for _, repo := range repos {
		for _, tag := range decoded[struct{ Tags []string }](a.get(repo, "tags", "list")).Tags {
			var h holding
			if !strings.HasPrefix(tag, "sha256-") {
				h.Digest = digestOf(a.get(repo, "manifests", tag))
				h.Signatures = a.signatures(repo, h.Digest)
			}
			state[repo+":"+tag] = h
		}
	}
	return state
}
