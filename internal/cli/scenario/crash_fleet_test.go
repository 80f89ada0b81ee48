package scenario

import (
	"crypto/ecdsa"
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/oci/sign"
)

const signedFleetConfig = `version: 1
artifacts:
  - {name: a, url: "oci://${REG}/a", tags: [latest, stable], include: [{fromPath: a}]}
  - {name: b, url: "oci://${REG}/b", tags: [latest, stable], include: [{fromPath: b}]}
  - {name: root, url: "oci://${REG}/root", tags: [latest, stable], include: [{sync: [a, b]}]}
`

var fleetRepos = []string{"a", "b", "root"}

// signedFleet is two apps and a root that pins them. Its registry fails the
// test as soon as a write leaves a tag on something that a cluster cannot use.
type signedFleet struct {
	t         *testing.T
	dir, home string
	key       *ecdsa.PublicKey
	signer    *sign.Signer
	registry  *watchedRegistry
	// doing names the case under way, for messages.
	doing string
	// planted is a digest that the test itself left under a tag.
	planted string
}

func newSignedFleet(t *testing.T, options ...registrytest.Option) *signedFleet {
	t.Helper()
	f := &signedFleet{t: t, dir: t.TempDir(), home: t.TempDir(), doing: "without a fault"}
	f.registry = &watchedRegistry{options: options, afterWrite: f.checkTags}
	f.registry.restore(t, nil)
	server := httptest.NewServer(f.registry)
	t.Cleanup(server.Close)
	f.registry.host, f.registry.hangUp = server.Listener.Addr().String(), server.CloseClientConnections

	key, err := fleetKey()
	f.must(err)
	f.key, f.signer = key.public, key.signer
	f.write("cosign.key", key.file)
	f.write("fluxpack.yaml", signedFleetConfig)
	f.edit("1")
	return f
}

func (f *signedFleet) must(err error) {
	f.t.Helper()
	if err != nil {
		f.t.Fatal(err)
	}
}

func (f *signedFleet) write(name, text string) {
	f.must(os.MkdirAll(filepath.Dir(filepath.Join(f.dir, name)), 0o700))
	f.must(os.WriteFile(filepath.Join(f.dir, name), []byte(text), 0o600))
}

// edit gives both apps a value.
func (f *signedFleet) edit(value string) {
	for _, app := range []string{"a", "b"} {
		f.write(app+"/cm.yaml", fmt.Sprintf("{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: apps}, data: {value: %q}}\n",
			app, value))
	}
}

func (f *signedFleet) checkTags(store http.Handler, write registrytest.Request) {
	a := audit{store, f.key}
	for _, repo := range fleetRepos {
		judged := ""
		for _, tag := range []string{"latest", "stable"} {
			manifest := a.get(repo, "manifests", tag)
			if manifest == nil || digestOf(manifest) == f.planted || digestOf(manifest) == judged {
				continue
			}
			judged = digestOf(manifest)
			if err := a.usable(repo, digestOf(manifest)); err != nil {
				f.t.Errorf("%s: after %s, %s:%s is unusable: %v", f.doing, write, repo, tag, err)
			}
		}
	}
}

func (f *signedFleet) audit() audit { return audit{f.registry.store, f.key} }

// settled returns the tags, after checking that each artifact has one digest with one signature of each format.
func (f *signedFleet) settled() map[string]holding {
	f.t.Helper()
	tags := f.audit().tags(fleetRepos)
	for _, repo := range fleetRepos {
		want := holding{tags[repo+":latest"].Digest, signatures{Legacy: 1, Bundles: 1}}
		if tags[repo+":latest"] != want || tags[repo+":stable"] != want {
			f.t.Fatalf("%s: %s is not finished: %+v", f.doing, repo, tags)
		}
	}
	return tags
}

func (f *signedFleet) expectTags(want map[string]holding) {
	f.t.Helper()
	if diff := cmp.Diff(want, f.audit().tags(fleetRepos)); diff != "" {
		f.t.Errorf("%s: tags (-want +got):\n%s", f.doing, diff)
	}
}
