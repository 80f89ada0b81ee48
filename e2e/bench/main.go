// Command bench runs fluxpack and its peer side by side against a real
// distribution registry, and prints a Markdown table of their ratios. Run it with "make bench".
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
	var b bench
	flag.StringVar(&b.tools, "tools", "", "the directory that e2e/install.sh bench printed")
	flag.StringVar(&b.fluxpack, "fluxpack", "", "the absolute path of a binary to measure, in place of one built from the checkout")
	only := flag.String("only", "", "run the workloads that match this regular expression, in place of the usual ones")
	input := flag.String("write", "", "run nothing, and write the input KIND:SIZE to the directory that follows the flags")
	flag.Parse()

	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt)
	var err error
	if *input != "" {
		err = b.writeInput(ctx, *input, flag.Arg(0))
	} else {
		err = b.run(ctx, *only)
	}
	stop()
	if err != nil {
		fmt.Fprintln(os.Stderr, "bench:", err)
		os.Exit(1)
	}
}

// bench is what all rows share.
type bench struct {
	// dir holds the inputs, caches and registries, and is removed at the end.
	dir             string
	tools, fluxpack string
	serial          int
}

func (b *bench) run(ctx context.Context, only string) (err error) {
	selected, err := regexp.Compile(only)
	if err != nil {
		return err
	}
	if b.dir, err = os.MkdirTemp("", "fluxpack-bench-"); err != nil {
		return err
	}
	defer func() { err = errors.Join(err, os.RemoveAll(b.dir)) }()
	if b.fluxpack == "" {
		if err := b.compile(ctx); err != nil {
			return err
		}
	}

	fmt.Fprintf(os.Stderr, "%d cores, %s/%s\n\n", runtime.NumCPU(), runtime.GOOS, runtime.GOARCH)
	printHeader()
	var failures []error
	matched := false
	for _, latency := range []time.Duration{0, addedLatency} {
		for _, w := range workloads {
			name := w.name + ", direct"
			if latency > 0 {
				name = fmt.Sprintf("%s, +%s", w.name, latency)
			}
			usual := latency == 0 && !w.onRequest
			if only == "" && !usual || latency > 0 && w.local || !selected.MatchString(name) || ctx.Err() != nil {
				continue
			}
			matched = true
			if err := b.runWorkload(ctx, w, latency); errors.Is(err, errNoCharts) {
				fmt.Fprintf(os.Stderr, "NOT TESTED: %s: %v\n", w.name, err)
			} else if err != nil {
				failures = append(failures, fmt.Errorf("%s: %w", name, err))
			}
		}
	}
	if !matched {
		return fmt.Errorf("no workload matches %q; docs/performance.md lists them", only)
	}
	return errors.Join(failures...)
}

// compile builds the checkout without symbols, as a release is.
func (b *bench) compile(ctx context.Context) error {
	b.fluxpack = filepath.Join(b.dir, "fluxpack")
	build := exec.CommandContext(ctx, "go", "-C", "..", "build", "-ldflags=-s -w", "-o", b.fluxpack, "./cmd/fluxpack")
	if out, err := build.CombinedOutput(); err != nil {
		return fmt.Errorf("building fluxpack: %w\n%s", err, out)
	}
	return nil
}

func (b *bench) tool(name string) string { return filepath.Join(b.tools, "bin", name) }

// runWorkload gives each workload an empty registry, so that none pays for another's files.
func (b *bench) runWorkload(ctx context.Context, w workload, latency time.Duration) error {
	registry, err := startRegistry(ctx, b.tool("docker-registry"), b.fresh("registry"), latency)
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
