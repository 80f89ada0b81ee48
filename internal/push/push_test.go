package push_test

import (
	"context"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/oci/registry"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/push/guard"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// rig is a registry that wants a token per repository. Each run gets a new client.
type rig struct {
	*registrytest.Registry
	t           *testing.T
	credentials string
	attempts    int
}

func start(t *testing.T, opts ...registrytest.Option) *rig {
	t.Helper()
	opts = append(opts, registrytest.BearerAuth("ci", "s3cret"), registrytest.Reader("viewer", "s3cret"))
	return &rig{Registry: registrytest.Start(t, opts...), t: t, credentials: "ci:s3cret"}
}

func (r *rig) client() *registry.Client {
	r.Reset()
	return registry.New(registry.Options{
		Hosts: map[string]registry.Host{r.Host: {Credentials: r.credentials}},
		Retry: transport.Retry{Attempts: r.attempts, Backoff: time.Microsecond},
	})
}

func (r *rig) target(path string, artifact *pack.Artifact, tags ...string) push.Target {
	return push.Target{Name: path + ":" + strings.Join(tags, ","), Repository: r.Repository(path), Tags: tags, Artifact: artifact}
}

func (r *rig) run(targets ...push.Target) ([]*push.Plan, error) {
	client := r.client()
	plans, err := push.Prepare(r.t.Context(), client, targets, nil)
	if err != nil {
		return nil, err
	}
	return plans, push.Apply(r.t.Context(), client, guarded(r.t.Context(), client, plans), nil, nil)
}

// push runs one target and checks its status, and that its tags hold digest.
func (r *rig) push(target push.Target, status report.Status, digest string) *push.Plan {
	r.t.Helper()
	plans, err := r.run(target)
	if err != nil {
		r.t.Fatal(err)
	}
	r.check(plans[0], status, digest)
	if status == report.Unchanged && r.Writes() > 0 {
		r.t.Errorf("unchanged, but sent %v", r.Requests())
	}
	return plans[0]
}

func (r *rig) check(p *push.Plan, status report.Status, digest string) {
	r.t.Helper()
	if p.Status != status || p.Digest != digest {
		r.t.Errorf("%s: %s as %s, want %s as %s", p.Name, p.Status, p.Digest, status, digest)
	}
	for _, tag := range p.Tags {
		r.holds(p.Repository.Path, tag, digest)
	}
}

func (r *rig) holds(path, tag, digest string) {
	r.t.Helper()
	if got := r.Digest(path, tag); got != digest {
		r.t.Errorf("%s:%s holds %q, want %q", path, tag, got, digest)
	}
}

// count returns how many requests of the last run have a text in their method and path.
func (r *rig) count(text string) int { return strings.Count(fmt.Sprint(r.Requests()), text) }

func build(t *testing.T, content, revision string) *pack.Artifact {
	t.Helper()
	return buildWith(t, content, pack.Metadata{Revision: revision, ContentTag: true})
}

func buildWith(t *testing.T, content string, meta pack.Metadata) *pack.Artifact {
	t.Helper()
	files, err := tree.New([]tree.File{{Path: "app.yaml", Data: []byte(content)}})
	if err != nil {
		t.Fatal(err)
	}
	artifact, err := pack.Pack(files, meta)
	if err != nil {
		t.Fatal(err)
	}
	return artifact
}

// wantOne checks that err is a single finding with each text, and returns it.
func wantOne(t *testing.T, err error, rule report.Rule, texts ...string) report.Finding {
	t.Helper()
	found := report.Findings(err)
	if len(found) != 1 || found[0].Rule != rule {
		t.Fatalf("got %#v, want one finding under %q", found, rule)
	}
	for _, text := range texts {
		if !strings.Contains(found[0].Message+found[0].Remedy, text) {
			t.Errorf("%#v lacks %q", found[0], text)
		}
	}
	return found[0]
}

func TestLifeOfAnArtifact(t *testing.T) {
	r := start(t)
	one, two := build(t, "one", "r1"), build(t, "two", "r3")
	if p := r.push(r.target("app", one, "latest"), report.Pushed, one.Manifest.Digest); p.PreviousDigest != "" {
		t.Errorf("previous digest %q", p.PreviousDigest)
	}
	r.push(r.target("app", build(t, "one", "r2"), "latest"), report.Unchanged, one.Manifest.Digest)
	r.push(r.target("app", build(t, "one", "r2"), "latest", "v1", "v1"), report.Tagged, one.Manifest.Digest)
	if r.Writes() != 1 {
		t.Errorf("one new tag took %v", r.Requests())
	}
	if p := r.push(r.target("app", two, "latest"), report.Pushed, two.Manifest.Digest); p.PreviousDigest != one.Manifest.Digest {
		t.Errorf("previous digest %q", p.PreviousDigest)
	}
	if r.count("POST") != 1 {
		t.Errorf("the config was sent again: %v", r.Requests())
	}
	// A revert finds the first manifest under its content tag.
	r.push(r.target("app", build(t, "one", "r4"), "latest"), report.Tagged, one.Manifest.Digest)
	r.holds("app", one.ContentTag, one.Manifest.Digest)
	r.holds("app", two.ContentTag, two.Manifest.Digest)
}

func TestRequestBudget(t *testing.T) {
	const n = 40
	r := start(t)
	run := func(content, revision string, perArtifact int) {
		t.Helper()
		var targets []push.Target
		for i := range n {
			targets = append(targets, r.target(fmt.Sprint("app", i), build(t, fmt.Sprint(content, i), revision), "latest"))
		}
		if _, err := r.run(targets...); err != nil {
			t.Fatal(err)
		}
		// One ping, and one token per repository.
		if tokens, all := r.count(registrytest.TokenPath), len(r.Requests()); tokens != n || all != 1+n+n*perArtifact {
			t.Errorf("%s: %d requests with %d tokens, want %d per artifact and its token", revision, all, tokens, perArtifact)
		}
	}
	run("one", "first", 9)
	run("one", "unchanged", 1)
	run("two", "changed", 9)
}

func TestDryRunNeedsOnlyReadAccess(t *testing.T) {
	r := start(t)
	one := build(t, "one", "r1")
	r.push(r.target("app", one, "latest"), report.Pushed, one.Manifest.Digest)

	r.credentials = "viewer:s3cret"
	client := r.client()
	plans, err := push.Prepare(t.Context(), client,
		[]push.Target{r.target("app", one, "latest"), r.target("app", one, "v1"), r.target("new", one, "latest")}, nil)
	if err != nil {
		t.Fatal(err)
	}
	if got := fmt.Sprintln(plans[0].Status, plans[1].Status, plans[2].Status); got != "unchanged tagged pushed\n" || r.Writes() > 0 {
		t.Errorf("planned %s with %v", got, r.Requests())
	}
	denied := wantOne(t, push.Apply(t.Context(), client, guarded(t.Context(), client, plans), nil, nil), report.RuleRemote, "403")
	if got := fmt.Sprintln(plans[0].Status, plans[1].Status, plans[2].Status); got != "unchanged failed failed\n" ||
		denied.Artifact != plans[2].Name {
		t.Errorf("ended %s with %#v", got, denied)
	}
}

func TestBadTagsReachNoRegistry(t *testing.T) {
	r := start(t)
	one, two := build(t, "one", "r1"), build(t, "two", "r1")
	for want, targets := range map[string][]push.Target{
		"no tag":          {r.target("app", one)},
		"'+'":             {r.target("app", one, "1.4.0+ci.7")},
		"must never move": {r.target("app", one, two.ContentTag)},
		"would both":      {r.target("app", one, "a", "b"), r.target("app", two, "b")},
	} {
		_, err := r.run(targets...)
		wantOne(t, err, "tag", want)
		if got := r.Requests(); len(got) > 0 {
			t.Errorf("%s: sent %v", want, got)
		}
	}
}

func TestImmutableTags(t *testing.T) {
	r := start(t, registrytest.ImmutableTags())
	one := build(t, "one", "r1")
	r.push(r.target("app", one, "v1"), report.Pushed, one.Manifest.Digest)
	r.push(r.target("app", build(t, "one", "r2"), "v1"), report.Unchanged, one.Manifest.Digest)
	r.push(r.target("app", build(t, "one", "r3"), "v2", "v1"), report.Tagged, one.Manifest.Digest)
	_, err := r.run(r.target("app", build(t, "two", "r4"), "v1"))
	wantOne(t, err, report.RuleRemote, "app:v1", "push to a new tag")
}

func TestRefusedMediaTypesNameTheSwitch(t *testing.T) {
	standard := buildWith(t, "one", pack.Metadata{StandardTypes: true})
	r := start(t, registrytest.ConfigTypes(standard.Config.MediaType))
	_, err := r.run(r.target("a", build(t, "one", "r1"), "latest"), r.target("b", build(t, "one", "r1"), "latest"))
	wantOne(t, err, report.RuleRemote, "MANIFEST_INVALID", "mediaTypes: oci", "--media-types oci")
	r.push(r.target("a", standard, "latest"), report.Pushed, standard.Manifest.Digest)
}

// guarded passes plans through guards that allow everything, and that find nothing published.
func guarded(ctx context.Context, client *registry.Client, plans []*push.Plan) []push.Guarded {
	policy := guard.Policy{Leave: guard.Leave{AllowOlder: true, AllowOverwrite: true}}
	all := make([]push.Guarded, len(plans))
	for i, p := range plans {
		all[i] = push.Guard(ctx, client, p, policy, func(context.Context, push.Held) (guard.Change, error) { return guard.Change{}, nil })
	}
	return all
}
