// Package rig runs real Flux and real servers on loopback, with no containers,
// and drives the fluxpack binary against them as a black box.
//
// A cluster is etcd, kube-apiserver, source-controller and kustomize-controller,
// and the shared one has helm-controller too.
// It has no kubelet and no controller manager: objects are applied and pruned,
// but no pod runs and a deleted namespace never goes away.
//
// Methods that take a testing.TB fail that test when they cannot do their job.
package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
)

// patience bounds every wait. It is generous because only a failure spends it.
const patience = 3 * time.Minute

// Rig holds the servers that all tests share. Tests keep apart by taking their
// own namespace, repository or bucket, and can therefore run in parallel.
type Rig struct {
	Cluster  *Cluster
	Registry *Registry
	S3       *S3
	Git      *GitServer

	root     string // the checkout under test
	tools    string // what install.sh printed
	dir      string // state and logs; Close removes it
	fluxpack string
	fence    *fence
	servers  *group
}

// Start installs what is missing, builds the fluxpack in the checkout at root,
// and starts the shared servers. FLUXPACK_BIN names a binary to test instead.
func Start(ctx context.Context, root string) (*Rig, error) {
	root, err := filepath.Abs(root)
	if err != nil {
		return nil, err
	}
	install := exec.CommandContext(ctx, filepath.Join(root, "e2e", "install.sh"), "rig")
	install.Stderr = os.Stderr
	tools, err := install.Output()
	if err != nil {
		return nil, fmt.Errorf("%s: %w", install, err)
	}
	dir, err := os.MkdirTemp("", "fluxpack-e2e-")
	if err != nil {
		return nil, err
	}
	r := &Rig{root: root, tools: string(bytes.TrimSpace(tools)), dir: dir, fence: startFence()}
	r.servers = &group{rig: r, dir: dir}
	if err := r.start(ctx); err != nil {
		return nil, errors.Join(err, r.Close())
	}
	return r, nil
}

func (r *Rig) start(ctx context.Context) (err error) {
	// The compiler would starve starting servers into missing their own deadlines.
	if r.fluxpack, err = r.buildFluxpack(ctx); err != nil {
		return err
	}
	if r.Git, err = startGit(r.servers); err != nil {
		return err
	}
	g, ctx := errgroup.WithContext(ctx)
	g.Go(func() (err error) {
		r.Registry, err = startRegistry(ctx, r.servers)
		return err
	})
	g.Go(func() (err error) {
		r.S3, err = startS3(ctx, r.servers)
		return err
	})
	g.Go(func() (err error) {
		// Usual clusters accept privileged containers, and real releases have some.
		if r.Cluster, err = startCluster(ctx, r.servers, "--allow-privileged"); err != nil {
			return err
		}
		if err := r.Cluster.installCRDs(ctx); err != nil {
			return err
		}
		if err := r.Cluster.startControllers(ctx); err != nil {
			return err
		}
		// The other clusters sync real repositories, whose charts are not on loopback.
		return r.Cluster.startHelmController(ctx)
	})
	return g.Wait()
}

func (r *Rig) buildFluxpack(ctx context.Context) (string, error) {
	if path := os.Getenv("FLUXPACK_BIN"); path != "" {
		path, err := exec.LookPath(path)
		if err != nil {
			return "", fmt.Errorf("FLUXPACK_BIN: %w", err)
		}
		return filepath.Abs(path)
	}
	path := filepath.Join(r.dir, "fluxpack")
	build := exec.CommandContext(ctx, "go", "build", "-o", path, "./cmd/fluxpack")
	build.Dir = r.root
	if out, err := build.CombinedOutput(); err != nil {
		return "", fmt.Errorf("%s: %w\n%s", build, err, out)
	}
	return path, nil
}

// Close stops the shared servers and removes their state. It returns an error
// if one of them had died, or if any program tried to reach beyond loopback.
func (r *Rig) Close() error {
	if r.Git != nil {
		r.Git.server.Close()
	}
	return errors.Join(r.servers.stop(), r.fence.close(), os.RemoveAll(r.dir))
}

// Shared returns the path of test data kept in the directory "shared" beside
// the checkout, and skips the test when it is not there.
func (r *Rig) Shared(t testing.TB, name string) string {
	t.Helper()
	path := filepath.Join(r.root, "..", "shared", name)
	if _, err := os.Stat(path); err != nil {
		t.Skipf("NOT TESTED: the test data is missing: %v", err)
	}
	return path
}

// Repository returns a path in a checkout of another project, such as "podinfo/charts". The checkouts are in the
// directory that FLUXPACK_E2E_REPOS names, or else among the shared test data.
func (r *Rig) Repository(t testing.TB, name string) string {
	t.Helper()
	if dir := os.Getenv("FLUXPACK_E2E_REPOS"); dir != "" {
		if _, err := os.Stat(filepath.Join(dir, name)); err == nil {
			return filepath.Join(dir, name)
		}
	}
	return r.Shared(t, filepath.Join("data", "repos", name))
}

// program returns the path of an installed program.
func (r *Rig) program(name string) string {
	return filepath.Join(r.tools, "bin", name)
}

// environ is all that a child process knows. It inherits nothing, so that no
// credential, kubeconfig or CI variable of the host decides a test.
func (r *Rig) environ(home string) []string {
	return append(r.fence.environ(), "HOME="+home, "TMPDIR="+home, "GIT_CONFIG_NOSYSTEM=1")
}

var (
	serial   atomic.Int64
	notInDNS = regexp.MustCompile(`[^a-z0-9]+`)
)

// uniqueName returns a name that tells which test owns it, and that is valid
// for a namespace, a bucket or a repository.
func uniqueName(t testing.TB) string {
	name := notInDNS.ReplaceAllString(strings.ToLower(strings.TrimPrefix(t.Name(), "Test")), "-")
	return fmt.Sprintf("%s-%03d", strings.Trim(name[:min(len(name), 40)], "-"), serial.Add(1))
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
