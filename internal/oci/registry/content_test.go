package registry_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"testing"

	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
)

func TestLayerSelection(t *testing.T) {
	const text, archive, flux = "text/plain", "application/vnd.oci.image.layer.v1.tar+gzip", registrytest.FluxContent
	tests := map[string]struct {
		layers []string
		ask    string
		want   int
		err    string
	}{
		"only layer":          {layers: []string{text}},
		"archive after text":  {layers: []string{text, archive}, want: 1},
		"Flux before others":  {layers: []string{archive, flux}, want: 1},
		"first of asked type": {layers: []string{flux, text, text}, ask: text, want: 1},
		"asked type missing":  {layers: []string{flux}, ask: text, err: flux},
		"ambiguous":           {layers: []string{text, archive, archive}, err: text},
		"no layer":            {err: "no layer"},
	}
	reg := registrytest.Start(t)
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			var layers []registrytest.Layer
			for i, mediaType := range tt.layers {
				layers = append(layers, registrytest.Layer{MediaType: mediaType, Data: []byte{byte(i)}})
			}
			digest := reg.Publish("app", "latest", map[string]string{"a": "b"}, layers...)
			got, err := connect(reg, "", registry.Host{}).Content(t.Context(), latest(reg.Host, "app"), tt.ask)
			if tt.err != "" {
				wantError(t, err, local, tt.err)
				return
			}
			if err != nil || got.Digest != digest || got.Annotations["a"] != "b" || got.MediaType != tt.layers[tt.want] ||
				got.Data[0] != byte(tt.want) {
				t.Errorf("got %+v, %v", got, err)
			}
		})
	}
}

func TestIndexResolvesAsInFlux(t *testing.T) {
	reg := registrytest.Start(t)
	child := func(arch string) string {
		digest := reg.Publish("app", arch, nil, registrytest.Layer{MediaType: registrytest.FluxContent, Data: []byte(arch)})
		return fmt.Sprintf(`{"mediaType": "application/vnd.oci.image.manifest.v1+json", "digest": %q, "platform": {"os": "linux", `+
			`"architecture": %q}}`, digest, arch)
	}
	index := func(children string) string {
		return reg.Put("app", "latest", "application/vnd.oci.image.index.v1+json", []byte(`{"schemaVersion": 2, "manifests": [`+children+`]}`))
	}
	c := connect(reg, "", registry.Host{})
	digest := index(child("arm64") + "," + child("amd64"))
	if got, err := c.Content(t.Context(), latest(reg.Host, "app"), ""); err != nil || got.Digest != digest || string(got.Data) != "amd64" {
		t.Errorf("got %+v, %v", got, err)
	}
	index(child("arm64"))
	_, err := c.Content(t.Context(), latest(reg.Host, "app"), "")
	wantError(t, err, local, "linux/amd64")
}

func TestMissingIsNotFound(t *testing.T) {
	reg := registrytest.Start(t)
	reg.Publish("app", "v1", nil, files)
	for _, path := range []string{"app", "other"} {
		_, err := connect(reg, "", registry.Host{}).Content(t.Context(), latest(reg.Host, path), "")
		wantError(t, err, local, "oci://"+reg.Host+"/"+path+":latest was not found")
		if !errors.Is(err, registry.ErrNotFound) {
			t.Errorf("%v is not ErrNotFound", err)
		}
	}
}

func TestDamagedDownloads(t *testing.T) {
	answer := func(body string) registrytest.Hook {
		return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) { _, _ = io.WriteString(w, body) }
	}
	tests := map[string]struct {
		path, err string
		hook      registrytest.Hook
	}{
		"cut token":      {registrytest.TokenPath, "unexpected EOF", registrytest.Truncate},
		"cut manifest":   {"/manifests/", "unexpected EOF", registrytest.Truncate},
		"cut layer":      {"/blobs/", "unexpected EOF", registrytest.Truncate},
		"short layer":    {"/blobs/", "got 3 of 9 bytes", answer("the")},
		"other layer":    {"/blobs/", "have digest", answer("THE FILES")},
		"other manifest": {"/manifests/", "has digest", answer("{}")},
		"login page":     {"/manifests/", "not a manifest", answer("<html>")},
	}
	for name, tt := range tests {
		t.Run(name, func(t *testing.T) {
			reg := registrytest.Start(t, registrytest.BearerAuth("ci", "s3cret"),
				registrytest.WithHook(registrytest.When(pathHas(tt.path), tt.hook)))
			ref := reg.Repository("app").WithDigest(reg.Publish("app", "latest", nil, files))
			c := connect(reg, reg.Host, registry.Host{Credentials: "ci:s3cret"})
			_, err := c.Content(t.Context(), ref, "")
			wantError(t, err, remote, tt.err)

			reg.SetHook(registrytest.When(firstTime(pathHas(tt.path)), tt.hook))
			if got, err := c.Content(t.Context(), ref, ""); err != nil || !slices.Equal(got.Data, files.Data) {
				t.Errorf("after one bad answer: %+v, %v", got, err)
			}
		})
	}
}

