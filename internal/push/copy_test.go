package push_test

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/internal/artifact"
	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/report"
)

func copyOf(t *testing.T, from, to artifact.Address) *report.Report {
	t.Helper()
	src, err := artifact.Open(from, registry.New(registry.Options{}), limit.Limits{})
	if err != nil {
		t.Fatal(err)
	}
	return push.Copy(t.Context(), push.CopyRequest{From: src, To: to, Client: registry.New(registry.Options{})})
}

func tagAt(r *registrytest.Registry, repo, tag string) artifact.Address {
	return artifact.Address{Ref: r.Repository(repo).WithTag(tag)}
}

func textLayer(text string) registrytest.Layer {
	return registrytest.Layer{MediaType: registrytest.FluxContent, Data: []byte(text)}
}

func sigTag(digest string) string { return strings.Replace(digest, ":", "-", 1) + ".sig" }

func pinning(ref ociref.Ref) map[string]string {
	return map[string]string{pack.PinnedAnnotation: fmt.Sprintf("[%q]", ref)}
}

func TestRootTagMovesLast(t *testing.T) {
	src, elsewhere := registrytest.Start(t), registrytest.Start(t)
	app := elsewhere.Publish("app", "latest", nil, textLayer("app"))
	elsewhere.Publish("app", sigTag(app), nil, textLayer("signature of app"))
	root := src.Publish("root", "v1", pinning(elsewhere.Repository("app").WithDigest(app)), textLayer("root"))
	src.Publish("root", sigTag(root), nil, textLayer("signature of root"))

	for nth := int32(1); ; nth++ {
		var writes atomic.Int32
		dst := registrytest.Start(t, registrytest.ImmutableTags(), registrytest.WithHook(registrytest.When(
			func(r *http.Request) bool { return r.Method == http.MethodPut && writes.Add(1) == nth },
			func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				registrytest.Refuse(w, http.StatusForbidden, "DENIED", "no")
			})))
		rep := copyOf(t, tagAt(src, "root", "v1"), tagAt(dst, "root", ""))
		if writes.Load() < nth {
			if rep.Failed() || nth == 1 {
				t.Fatalf("with no refusal, after %d writes: %v", nth-1, rep.Findings)
			}
			return
		}
		if !rep.Failed() || dst.Digest("root", "v1") != "" {
			t.Fatalf("write %d was refused, yet the tag holds %q, with findings %v", nth, dst.Digest("root", "v1"), rep.Findings)
		}
		rep = copyOf(t, tagAt(src, "root", "v1"), tagAt(dst, "root", ""))
		if rep.Failed() || dst.Digest("root", "v1") != root || dst.Digest("app", app) != app ||
			dst.Digest("app", sigTag(app)) == "" || dst.Digest("root", sigTag(root)) == "" {
			t.Fatalf("a second run did not make up for write %d: %v", nth, rep.Findings)
		}
	}
}

func TestTagsThatFollowEachOther(t *testing.T) {
	src, dst := registrytest.Start(t), registrytest.Start(t)
	src.Publish("a", "v1", pinning(src.Repository("b").WithTag("v1")), textLayer("a"))
	b := src.Publish("b", "v1", pinning(src.Repository("a").WithTag("v1")), textLayer("b"))
	if rep := copyOf(t, tagAt(src, "a", "v1"), tagAt(dst, "root", "")); rep.Failed() || dst.Digest("b", "v1") != b {
		t.Errorf("b was not copied: %v", rep.Findings)
	}
}

func TestIndexThroughLayout(t *testing.T) {
	src, dst, layout := registrytest.Start(t), registrytest.Start(t), artifact.Address{Dir: t.TempDir()}
	child := src.Publish("app", "child", nil, textLayer("files"))
	src.Publish("app", sigTag(child), nil, textLayer("signature"))
	m, err := registry.New(registry.Options{}).Manifest(t.Context(), src.Repository("app").WithDigest(child))
	if err != nil {
		t.Fatal(err)
	}
	const indexType = "application/vnd.oci.image.index.v1+json"
	index := src.Put("app", "v1", indexType,
		fmt.Appendf(nil, `{"schemaVersion":2, "mediaType":%q, "manifests":[{"mediaType":%q,"digest":%q,"size":%d}]}`,
			indexType, m.MediaType, child, len(m.Raw)))
	if rep := copyOf(t, tagAt(src, "app", "v1"), layout); rep.Failed() {
		t.Fatal(rep.Findings)
	}
	rep := copyOf(t, layout, tagAt(dst, "app", ""))
	if rep.Failed() || dst.Digest("app", "v1") != index || dst.Digest("app", sigTag(child)) != src.Digest("app", sigTag(child)) {
		t.Fatalf("the index or its child's signature is missing: %v", rep.Findings)
	}

	if err := os.WriteFile(filepath.Join(layout.Dir, "blobs", "sha256", m.Layers[0].Digest.Hex), []byte("FILES"), 0o600); err != nil {
		t.Fatal(err)
	}
	rep = copyOf(t, layout, tagAt(dst, "damaged", ""))
	if !rep.Failed() || rep.Findings[0].Rule != "layout" || dst.Digest("damaged", "v1") != "" {
		t.Errorf("a damaged blob gave %v", rep.Findings)
	}
}

