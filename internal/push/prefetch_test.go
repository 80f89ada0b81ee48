package push_test

import (
	"fmt"
	"testing"
	"time"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/report"
)

func TestPrefetchServesOnlyATagThatStays(t *testing.T) {
	r := start(t)
	one, two, late := build(t, "1", "a"), build(t, "2", "b"), build(t, "3", "c")
	var targets []push.Target
	var tags []ociref.Ref
	for i := range 40 {
		target := r.target(fmt.Sprint("app", i), one, "latest")
		targets, tags = append(targets, target), append(tags, target.Repository.WithTag("latest"))
	}
	if _, err := r.run(targets...); err != nil {
		t.Fatal(err)
	}
	if prefetched := push.Prefetch(t.Context(), r.client(), tags[:3]); prefetched != nil || len(r.Requests()) > 0 {
		t.Errorf("a prefetch of three tags sent %v", r.Requests())
	}
	prefetched := push.Prefetch(t.Context(), r.client(), tags)

	// Another pipeline moves a tag that this one is about to move.
	r.push(r.target("app0", late, "latest"), report.Pushed, late.Manifest.Digest)
	targets[0].Artifact = two
	// The prefetch has one of this target's two tags.
	targets[1].Tags = []string{"latest", "v1"}

	plans, err := push.Prepare(t.Context(), r.client(), targets, prefetched)
	if err != nil {
		t.Fatal(err)
	}
	if held := plans[0].Replaced; len(held) != 1 || held[0].Digest != late.Manifest.Digest {
		t.Errorf("the guards would judge %+v, not %s", held, late.Manifest.Digest)
	}
	if got := r.count("/manifests/latest"); got != 2 || plans[1].Status != report.Tagged || plans[2].Status != report.Unchanged {
		t.Errorf("%d tags were read again, and the statuses are %s and %s", got, plans[1].Status, plans[2].Status)
	}

	// A long build: by its end, another pipeline has moved a tag that seemed to stay.
	prefetched.Since = prefetched.Since.Add(-31 * time.Second)
	r.push(r.target("app2", late, "latest"), report.Pushed, late.Manifest.Digest)
	if plans, err = push.Prepare(t.Context(), r.client(), targets, prefetched); err != nil {
		t.Fatal(err)
	}
	if plans[2].Status != report.Tagged || plans[2].PreviousDigest != late.Manifest.Digest {
		t.Errorf("an old prefetch gave the status %s over %s", plans[2].Status, plans[2].PreviousDigest)
	}
}
