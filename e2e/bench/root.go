package main

import (
	"context"
	"fmt"
	"strings"
)

// syncObjects are what a root holds for each app: an OCIRepository and a Kustomization.
const syncObjects = 2

// rootRuns are the runs of a fleet whose root pins every app.
type rootRuns struct {
	firstPush, push, diff, unchangedPush, unchangedDiff sample
}

func underRoot(ctx context.Context, a *arena) ([]row, error) {
	small, err := a.changeOneApp(ctx, 100)
	if err != nil {
		return nil, err
	}
	large, err := a.changeOneApp(ctx, 1000)
	if err != nil {
		return nil, err
	}
	return []row{
		atMost("One of 1,000 apps changes under a root: `push`, against none", large.push, large.unchangedPush, 2),
		atMost("One of 1,000 apps changes under a root: `diff`, against none", large.diff, large.unchangedDiff, 2),
		growth("1,000 apps under a root, first push", large.firstPush, small.firstPush),
		growth("1,000 apps under a root, one changes", large.push, small.push),
	}, nil
}

// changeOneApp publishes a fleet, and then commits a change to another app in each round. All runs share one cache.
// The diff and the push each get a change of their own, so that neither finds the other's work in the cache.
func (a *arena) changeOneApp(ctx context.Context, apps int) (rootRuns, error) {
	repo, err := a.checkout(ctx, rootedMonorepo(apps))
	if err != nil {
		return rootRuns{}, err
	}
	env, cache := a.destination(a.unique("ours")), a.fresh("cache")
	run := func(command string, want outcome) job {
		want.objects = (objectsPerApp + syncObjects) * apps
		return a.fluxpackJob(repo, cache, env, want, command)
	}
	firstPush, err := a.measure(ctx, run("push", outcome{pushed: apps + 1}))
	if err != nil {
		return rootRuns{}, err
	}

	app := 0
	scale := func(replicas int) error {
		const file = "production/resources.yaml"
		edit := strings.NewReplacer("APP", appName(app), "replicas: 3", fmt.Sprint("replicas: ", replicas))
		return a.commit(ctx, repo, files{"apps/" + appName(app) + "/" + file: edit.Replace(appFiles[file])})
	}
	got, err := a.race(ctx,
		contender{longRuns, func() job { return run("push", outcome{unchanged: apps + 1}) }},
		contender{longRuns, func() job { return run("diff", outcome{unchanged: apps + 1}) }},
		contender{longRuns, func() job {
			app++
			// The app's Deployment changes, and the digest in its OCIRepository.
			return prepared(run("diff", outcome{exitCode: 1, pushed: 2, unchanged: apps - 1, changed: 2}), scale(4))
		}},
		contender{longRuns, func() job { return prepared(run("push", outcome{pushed: 2, unchanged: apps - 1}), scale(5)) }},
	)
	if err != nil {
		return rootRuns{}, err
	}
	return rootRuns{firstPush: firstPush, unchangedPush: got[0], unchangedDiff: got[1], diff: got[2], push: got[3]}, nil
}
