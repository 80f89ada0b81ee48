package main

import (
	"context"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
)

const (
	// writesPerSecond is ECR's default limit on manifests.
	writesPerSecond = 10
	// signedWrites are those of one app: its content tag, two signatures, the index of referrers, latest, and its history.
	signedWrites = 6
)

// throttled pushes signed apps through a proxy that limits writes of manifests. Its peer is the least time that the limit allows.
func throttled(ctx context.Context, a *arena) ([]row, error) {
	repo, err := a.checkout(ctx, monorepo(apps))
	if err != nil {
		return nil, err
	}
	key, password := a.fresh("key"), "COSIGN_PASSWORD=bench"
	cosign := a.tool("cosign")
	if _, _, err := a.exec(ctx, a.dir, []string{password}, cosign, "generate-key-pair", "--output-key-prefix="+key); err != nil {
		return nil, err
	}

	var accepted, refused atomic.Int64
	bucket := registrytest.TokenBucket(writesPerSecond, 2)
	limit := registrytest.When(registrytest.IsManifestWrite, registrytest.RateLimit(func() bool {
		if bucket() {
			accepted.Add(1)
			return true
		}
		refused.Add(1)
		return false
	}, "1"))
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: a.registry.host})
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { limit(w, r, forward) }))
	defer proxy.Close()

	env := []string{password, "DESTINATION=oci://" + proxy.Listener.Addr().String() + "/ours"}
	want := outcome{pushed: apps, objects: objectsPerApp * apps}
	ours, err := a.measure(ctx, a.fluxpackJob(repo, a.fresh("cache"), env, want, "push", "--sign-key="+key+".key"))
	if err != nil {
		return nil, err
	}
	if accepted.Load() != signedWrites*apps {
		return nil, fmt.Errorf("fluxpack wrote %d manifests, not %d", accepted.Load(), signedWrites*apps)
	}
	least := sample{time: signedWrites * apps * time.Second / writesPerSecond}
	name := fmt.Sprintf("300 signed apps, 10 manifests a second, %d writes refused", refused.Load())
	return []row{atMost(name, ours, least, 1.3)}, nil
}
