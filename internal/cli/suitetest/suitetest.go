// Package suitetest takes one config through its life on a registry, by the command line alone. The same steps run on
// the profiles of the test registry and on real registries.
package suitetest

import (
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"testing"
)

// Repositories are those that the steps write to, below Setup.Base.
var Repositories = []string{"app", "root", "mirror"}

// Setup is a registry, and the way to run fluxpack against it.
type Setup struct {
	// Base is a host and a path, below which Repositories are new or empty.
	Base string
	// Dir is where Run runs. It holds cosign.key and cosign.pub.
	Dir string
	// Run runs fluxpack with the registry's credentials and the key's password.
	Run func(t *testing.T, args ...string) (stdout, stderr string, exitCode int)

	// RefusesBundles says that the registry stores only legacy signatures.
	RefusesBundles bool
	// KeepsTags says that it cannot remove one tag of a manifest, and KeepsManifests that it cannot delete a tagged manifest.
	KeepsTags, KeepsManifests bool
}

// document has the fields of the commands' JSON that the steps look at.
type document struct {
	Artifacts []struct {
		Name, Status, Digest string
		Verification         struct{ Formats []string }
	}
	Findings []struct{ Severity, Rule, Message string }
	Tags     []struct{ Tag, Digest string }
	History  []move
}

type move struct{ Action, Digest string }

// suite is the state that one step leaves to the next.
type suite struct {
	Setup
	// apps and roots have the digests of the versions, oldest first.
	apps, roots []string
}

// Run runs the steps in order, and stops at the first that fails.
func Run(t *testing.T, setup Setup) {
	t.Helper()
	s := &suite{Setup: setup}
	s.write(t, "fluxpack.yaml", fmt.Sprintf(config, setup.Base))
	for _, step := range steps {
		if !t.Run(step.name, func(t *testing.T) { step.run(s, t) }) {
			return
		}
	}
}

const config = `version: 2
artifacts:
  - {name: app, url: "oci://%[1]s/app", include: [{fromPath: app}]}
  - {name: root, url: "oci://%[1]s/root", include: [{sync: app}]}
`

func (s *suite) url(reference string) string { return "oci://" + s.Base + "/" + reference }

func (s *suite) write(t *testing.T, name, content string) {
	t.Helper()
	path := filepath.Join(s.Dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		t.Fatal(err)
	}
	if err := os.WriteFile(path, []byte(content), 0o600); err != nil {
		t.Fatal(err)
	}
}

// edit gives the app new content.
func (s *suite) edit(t *testing.T, value string) {
	t.Helper()
	s.write(t, "app/cm.yaml", "{apiVersion: v1, kind: ConfigMap, metadata: {name: app, namespace: default}, data: {value: "+value+"}}\n")
}

// exits runs a command that must end with that code, and returns its JSON.
func (s *suite) exits(t *testing.T, want int, args ...string) (doc document) {
	t.Helper()
	stdout, stderr, code := s.Run(t, append(slices.Clip(args), "--output=json")...)
	if err := json.Unmarshal([]byte(stdout), &doc); err != nil || code != want {
		t.Fatalf("fluxpack %q: exit %d, want %d (%v)\n%s\n%s", args, code, want, err, stdout, stderr)
	}
	return doc
}

// publishes runs a command whose artifacts must all reach status, with no finding but that of a refused bundle.
func (s *suite) publishes(t *testing.T, status string, args ...string) document {
	t.Helper()
	doc := s.exits(t, 0, args...)
	if len(doc.Artifacts) == 0 {
		t.Fatalf("fluxpack %q reports no artifact", args)
	}
	for _, a := range doc.Artifacts {
		if a.Status != status {
			t.Errorf("fluxpack %q: %s is %s, want %s", args, a.Name, a.Status, status)
		}
	}
	for _, f := range doc.Findings {
		if f.Rule != "signature" || !s.RefusesBundles {
			t.Errorf("fluxpack %q: %+v", args, f)
		}
	}
	return doc
}

// release pushes a new signed version.
func (s *suite) release(t *testing.T, value string) {
	t.Helper()
	s.edit(t, value)
	doc := s.publishes(t, "pushed", "push", "--sign-key=cosign.key")
	s.apps, s.roots = append(s.apps, doc.Artifacts[0].Digest), append(s.roots, doc.Artifacts[1].Digest)
}

// holds demands that reference resolves to digest, is signed in every format that the registry stores, and can be pulled.
func (s *suite) holds(t *testing.T, reference, digest string) {
	t.Helper()
	formats := []string{"legacy", "bundle"}
	if s.RefusesBundles {
		formats = formats[:1]
	}
	got := s.exits(t, 0, "verify", s.url(reference), "--key=cosign.pub").Artifacts[0]
	if got.Digest != digest || !slices.Equal(got.Verification.Formats, formats) {
		t.Errorf("%s holds %s, signed as %q; want %s, signed as %q", reference, got.Digest, got.Verification.Formats, digest, formats)
	}
	s.exits(t, 0, "pull", s.url(reference), filepath.Join(t.TempDir(), "pulled"))
}

// tags returns those that `list` shows of a repository, sorted.
func (s *suite) tags(t *testing.T, repository string, flags ...string) (tags []string) {
	t.Helper()
	for _, tag := range s.exits(t, 0, append([]string{"list", s.url(repository)}, flags...)...).Tags {
		tags = append(tags, tag.Tag)
	}
	slices.Sort(tags)
	return tags
}
