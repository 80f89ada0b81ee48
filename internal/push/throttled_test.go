package push_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/push"
	"github.com/fluxpack/fluxpack/internal/report"
)

func hundredApps(r *rig) []push.Target {
	var targets []push.Target
	for i := range 100 {
		name := fmt.Sprint("app", i)
		targets = append(targets, r.target(name, build(r.t, name, "r1"), "latest"))
	}
	return targets
}

// The limits are ECR's in kind, and higher so that the test is short. Package transport measures the pace.
func TestThrottledPushFinishes(t *testing.T) {
	for name, allow := range map[string]registrytest.Limiter{
		"token bucket": registrytest.TokenBucket(200, 2),
		"fixed window": registrytest.FixedWindow(2, 10*time.Millisecond),
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, registrytest.WithHook(registrytest.When(registrytest.IsManifestWrite, registrytest.RateLimit(allow, ""))))
			targets := hundredApps(r)
			plans, err := r.run(targets...)
			if err != nil {
				t.Fatal(err)
			}
			for i, p := range plans {
				r.check(p, report.Pushed, targets[i].Artifact.Manifest.Digest)
			}
			writes := 0
			for _, req := range r.Requests() {
				if req.IsWrite() && strings.Contains(req.Path, "/manifests/") {
					writes++
				}
			}
			if writes <= 2*len(targets) {
				t.Errorf("%d writes of manifests, so none was refused", writes)
			}
		})
	}
}

func TestRegistryThatRefusesEveryWriteIsReportedOnce(t *testing.T) {
	never := registrytest.RateLimit(func() bool { return false }, "")
	r := start(t, registrytest.WithHook(registrytest.When(registrytest.IsManifestWrite, never)))
	_, err := r.run(hundredApps(r)...)
	wantOne(t, err, report.RuleRemote, "429", "Rate exceeded", "rate limit")
}
