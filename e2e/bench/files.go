package main

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
)

// files maps paths to their text.
type files map[string]string

func (f files) write(dir string) error {
	for _, name := range slices.Sorted(maps.Keys(f)) {
		if err := writeFile(dir, name, f[name]); err != nil {
			return err
		}
	}
	return nil
}

func writeFile(dir, name, text string) error {
	path := filepath.Join(dir, name)
	if err := os.MkdirAll(filepath.Dir(path), 0o755); err != nil {
		return err
	}
	return os.WriteFile(path, []byte(text), 0o644)
}

// checkout returns a new Git checkout of an input.
func (b *bench) checkout(ctx context.Context, input files) (string, error) {
	dir := b.fresh("input")
	return dir, b.initRepository(ctx, dir, input)
}

func (b *bench) initRepository(ctx context.Context, dir string, input files) error {
	if err := os.MkdirAll(dir, 0o755); err != nil {
		return err
	}
	if _, _, err := b.exec(ctx, dir, nil, "sh", "-ec", "git init -q -b main; git remote add origin "+sourceURL); err != nil {
		return err
	}
	if err := b.commit(ctx, dir, input); err != nil {
		return err
	}
	// A clone has its objects in one pack.
	_, _, err := b.exec(ctx, dir, nil, "git", "repack", "-adq")
	return err
}

// commit writes files into a checkout, and commits them.
func (b *bench) commit(ctx context.Context, dir string, changed files) error {
	if err := changed.write(dir); err != nil {
		return err
	}
	_, _, err := b.exec(ctx, dir, nil, "sh", "-ec", `git add .
git -c user.name=bench -c user.email=bench@example.com -c gc.auto=0 commit -qm change`)
	return err
}

// writeInput writes an input such as "root:100" to a new directory, for profiling.
func (b *bench) writeInput(ctx context.Context, input, dir string) error {
	// The port is fixed, since the server of the charts is left to the user.
	const chartsURL = "http://127.0.0.1:8879"
	kinds := map[string]func(int) files{
		"apps": monorepo, "root": rootedMonorepo, "objects": plainObjects, "kustomized": kustomizedObjects,
		"kustomizations": kustomizations, "findings": undefinedVariables,
		"secrets":  func(n int) files { return appsWithSecrets(n, "old") },
		"releases": func(n int) files { return releases(chartsURL, "app", n) },
	}
	kind, number, _ := strings.Cut(input, ":")
	size, err := strconv.Atoi(number)
	if err != nil || size < 1 || kinds[kind] == nil && kind != "files" || dir == "" {
		names := strings.Join(slices.Sorted(maps.Keys(kinds)), ", ")
		return fmt.Errorf("usage: -write KIND:SIZE DIRECTORY, where KIND is one of %s or files", names)
	}
	if dir, err = filepath.Abs(dir); err != nil {
		return err
	}
	if _, err := os.Stat(dir); !errors.Is(err, os.ErrNotExist) {
		return fmt.Errorf("%s is in the way; name a new directory", dir)
	}
	b.dir = filepath.Dir(dir)
	if kind == "files" {
		return writeLargeTree(dir, size)
	}
	if err := b.initRepository(ctx, dir, kinds[kind](size)); err != nil {
		return err
	}
	switch kind {
	case "secrets":
		return appsWithSecrets(size, "new").write(dir)
	case "releases":
		fmt.Fprintf(os.Stderr, "Serve %s at %s.\n", filepath.Join(dir, "charts"), chartsURL)
		return b.packCharts(ctx, filepath.Join(dir, "charts"))
	}
	return nil
}
