// Command bench runs fluxpack and its peer side by side against a real
// distribution registry, and prints their ratios. Run it with "make bench".
//
// It fails when a command does other work than it should, and never because of a time.
package main

import (
	"context"
	"errors"
	"flag"
	"fmt"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"regexp"
	"runtime"
	"time"
)

// addedLatency is the round trip of a registry in the same region.
const addedLatency = 30 * time.Millisecond

func main() {
	tools := flag.String("tools", "", "the directory that e2e/install.sh bench printed")
	only := flag.String("only", "", "run only the rows that match this regular expression")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	err := run(ctx, *tools, *only)
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// bench is what all rows share.
type bench struct {
	// dir holds the inputs, caches and registries, and is removed at the end.
	dir                       string
	tools                     string
	fluxpack, flux, kustomize string
	// inputs maps the name of each input that has been written to its directory.
	inputs map[string]string
	serial int
}

func run(ctx context.Context, tools, only string) (err error) {
	selected, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	dir, err := os.MkdirTemp("", "fluxpack-bench-")
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(dir)) }()

	b := &bench{dir: dir, tools: tools, kustomize: filepath.Join(tools, "bin", "kustomize"), inputs: map[string]string{}}
	if b.fluxpack, err = b.compile(ctx, "..", "./cmd/fluxpack"); err != nil {
		return err
	}
	peer := "flux from PATH"
	if b.flux, err = exec.LookPath("flux"); err != nil {
		peer = "a stand-in for flux that calls fluxcd/pkg/oci, since PATH has no flux"
		if b.flux, err = b.compile(ctx, ".", "./bench/fluxstandin"); err != nil {
			return err
		}
	}
	fmt.Printf("%d cores, %s/%s. The peer is kustomize and %s.\n\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH, peer)

	printHeader()
	for _, latency := range []time.Duration{0, addedLatency} {
		for _, w := range workloads {
			if !selected.MatchString(rowName(w.name, latency)) {
				continue
			}
			if err := b.runWorkload(ctx, w, latency); err != nil {
				return fmt.Errorf("%s: %w", rowName(w.name, latency), err)
			}
		}
	}
	return nil
}

func (b *bench) compile(ctx context.Context, module, pkg string) (string, error) {
	path := filepath.Join(b.dir, filepath.Base(pkg))
	if out, err := exec.CommandContext(ctx, "go", "-C", module, "build", "-o", path, pkg).CombinedOutput(); err != nil {
		return "", fmt.Errorf("building %s: %w\n%s", pkg, err, out)
	}
	return path, nil
}

// runWorkload gives each workload an empty registry, so that none pays for another's files.
func (b *bench) runWorkload(ctx context.Context, w workload, latency time.Duration) error {
	registry, err := startRegistry(ctx, filepath.Join(b.tools, "bin", "docker-registry"), b.fresh("registry"), latency)
	if err != nil {
		return err
	}
	defer registry.stop()
	rows, err := w.run(ctx, &arena{b, registry})
	for _, r := range rows {
		r.print(latency)
	}
	return err
}

// fresh returns a path that nothing has used.
func (b *bench) fresh(kind string) string { return filepath.Join(b.dir, b.unique(kind)) }

func (b *bench) unique(kind string) string {
	b.serial++
	return fmt.Sprintf("%s-%d", kind, b.serial)
}