func TestDenialIsAbsenceOnlyWithProof(t *testing.T) {
	denied := refuse(403, "DENIED", "no")
	reg := registrytest.Start(t, registrytest.WithHook(registrytest.When(pathHas("/manifests/"), denied)))
	reg.Publish("app", "v1", nil, files)
	c := connect(reg, "", registry.Host{})
	for _, path := range []string{"app", "new"} {
		if _, err := c.Lookup(t.Context(), reg.Repository(path), "v2"); !errors.Is(err, registry.ErrNotFound) {
			t.Errorf("%s has no v2, got %v", path, err)
		}
	}
	_, err := c.Lookup(t.Context(), reg.Repository("app"), "v1")
	wantError(t, err, remote, "403")
	_, err = c.Content(t.Context(), reg.Repository("app").WithTag("v1"), "")
	wantError(t, err, remote, "403")
	_, err = c.Content(t.Context(), reg.Repository("app").WithTag("v2"), "")
	wantError(t, err, local, "not found")

	reg.SetHook(registrytest.When(pathHas("/app/"), denied))
	_, err = c.Lookup(t.Context(), reg.Repository("app"), "v2")
	wantError(t, err, remote, "403")
}

func TestTagsFollowPages(t *testing.T) {
	pages := func(last string) registrytest.Hook {
		return registrytest.When(pathHas("/tags/"), func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			tag, link := "a", `</v2/app/tags/list?last=a>; rel="next"`
			if r.FormValue("last") == "a" {
				tag, link = "b", last
			}
			w.Header().Set("Link", link)
			_, _ = fmt.Fprintf(w, `{"tags": [%q]}`, tag)
		})
	}
	reg := registrytest.Start(t, registrytest.WithHook(pages("")))
	c := connect(reg, "", registry.Host{})
	if got, err := c.Tags(t.Context(), reg.Repository("app")); err != nil || !slices.Equal(got, []string{"a", "b"}) {
		t.Errorf("got %v, %v", got, err)
	}
	reg.SetHook(pages(`</v2/app/tags/list?last=a>; rel="next"`))
	_, err := c.Tags(t.Context(), reg.Repository("app"))
	wantError(t, err, remote, "bad link")
}

func TestNextPageInAHeaderOfItsOwn(t *testing.T) {
	reg := registrytest.Start(t, registrytest.WithHook(registrytest.When(pathHas("/tags/"),
		func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			w.Header().Add("Link", `</v2/app/tags/list>; rel="first"`)
			if r.FormValue("last") == "" {
				w.Header().Add("Link", `</v2/app/tags/list?last=1>; rel="next"`)
			}
			_, _ = fmt.Fprintf(w, `{"tags": ["v%s"]}`, r.FormValue("last"))
		})))
	if got, err := connect(reg, "", registry.Host{}).Tags(t.Context(), reg.Repository("app")); err != nil ||
		!slices.Equal(got, []string{"v", "v1"}) {
		t.Errorf("got %v, %v", got, err)
	}
}

func TestRedirectedWriteIsNoSuccess(t *testing.T) {
	isTagging := func(r *http.Request) bool { return r.Method == http.MethodPut && pathHas("/manifests/")(r) }
	reg := registrytest.Start(t, registrytest.WithHook(registrytest.When(isTagging,
		func(w http.ResponseWriter, r *http.Request, _ http.Handler) {
			http.Redirect(w, r, "/v2/", http.StatusFound)
		})))
	wantError(t, writeAndRead(t.Context(), connect(reg, "", registry.Host{}), latest(reg.Host, "app")), remote, "a write was redirected")
}
