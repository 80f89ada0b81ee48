package push_test

import (
	"bytes"
	"compress/gzip"
	"fmt"
	"io"
	"net/http"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/report"
)

func layer(data []byte) registrytest.Layer {
	return registrytest.Layer{MediaType: registrytest.FluxContent, Data: data}
}

// recompress returns the artifact's content in other bytes.
func recompress(t *testing.T, a *pack.Artifact) registrytest.Layer {
	t.Helper()
	in, err := gzip.NewReader(bytes.NewReader(a.Layer.Data))
	if err != nil {
		t.Fatal(err)
	}
	var data bytes.Buffer
	out := gzip.NewWriter(&data)
	out.Comment = "another compressor"
	if _, err := io.Copy(out, in); err != nil {
		t.Fatal(err)
	}
	if err := out.Close(); err != nil {
		t.Fatal(err)
	}
	return layer(data.Bytes())
}

func TestOtherCompressionIsKept(t *testing.T) {
	r, a := start(t), build(t, "one", "r1")
	r.push(r.target("annotated", a, "latest"), report.Unchanged, r.Publish("annotated", "latest", a.Annotations, recompress(t, a)))
	r.push(r.target("tagged", a, "latest"), report.Tagged, r.Publish("tagged", a.ContentTag, nil, recompress(t, a)))

	r.SetHook(registrytest.When(func(req *http.Request) bool { return strings.Contains(req.URL.Path, "/blobs/") }, registrytest.Truncate))
	_, err := r.run(r.target("annotated", a, "latest"))
	wantOne(t, err, report.RuleRemote, "cannot read blob")
}

func TestUnclaimedLayerIsNotDownloaded(t *testing.T) {
	r, a := start(t), build(t, "one", "r1")
	r.Publish("app", "latest", nil, layer([]byte("other")))
	r.push(r.target("app", a, "latest"), report.Pushed, a.Manifest.Digest)
	if r.count("GET /v2/app/blobs/") > 0 {
		t.Errorf("sent %v", r.Requests())
	}
}

func TestImpostorsAreNeitherKeptNorMoved(t *testing.T) {
	a, other := build(t, "one", "r1"), build(t, "two", "r1")
	layers := func(layers ...registrytest.Layer) func(*rig, string) string {
		return func(r *rig, tag string) string { return r.Publish("app", tag, a.Annotations, layers...) }
	}
	edited := func(old, with string) func(*rig, string) string {
		return func(r *rig, tag string) string {
			return r.Put("app", tag, a.Manifest.MediaType, bytes.Replace(a.Manifest.Data, []byte(old), []byte(with), 1))
		}
	}
	for name, publish := range map[string]func(*rig, string) string{
		"other layer":  layers(layer(other.Layer.Data)),
		"no gzip":      layers(layer([]byte("junk"))),
		"extra layer":  layers(layer(a.Layer.Data), layer(other.Layer.Data)),
		"other type":   layers(registrytest.Layer{MediaType: "text/plain", Data: a.Layer.Data}),
		"missing blob": edited(a.Layer.Digest, other.Layer.Digest),
		"malformed":    edited(a.Layer.Digest, "junk"),
		"wrong size":   edited(fmt.Sprintf(`"size":%d`, len(a.Layer.Data)), `"size":1`),
		"index": func(r *rig, tag string) string {
			return r.Put("app", tag, "application/vnd.oci.image.index.v1+json", a.Manifest.Data)
		},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t)
			publish(r, "latest")
			impostor := publish(r, a.ContentTag)
			p := r.push(r.target("app", a, "latest"), report.Pushed, a.Manifest.Digest)
			r.holds("app", a.ContentTag, impostor)
			if len(p.Warnings) != 1 || !strings.Contains(p.Warnings[0].Message, a.ContentTag) {
				t.Errorf("warnings: %#v", p.Warnings)
			}
		})
	}
}

func TestWhichManifestIsKept(t *testing.T) {
	r, a := start(t), build(t, "one", "r1")
	under := func(tag string) string {
		return r.Publish("app", tag, map[string]string{"under": tag}, layer(a.Layer.Data))
	}
	content, other, watched := under(a.ContentTag), under("other"), under("watched")
	r.push(r.target("app", a, "new"), report.Tagged, content)
	r.push(r.target("app", a, "newer", "other"), report.Tagged, other)
	r.push(r.target("app", a, "watched", "other"), report.Tagged, watched)
	r.holds("app", a.ContentTag, content)
}

func TestContentTagIsOptional(t *testing.T) {
	r := start(t)
	bare, tagged := buildWith(t, "one", pack.Metadata{}), build(t, "one", "r2")
	r.push(r.target("app", bare, "latest"), report.Pushed, bare.Manifest.Digest)
	r.holds("app", tagged.ContentTag, "")
	r.push(r.target("app", bare, "latest"), report.Unchanged, bare.Manifest.Digest)

	r.push(r.target("app", tagged, "latest"), report.Tagged, bare.Manifest.Digest)
	r.holds("app", tagged.ContentTag, bare.Manifest.Digest)
	r.push(r.target("app", tagged, "latest"), report.Unchanged, bare.Manifest.Digest)
}

func TestEqualContentInOneRepository(t *testing.T) {
	a, b := build(t, "one", "r1"), build(t, "one", "r2")
	t.Run("agrees on one manifest", func(t *testing.T) {
		r := start(t, registrytest.ImmutableTags())
		plans, err := r.run(r.target("app", a, "a"), r.target("app", b, "b"))
		if err != nil {
			t.Fatal(err)
		}
		r.check(plans[0], report.Pushed, a.Manifest.Digest)
		r.check(plans[1], report.Pushed, a.Manifest.Digest)
		if r.count("PUT /v2/app/manifests/") != 3 {
			t.Errorf("sent %v", r.Requests())
		}
	})
	t.Run("planned apart", func(t *testing.T) {
		r := start(t, registrytest.ImmutableTags())
		client := r.client()
		var plans []*push.Plan
		for _, target := range []push.Target{r.target("app", a, "a"), r.target("app", b, "b")} {
			more, err := push.Prepare(t.Context(), client, []push.Target{target}, nil)
			if err != nil {
				t.Fatal(err)
			}
			plans = append(plans, more...)
		}
		if err := push.Apply(t.Context(), client, guarded(t.Context(), client, plans), nil, nil); err != nil {
			t.Fatal(err)
		}
		r.holds("app", a.ContentTag, a.Manifest.Digest)

		// Tags that already differ stay so: agreeing would wake a cluster.
		plans, err := r.run(r.target("app", a, "a"), r.target("app", a, "b"), r.target("app", b, "c"))
		if err != nil {
			t.Fatal(err)
		}
		r.check(plans[0], report.Unchanged, a.Manifest.Digest)
		r.check(plans[1], report.Unchanged, b.Manifest.Digest)
		r.check(plans[2], report.Tagged, a.Manifest.Digest)
	})
}
