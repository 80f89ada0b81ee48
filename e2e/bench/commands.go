package main

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sync/errgroup"
)

const (
	sourceURL = "https://git.example.com/platform/apps"
	revision  = "main@sha1:0123456789abcdef0123456789abcdef01234567"
	// peerWorkers is the -P of the shell loop's xargs.
	peerWorkers = 8
)

// A job does the work that is timed, and returns the peak memory of its largest process, in bytes.
type job func(context.Context) (int64, error)

// arena is a bench with a registry.
type arena struct {
	*bench
	registry *registry
}

func (a *arena) url(repository string) string { return "oci://" + a.registry.host + "/" + repository }

// exec runs a program that knows nothing of the host's credentials, caches or CI.
func (b *bench) exec(ctx context.Context, dir string, env []string, program string, args ...string) (stdout []byte, peak int64, err error) {
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, program, args...)
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append([]string{"PATH=" + os.Getenv("PATH"), "HOME=" + b.dir, "TMPDIR=" + b.dir}, env...)
	if stdout, err = cmd.Output(); err != nil {
		return nil, 0, fmt.Errorf("%s: %w\n%s", cmd, err, &stderr)
	}
	return stdout, cmd.ProcessState.SysUsage().(*syscall.Rusage).Maxrss << 10, nil
}

// expectation is what a push must report for its time to count.
type expectation struct {
	artifacts int
	status    string
	// objects is what the check of each artifact must have built, or 0 for no check.
	objects int
}

// push runs fluxpack push in dir.
func (a *arena) push(dir, cache string, want expectation, env []string, args ...string) job {
	args = append([]string{"push", "--output=json", "--cache-dir=" + cache}, args...)
	return func(ctx context.Context) (int64, error) {
		stdout, peak, err := a.exec(ctx, dir, env, a.fluxpack, args...)
		if err != nil {
			return 0, err
		}
		var report struct {
			Artifacts []struct {
				Status string
				Paths  []struct{ Objects int }
			}
		}
		if err := json.Unmarshal(stdout, &report); err != nil {
			return 0, err
		}
		for _, artifact := range report.Artifacts {
			if got := (expectation{len(report.Artifacts), artifact.Status, artifact.Paths[0].Objects}); got != want {
				return 0, fmt.Errorf("fluxpack reported %+v, not %+v", got, want)
			}
		}
		return peak, nil
	}
}

// pushApps pushes every app of a monorepo below prefix.
func (a *arena) pushApps(monorepo string, apps int, prefix, cache, status string) job {
	return a.push(monorepo, cache, expectation{apps, status, 4}, []string{"DESTINATION=" + a.url(prefix)})
}

// fluxArtifact runs flux push artifact or flux diff artifact, which fails on a difference.
func (a *arena) fluxArtifact(verb, path, repository string) job {
	args := []string{verb, "artifact", a.url(repository) + ":latest", "--path=" + path}
	if verb == "push" {
		args = append(args, "--source="+sourceURL, "--revision="+revision)
	}
	return func(ctx context.Context) (int64, error) {
		_, peak, err := a.exec(ctx, a.dir, nil, a.flux, args...)
		return peak, err
	}
}

// shellLoop builds each app with kustomize, and hands the result to flux.
func (a *arena) shellLoop(verb, monorepo string, apps int, prefix string) job {
	out := a.fresh("built")
	return func(ctx context.Context) (int64, error) {
		peaks := make([]int64, apps)
		g, ctx := errgroup.WithContext(ctx)
		g.SetLimit(peerWorkers)
		for i := range apps {
			g.Go(func() error {
				app := appName(i)
				built, peak, err := a.exec(ctx, monorepo, nil, a.kustomize, "build", filepath.Join("apps", app, "production"))
				if err == nil {
					err = writeFile(out, filepath.Join(app, "manifests.yaml"), string(built))
				}
				if err == nil {
					peaks[i], err = a.fluxArtifact(verb, filepath.Join(out, app), prefix+"/"+app)(ctx)
				}
				peaks[i] = max(peaks[i], peak)
				return err
			})
		}
		err := g.Wait()
		return slices.Max(peaks), err
	}
}
