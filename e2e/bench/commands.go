package main

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	sourceURL = "https://git.example.com/platform/apps"
	revision  = "main@sha1:0123456789abcdef0123456789abcdef01234567"
	// peerWorkers is the -P of the shell loop's xargs.
	peerWorkers = 8
)

// usage is the CPU time of some processes, and the peak memory of the largest, in bytes.
type usage struct {
	cpu  time.Duration
	peak int64
}

func (u usage) plus(other usage) usage { return usage{u.cpu + other.cpu, max(u.peak, other.peak)} }

// A job does the work that is timed.
type job func(context.Context) (usage, error)

// arena is a bench with a registry.
type arena struct {
	*bench
	registry *registry
}

func (a *arena) url(repository string) string { return "oci://" + a.registry.host + "/" + repository }

// destination is the environment in which a config publishes below prefix.
func (a *arena) destination(prefix string) []string { return []string{"DESTINATION=" + a.url(prefix)} }

// exec runs a program that knows nothing of the host's credentials, caches or CI. Its output is returned even if it fails.
func (b *bench) exec(ctx context.Context, dir string, env []string, program string, args ...string) ([]byte, usage, error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.dir, "TMPDIR=" + b.dir}, env...)
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("%s: %w\n%.2000s", cmd, err, &stderr)
	}
	state := cmd.ProcessState
	if state == nil {
		return nil, usage{}, err
	}
	return stdout, usage{state.UserTime() + state.SystemTime(), state.SysUsage().(*syscall.Rusage).Maxrss << 10}, err
}

// program returns the job of running a program that must succeed.
func (b *bench) program(path string, args ...string) job {
	return func(ctx context.Context) (usage, error) {
		_, used, err := b.exec(ctx, b.dir, nil, path, args...)
		return used, err
	}
}

// outcome is what fluxpack must report for its time to count.
type outcome struct {
	exitCode int
	// pushed and unchanged count artifacts. A diff gives each the status that a push would.
	pushed, unchanged int
	// objects were built by the checks, listed are in the output of "objects", and changed are in a diff.
	objects, listed, changed int
	// moves are the entries of "history".
	moves int
	// unchecked counts the findings that admit to work that was left out.
	errors, unchecked int
}

func outcomeOf(r report.Report) outcome {
	got := outcome{listed: len(r.Objects), moves: len(r.History)}
	for _, artifact := range r.Artifacts {
		switch artifact.Status {
		case "pushed":
			got.pushed++
		case "unchanged":
			got.unchanged++
		default:
		}
		for _, path := range artifact.Paths {
			if path.Objects != nil {
				got.objects += *path.Objects
			}
		}
	}
	if r.Diff != nil {
		for _, artifact := range r.Diff.Artifacts {
			got.changed += artifact.Objects.Changed
		}
	}
	for _, finding := range r.Findings {
		if finding.Severity == "error" {
			got.errors++
		} else if finding.Rule == "unchecked" {
			got.unchecked++
		}
	}
	return got
}

// fluxpackJob runs fluxpack in dir, and fails unless it reports what is wanted.
func (b *bench) fluxpackJob(dir, cache string, env []string, want outcome, args ...string) job {
	args = append(args, "--output=json", "--cache-dir="+cache)
	return func(ctx context.Context) (usage, error) {
		stdout, used, runErr := b.exec(ctx, dir, env, b.fluxpack, args...)
		var r report.Report
		if err := json.Unmarshal(stdout, &r); err != nil {
			return used, errors.Join(runErr, err)
		}
		got := outcomeOf(r)
		if exit, ok := errors.AsType[*exec.ExitError](runErr); ok {
			got.exitCode = exit.ExitCode()
		}
		if got != want {
			return used, errors.Join(fmt.Errorf("fluxpack %s reported %+v, not %+v", args[0], got, want), runErr)
		}
		return used, nil
	}
}

// fluxArtifact runs flux push artifact or flux diff artifact, which fails on a difference.
func (a *arena) fluxArtifact(verb, path, repository string) job {
	args := []string{verb, "artifact", a.url(repository) + ":latest", "--path=" + path}
	if verb == "push" {
		args = append(args, "--source="+sourceURL, "--revision="+revision)
	}
	return a.program(a.tool("flux"), args...)
}

// shellLoop builds each app with kustomize, and hands the result to flux.
func (a *arena) shellLoop(verb, repo string, apps int, prefix string) job {
	out := a.fresh("built")
	return xargs(apps, func(ctx context.Context, i int) (usage, error) {
		app := appName(i)
		built, building, err := a.exec(ctx, repo, nil, a.tool("kustomize"), "build", filepath.Join("apps", app, "production"))
		if err != nil {
			return usage{}, err
		}
		if err := writeFile(out, filepath.Join(app, "manifests.yaml"), string(built)); err != nil {
			return usage{}, err
		}
		used, err := a.fluxArtifact(verb, filepath.Join(out, app), prefix+"/"+app)(ctx)
		return used.plus(building), err
	})
}

// xargs returns the job of taking a step for each number below count, eight at a time.
func xargs(count int, step func(context.Context, int) (usage, error)) job {
	return func(ctx context.Context) (usage, error) {
		var mu sync.Mutex
		var total usage
		g, ctx := errgroup.WithContext(ctx)
		g.SetLimit(peerWorkers)
		for i := range count {
			g.Go(func() error {
				used, err := step(ctx, i)
				mu.Lock()
				defer mu.Unlock()
				total = total.plus(used)
				return err
			})
		}
		err := g.Wait()
		return total, err
	}
}
