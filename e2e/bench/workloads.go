package main

import (
	"context"
	"fmt"
	"path/filepath"
)

// workload yields rows that share their setup.
type workload struct {
	name string
	run  func(context.Context, *arena) ([]row, error)
}

var workloads = []workload{
	{"One app", oneApp},
	{"300 apps", manyApps},
	{"10,000 files", manyFiles},
	{"3,000 apps", scale},
	{throttledName, throttled},
}

const (
	apps = 300
	// shortRuns is for jobs of a fraction of a second, mediumRuns for those of about one, and longRuns for the rest.
	// The shell loop over all apps runs once: it is a mean of 300 already.
	shortRuns, mediumRuns, longRuns = 21, 9, 3
	// pings is what a login to a registry without passwords costs.
	pings = 1
)

func oneApp(ctx context.Context, a *arena) ([]row, error) {
	repo, err := a.monorepo(ctx, 1)
	if err != nil {
		return nil, err
	}
	base := filepath.Join(repo, "apps", appName(0), "base")
	got, err := a.race(ctx,
		contender{shortRuns, func() job { return a.pushApps(repo, 1, a.unique("ours"), a.fresh("cache"), "pushed") }},
		contender{shortRuns, func() job { return a.shellLoop("push", repo, 1, a.unique("peer")) }},
		contender{shortRuns, func() job { return a.pushUnchecked(base, a.unique("ours")) }},
		contender{shortRuns, func() job { return a.fluxArtifact("push", base, a.unique("peer")) }},
	)
	if err != nil {
		return nil, err
	}
	return []row{versus("One app, checked", got[0], got[1], 1.5), versus("One app, --no-check", got[2], got[3], 1.2)}, nil
}

func (a *arena) pushUnchecked(path, repository string) job {
	return a.push(a.dir, a.fresh("cache"), expectation{1, "pushed", 0}, nil,
		a.url(repository)+":latest", "--no-check", "--path="+path, "--source="+sourceURL, "--revision="+revision)
}

func manyApps(ctx context.Context, a *arena) ([]row, error) {
	repo, err := a.monorepo(ctx, apps)
	if err != nil {
		return nil, err
	}
	var prefix, warm string
	got, err := a.race(ctx,
		contender{longRuns, func() job {
			prefix, warm = a.unique("ours"), a.fresh("cache")
			return a.pushApps(repo, apps, prefix, warm, "pushed")
		}},
		contender{1, func() job { return a.shellLoop("push", repo, apps, "peer") }},
		contender{mediumRuns, func() job { return a.pushApps(repo, apps, prefix, a.fresh("cache"), "unchanged") }},
		contender{mediumRuns, func() job { return a.pushApps(repo, apps, prefix, warm, "unchanged") }},
		contender{1, func() job { return a.shellLoop("diff", repo, apps, "peer") }},
	)
	if err != nil {
		return nil, err
	}
	return []row{
		versus("300 apps, first push", got[0], got[1], 5).and("10 requests each", got[0].requests <= 10*apps),
		versus("300 apps, unchanged, cold cache", got[2], got[4], 25).and("1 request each", got[2].requests <= apps+pings),
		versus("300 apps, unchanged, warm cache", got[3], got[4], 60),
	}, nil
}

func manyFiles(ctx context.Context, a *arena) ([]row, error) {
	dir, err := a.largeTree()
	if err != nil {
		return nil, err
	}
	var ours, peer string
	got, err := a.race(ctx,
		contender{mediumRuns, func() job { ours = a.unique("ours"); return a.pushUnchecked(dir, ours) }},
		contender{mediumRuns, func() job { peer = a.unique("peer"); return a.fluxArtifact("push", dir, peer) }},
	)
	if err != nil {
		return nil, err
	}
	ourLayer, err := a.registry.layerSize(ctx, ours)
	if err != nil {
		return nil, err
	}
	peerLayer, err := a.registry.layerSize(ctx, peer)
	if err != nil {
		return nil, err
	}
	growth := float64(ourLayer)/float64(peerLayer) - 1
	r := versus("10,000 files, 100 MB, --no-check", got[0], got[1], 4).and("layer +10%", growth <= 0.10)
	r.note = fmt.Sprintf(", layer %+.1f%%", 100*growth)
	return []row{r}, nil
}

// scale takes fluxpack itself, on a tenth of the apps, for the peer.
func scale(ctx context.Context, a *arena) ([]row, error) {
	var contenders []contender
	for _, n := range []int{10 * apps, apps} {
		repo, err := a.monorepo(ctx, n)
		if err != nil {
			return nil, err
		}
		var prefix string
		contenders = append(contenders,
			contender{longRuns, func() job { prefix = a.unique("ours"); return a.pushApps(repo, n, prefix, a.fresh("cache"), "pushed") }},
			contender{longRuns, func() job { return a.pushApps(repo, n, prefix, a.fresh("cache"), "unchanged") }},
		)
	}
	got, err := a.race(ctx, contenders...)
	if err != nil {
		return nil, err
	}
	var rows []row
	for i, name := range []string{"3,000 apps against 300, first push", "3,000 apps against 300, unchanged"} {
		large, small := got[i], got[i+2]
		ratio := large.time.Seconds() / small.time.Seconds()
		r := row{name: name, ours: large, peer: small, ratio: ratio, note: " the time", goal: "at most 11x", met: ratio <= 11}
		rows = append(rows, r.and("1 GiB", large.peak < 1<<30))
	}
	return rows, nil
}
