package main

import (
	"context"
	"fmt"
	"os"
)

// workload yields rows that share their setup.
type workload struct {
	name string
	run  func(context.Context, *arena) ([]row, error)
	// local ones make no request while they are timed, so latency means nothing to them.
	local bool
	// onRequest ones take too long for the usual run.
	onRequest bool
}

var workloads = []workload{
	{name: "300 apps", run: manyApps},
	{name: "One app", run: oneApp},
	{name: "10,000 files", run: manyFiles},
	{name: "Releases", run: manyReleases, local: true},
	{name: "Root", run: underRoot},
	{name: "Objects", run: manyObjects, local: true},
	{name: "Kustomizations", run: manyKustomizations, local: true},
	{name: "Findings", run: manyFindings, local: true},
	{name: "Secrets", run: manySecrets, local: true},
	{name: "Start", run: start, local: true},
	{name: "Throttled", run: throttled, onRequest: true},
}

const (
	apps = 300
	// shortRuns is for jobs of a fraction of a second, mediumRuns for those of about one, and longRuns for the rest.
	// A shell loop runs once: it is a mean of many commands already.
	shortRuns, mediumRuns, longRuns = 15, 5, 3
	// pings is what a login to a registry without passwords costs.
	pings = 1
)

func manyApps(ctx context.Context, a *arena) ([]row, error) {
	repo, err := a.checkout(ctx, monorepo(apps))
	if err != nil {
		return nil, err
	}
	var env []string
	var prefix, warm string
	unchanged := outcome{unchanged: apps, objects: objectsPerApp * apps}
	got, err := a.race(ctx,
		contender{longRuns, func() job {
			prefix, warm = a.unique("ours"), a.fresh("cache")
			env = a.destination(prefix)
			return a.fluxpackJob(repo, warm, env, outcome{pushed: apps, objects: objectsPerApp * apps}, "push")
		}},
		contender{1, func() job { return a.shellLoop("push", repo, apps, "peer") }},
		contender{mediumRuns, func() job { return a.fluxpackJob(repo, a.fresh("cache"), env, unchanged, "push") }},
		contender{mediumRuns, func() job { return a.fluxpackJob(repo, warm, env, unchanged, "push") }},
		contender{1, func() job { return a.shellLoop("diff", repo, apps, "peer") }},
		contender{mediumRuns, func() job { return a.registry.bareHeads(prefix, apps) }},
	)
	if err != nil {
		return nil, err
	}
	history := outcome{unchanged: apps, moves: apps}
	if _, err := a.fluxpackJob(repo, warm, env, history, "history")(ctx); err != nil {
		return nil, err
	}
	return []row{
		versus("300 apps, first push, with history", got[0], got[1], 5),
		versus("300 apps, unchanged, cold cache", got[2], got[4], 35).and("1 request each", got[2].requests <= apps+pings),
		versus("300 apps, unchanged, warm cache", got[3], got[4], 80),
		versus("The registry's answers to that run, with no fluxpack", got[5], got[4], 0).withoutGoal(),
	}, nil
}

func oneApp(ctx context.Context, a *arena) ([]row, error) {
	repo, err := a.checkout(ctx, monorepo(1))
	if err != nil {
		return nil, err
	}
	want := outcome{pushed: 1, objects: objectsPerApp}
	got, err := a.race(ctx,
		contender{shortRuns, func() job {
			return a.fluxpackJob(repo, a.fresh("cache"), a.destination(a.unique("ours")), want, "push")
		}},
		contender{shortRuns, func() job { return a.shellLoop("push", repo, 1, a.unique("peer")) }},
	)
	if err != nil {
		return nil, err
	}
	return []row{versus("One app, first push", got[0], got[1], 1.3)}, nil
}

func manyFiles(ctx context.Context, a *arena) ([]row, error) {
	dir := a.fresh("input")
	if err := writeLargeTree(dir, 10_000); err != nil {
		return nil, err
	}
	var ours, peer string
	got, err := a.race(ctx,
		contender{mediumRuns, func() job {
			ours = a.unique("ours")
			return a.fluxpackJob(a.dir, a.fresh("cache"), nil, outcome{pushed: 1}, "push", a.url(ours)+":latest",
				"--config-version=2", "--no-check", "--path="+dir, "--source="+sourceURL, "--revision="+revision)
		}},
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
	larger := float64(ourLayer)/float64(peerLayer) - 1
	name := fmt.Sprintf("10,000 files, 100 MB, `--no-check`; layer %+.0f%%", 100*larger)
	return []row{versus(name, got[0], got[1], 4).and("layer +10%", larger <= 0.10)}, nil
}

// start times a command that does nothing.
func start(ctx context.Context, a *arena) ([]row, error) {
	got, err := a.race(ctx,
		contender{shortRuns, func() job { return a.program(a.fluxpack, "--version") }},
		contender{shortRuns, func() job { return a.program(a.tool("flux"), "--version") }},
	)
	if err != nil {
		return nil, err
	}
	ours, err := os.Stat(a.fluxpack)
	if err != nil {
		return nil, err
	}
	peer, err := os.Stat(a.tool("flux"))
	if err != nil {
		return nil, err
	}
	name := fmt.Sprintf("Start of the binary, of %d MiB, against flux, of %d MiB", ours.Size()>>20, peer.Size()>>20)
	return []row{versus(name, got[0], got[1], 0).withoutGoal()}, nil
}