func TestContentTagNeverMoves(t *testing.T) {
	const tag = "content-0123456789abcdef"
	src, dst, layout := registrytest.Start(t), registrytest.Start(t), artifact.Address{Dir: t.TempDir()}
	first := src.Publish("app", tag, nil, textLayer("one"))
	for _, to := range []artifact.Address{tagAt(dst, "app", ""), layout, tagAt(dst, "app", tag)} {
		if rep := copyOf(t, tagAt(src, "app", tag), to); rep.Failed() {
			t.Fatalf("to %s: %v", to, rep.Findings)
		}
	}
	src.Publish("app", tag, nil, textLayer("two"))
	dst.Publish("app", sigTag(first), nil, textLayer("signature"))
	dst.Reset()
	for _, to := range []artifact.Address{
		tagAt(dst, "app", ""), layout, tagAt(dst, "app", "content-ffffffffffffffff"), tagAt(dst, "app", sigTag(first)),
	} {
		if rep := copyOf(t, tagAt(src, "app", tag), to); !rep.Failed() || rep.Findings[0].Rule != report.RuleCopy || dst.Writes() > 0 {
			t.Errorf("to %s: %d writes, and %v", to, dst.Writes(), rep.Findings)
		}
	}
}

func TestUnreadablePinStopsACopy(t *testing.T) {
	src, dst := registrytest.Start(t), registrytest.Start(t)
	for _, list := range []string{`["cut`, `{}`, `[1]`, `["HOST/app@sha256:short"]`, `["HOST/app"]`, `["me:hunter2@HOST/app:v1"]`} {
		mid := src.Publish("mid", "v1", map[string]string{pack.PinnedAnnotation: strings.ReplaceAll(list, "HOST", src.Host)}, textLayer("mid"))
		src.Publish("root", "v1", pinning(src.Repository("mid").WithDigest(mid)), textLayer("root"))
		rep := copyOf(t, tagAt(src, "root", "v1"), tagAt(dst, "root", ""))
		if got := fmt.Sprint(rep.Findings); !rep.Failed() || dst.Writes() > 0 ||
			!strings.Contains(got, pack.PinnedAnnotation) || !strings.Contains(got, "mid") || strings.Contains(got, "hunter2") {
			t.Errorf("%s: %d writes, and %s", list, dst.Writes(), got)
		}
	}
}

func TestCopyDoesNotDropTheOnlySignature(t *testing.T) {
	const bundle = "application/vnd.dev.sigstore.bundle.v0.3+json"
	src, dst := registrytest.Start(t), registrytest.Start(t, registrytest.Like(registrytest.GitLab))
	app, blob := src.Publish("app", "v1", nil, textLayer("{}")), ociref.DigestOf([]byte("{}"))
	referrer := fmt.Appendf(nil, `{"schemaVersion": 2,
		"config": {"mediaType": "application/vnd.oci.empty.v1+json", "digest": %[1]q, "size": 2},
		"layers": [{"mediaType": %[2]q, "digest": %[1]q, "size": 2}], "subject": {"digest": %[3]q}}`, blob, bundle, app)
	const image = "application/vnd.oci.image.manifest.v1+json"
	digest := src.Put("app", ociref.DigestOf(referrer), image, referrer)
	src.Put("app", registry.ReferrersTag(app), "application/vnd.oci.image.index.v1+json",
		fmt.Appendf(nil, `{"schemaVersion": 2, "manifests": [{"mediaType": %q, "digest": %q, "size": %d}]}`, image, digest, len(referrer)))

	rep := copyOf(t, tagAt(src, "app", "v1"), tagAt(dst, "app", ""))
	if !rep.Failed() || !strings.Contains(rep.Findings[0].Message, "no legacy signature") || dst.Digest("app", "v1") != "" {
		t.Errorf("the tag holds %q, with %v", dst.Digest("app", "v1"), rep.Findings)
	}
}
