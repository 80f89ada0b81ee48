package main

import (
	"context"
	"fmt"
	"maps"
	"path/filepath"
	"slices"
	"strings"
)

// oneArtifact is the config of the directory deploy, which is applied from the path PATH.
const oneArtifact = `version: 2
artifacts:
  - name: deploy
    include: [{fromPath: deploy}]
    paths: [PATH]
`

const configMap = `apiVersion: v1
kind: ConfigMap
metadata: {name: %s, namespace: default}
data: {region: %q}
`

const fluxKustomization = `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %[1]s, namespace: flux-system}
spec:
  interval: 10m
  prune: true
  path: ./apps/%[1]s
  targetNamespace: default
  sourceRef: {kind: OCIRepository, name: deploy}
`

const secret = `apiVersion: v1
kind: Secret
metadata: {name: %[1]s}
stringData:
  username: user-of-%[1]s
  password: %[2]s-password-of-%[1]s
`

func configFor(path string) string { return strings.Replace(oneArtifact, "PATH", path, 1) }

// plainObjects has one path with a file for each object, and no kustomization.
func plainObjects(count int) files {
	input := files{"fluxpack.yaml": configFor(".")}
	for i := range count {
		input["deploy/"+appName(i)+".yaml"] = fmt.Sprintf(configMap, appName(i), "north")
	}
	return input
}

// kustomizedObjects adds a kustomization that lists the objects and labels them.
func kustomizedObjects(count int) files {
	input := plainObjects(count)
	var text strings.Builder
	text.WriteString("labels: [{pairs: {team: shop}}]\nresources:\n")
	for _, path := range slices.Sorted(maps.Keys(input)) {
		if name, ok := strings.CutPrefix(path, "deploy/"); ok {
			text.WriteString("  - " + name + "\n")
		}
	}
	input["deploy/kustomization.yaml"] = text.String()
	return input
}

// kustomizations has a cluster's directory of Flux Kustomizations, each of which applies an app.
func kustomizations(count int) files {
	input := files{"fluxpack.yaml": configFor("cluster")}
	for i := range count {
		app := appName(i)
		input["deploy/cluster/"+app+".yaml"] = fmt.Sprintf(fluxKustomization, app)
		for path, text := range appFiles {
			if name, ok := strings.CutPrefix(path, "base/"); ok {
				input["deploy/apps/"+app+"/"+name] = strings.ReplaceAll(text, "APP", app)
			}
		}
	}
	return input
}

// undefinedVariables has one path in which every object uses a variable that nothing defines.
func undefinedVariables(count int) files {
	input := files{"fluxpack.yaml": configFor("{path: ., spec: {postBuild: {substitute: {REGION: north}}}}")}
	for i := range count {
		input["deploy/"+appName(i)+".yaml"] = fmt.Sprintf(configMap, appName(i), fmt.Sprintf("${REGION_%d}", i))
	}
	return input
}

// appsWithSecrets is a monorepo in which each app has a Secret, whose password starts with a word.
func appsWithSecrets(apps int, word string) files {
	input := monorepo(apps)
	input["fluxpack.yaml"] += "    check: {skip: [plain-secret]}\n"
	for i := range apps {
		base := "apps/" + appName(i) + "/base/"
		input[base+"secret.yaml"] = fmt.Sprintf(secret, appName(i), word)
		input[base+"kustomization.yaml"] = strings.Replace(input[base+"kustomization.yaml"], "[", "[secret.yaml, ", 1)
	}
	return input
}

// tenfold returns the row of a job at a size against the same at a tenth of it. prepare returns the maker of the jobs of one size.
func (a *arena) tenfold(ctx context.Context, name string, size int, prepare func(size int) (func() job, error)) ([]row, error) {
	var contenders []contender
	for _, n := range []int{size, size / 10} {
		next, err := prepare(n)
		if err != nil {
			return nil, err
		}
		contenders = append(contenders, contender{longRuns, next})
	}
	got, err := a.race(ctx, contenders...)
	if err != nil {
		return nil, err
	}
	return []row{growth(name, got[0], got[1])}, nil
}

// tenfoldCheck is tenfold for "fluxpack check" with a cold cache.
func (a *arena) tenfoldCheck(ctx context.Context, name string, size int, input func(int) files, want func(int) outcome) ([]row, error) {
	return a.tenfold(ctx, name, size, func(n int) (func() job, error) {
		repo, err := a.checkout(ctx, input(n))
		return func() job { return a.fluxpackJob(repo, a.fresh("cache"), nil, want(n), "check") }, err
	})
}

func manyObjects(ctx context.Context, a *arena) ([]row, error) {
	want := func(n int) outcome { return outcome{objects: n} }
	plain, err := a.tenfoldCheck(ctx, "3,000 objects in a path", 3000, plainObjects, want)
	if err != nil {
		return nil, err
	}
	kustomized, err := a.againstKustomize(ctx, 3000)
	return append(plain, kustomized...), err
}

// againstKustomize sets the growth of a build that needs a run of kustomize beside that of kustomize itself.
func (a *arena) againstKustomize(ctx context.Context, size int) ([]row, error) {
	var contenders []contender
	for _, n := range []int{size, size / 10} {
		repo, err := a.checkout(ctx, kustomizedObjects(n))
		if err != nil {
			return nil, err
		}
		contenders = append(contenders,
			contender{1, func() job { return a.fluxpackJob(repo, a.fresh("cache"), nil, outcome{objects: n}, "check") }},
			contender{1, func() job { return a.program(a.tool("kustomize"), "build", filepath.Join(repo, "deploy")) }},
		)
	}
	got, err := a.race(ctx, contenders...)
	if err != nil {
		return nil, err
	}
	peer := growth("`kustomize build` of the same", got[1], got[3]).withoutGoal()
	return []row{growth("3,000 objects with `labels`", got[0], got[2]), peer}, nil
}

func manyKustomizations(ctx context.Context, a *arena) ([]row, error) {
	want := func(n int) outcome { return outcome{objects: (1 + objectsPerApp) * n} }
	return a.tenfoldCheck(ctx, "1,000 Kustomizations", 1000, kustomizations, want)
}

func manyFindings(ctx context.Context, a *arena) ([]row, error) {
	want := func(n int) outcome { return outcome{exitCode: 2, objects: n, errors: n} }
	return a.tenfoldCheck(ctx, "1,000 findings", 1000, undefinedVariables, want)
}

// manySecrets compares a checkout in which every password has changed with its commit.
func manySecrets(ctx context.Context, a *arena) ([]row, error) {
	return a.tenfold(ctx, "`diff` of 500 apps with Secrets", 500, func(n int) (func() job, error) {
		repo, err := a.checkout(ctx, appsWithSecrets(n, "old"))
		if err != nil {
			return nil, err
		}
		want := outcome{exitCode: 1, objects: (objectsPerApp + 1) * n, changed: n}
		next := func() job {
			return a.fluxpackJob(repo, a.fresh("cache"), a.destination("ours"), want, "diff", "--base=HEAD")
		}
		return next, appsWithSecrets(n, "new").write(repo)
	})
}
