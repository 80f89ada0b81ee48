package pipeline

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/report"
)

// notary is a signer that only takes notes. It fails on the repository refuses.
type notary struct {
	mu      sync.Mutex
	signed  []string
	refuses string
}

func (n *notary) Ensure(_ context.Context, _ *registry.Client, repo ociref.Repository, manifest pack.Blob) ([]report.Finding, error) {
	if repo.Path == n.refuses {
		return nil, errors.New("no signature")
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.signed = append(n.signed, repo.WithDigest(manifest.Digest).URL())
	slices.Sort(n.signed)
	return nil, nil
}

func (s site) promote(from Origin, signer *notary, names ...string) *report.Report {
	return Promote(s.t.Context(), s.request(nil, names...), from, Publishing{Tags: []string{"production"}, Signer: signer})
}

func (s site) address(repo string) Origin {
	return Origin{Ref: new(s.Repository(repo).WithTag("latest"))}
}

func pinsAnnotation(ref ociref.Ref) map[string]string {
	return map[string]string{pack.PinnedAnnotation: fmt.Sprintf("[%q]", ref)}
}

func TestPromoteSignsWhatIsPinned(t *testing.T) {
	s := newSite(t, "{name: app, url: 'REG/app', include: [{fromPath: .}]}, "+
		"{name: mid, url: 'REG/mid', include: [{sync: app}]}, {name: root, url: 'REG/root', include: [{sync: mid}]}")
	saved := s.passed(Push(t.Context(), s.request(appFiles("a", "@.yaml")), Publishing{}, ""))
	want := []string{saved.Artifacts[0].URL, saved.Artifacts[1].URL, saved.Artifacts[2].URL}
	s.passed(Push(t.Context(), s.request(appFiles("ab", "@.yaml"), "app"), Publishing{}, ""))

	s.refused(s.promote(Origin{Tag: "latest"}, &notary{refuses: "app"}, "root"), "no signature")
	// The app's tag latest has moved on, so only the report has what to promote it to.
	for _, c := range []struct {
		name, appTag string
		from         Origin
	}{{"tag", "", Origin{Tag: "latest"}}, {"address", "", s.address("root")}, {"report", saved.Artifacts[0].Digest, Origin{Report: saved}}} {
		signer := &notary{}
		s.passed(s.promote(c.from, signer, "root"))
		if !slices.Equal(signer.signed, want) || s.Digest("app", "production") != c.appTag ||
			s.Digest("root", "production") != saved.Artifacts[2].Digest {
			t.Errorf("from the %s: signed %v, want %v; requests %v", c.name, signer.signed, want, s.Requests())
		}
	}
	if s.Digest("mid", "production") != saved.Artifacts[1].Digest {
		t.Error("mid's tag holds what is pinned, yet it was not promoted")
	}
}

func TestPromoteNeedsEveryPinnedDigest(t *testing.T) {
	s := newSite(t, "{name: root, url: 'REG/root', include: [{fromPath: .}]}")
	layer := foreignLayer(appFiles("a", "@.yaml"))
	for want, app := range map[string]string{
		"is missing":    "sha256:" + strings.Repeat("0", 64),
		"cannot unpack": s.Publish("app", "latest", nil, registrytest.Layer{MediaType: registrytest.FluxContent, Data: []byte("junk")}),
	} {
		mid := s.Publish("mid", "latest", pinsAnnotation(s.Repository("app").WithDigest(app)), layer)
		s.Publish("root", "latest", pinsAnnotation(s.Repository("mid").WithDigest(mid)), layer)
		s.refused(s.promote(Origin{Tag: "latest"}, &notary{}), want)
	}
}

func TestPromoteFindsPinsBesideACopy(t *testing.T) {
	s, origin := newSite(t, "{name: root, url: 'REG/root', include: [{fromPath: .}]}"), registrytest.Start(t)
	layer := foreignLayer(appFiles("a", "@.yaml"))
	app := origin.Publish("app", "latest", nil, layer)
	s.Publish("root", "latest", pinsAnnotation(origin.Repository("app").WithDigest(app)), layer)
	for _, holder := range []*registrytest.Registry{origin, s.Registry} {
		holder.Publish("app", "latest", nil, layer)
		signer := &notary{}
		if s.passed(s.promote(s.address("root"), signer)); !slices.Contains(signer.signed, holder.Repository("app").WithDigest(app).URL()) {
			t.Errorf("signed %v, and not the app on %s", signer.signed, holder.Host)
		}
	}
}

func TestPromoteTakesAlongWhatIsFollowedByTag(t *testing.T) {
	s := newSite(t, "{name: root, url: 'REG/root', include: [{sync: app, pin: tag}]}, {name: app, url: 'REG/app', tags: [production], "+
		"include: [{fromPath: .}]}")
	s.passed(Push(t.Context(), s.request(appFiles("a", "@.yaml")), Publishing{Tags: []string{"staging"}}, ""))
	s.passed(s.promote(Origin{Tag: "staging"}, &notary{}, "root"))
	writes := slices.DeleteFunc(s.Requests(), func(r registrytest.Request) bool { return !r.IsWrite() })
	if got := fmt.Sprint(writes); got != "[PUT /v2/app/manifests/production PUT /v2/root/manifests/production]" {
		t.Errorf("wrote %s", got)
	}
}

func TestBrokenArtifactIsNotPromoted(t *testing.T) {
	files := appFiles("a", "@.yaml")
	sound := foreignLayer(files)
	for name, data := range map[string][]byte{
		"junk": []byte("junk"), "cut short": sound.Data[:len(sound.Data)/2], "not compressed": tarOf(files),
	} {
		t.Run(name, func(t *testing.T) {
			s, signer := newSite(t, "{name: app, url: 'REG/app', include: [{fromPath: .}]}"), &notary{}
			broken := registrytest.Layer{MediaType: registrytest.FluxContent, Data: data}
			s.Publish("app", "latest", nil, broken)
			s.refused(s.promote(s.address("app"), signer), "broken artifact")
			s.Publish("app", "production", nil, sound)
			if s.refused(s.promote(s.address("app"), signer), "broken artifact"); len(signer.signed) > 0 {
				t.Errorf("signed %v", signer.signed)
			}

			// One that is tagged already can be replaced.
			s.Publish("app", "production", nil, broken)
			s.Publish("app", "latest", nil, sound)
			s.passed(s.promote(s.address("app"), signer))
		})
	}
}
