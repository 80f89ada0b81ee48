// Package local reads a directory of this host, on demand and in place.
package local

import (
	"context"
	"errors"
	"io/fs"
	"os"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// Driver reads a path source.
type Driver struct {
	spec   config.Source
	limits limit.Limits
	dirs   *dirs
}

// New returns the driver for spec.Path.
func New(spec config.Source, limits limit.Limits) *Driver { return &Driver{spec: spec, limits: limits} }

// URL implements driver.Driver.
func (*Driver) URL() string { return "" }

// Resolve implements driver.Driver.
func (*Driver) Resolve(context.Context) (driver.Pin, error) { return driver.Pin{}, nil }

// Fetch implements driver.Driver.
func (d *Driver) Fetch(context.Context, driver.Pin) (tree.Reader, error) {
	dir, at := d.spec.Path, d.spec.Of("path")
	var root *os.Root
	info, err := os.Stat(dir)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return nil, report.Errorf(report.RuleSource, at, "directory %s does not exist", dir).
			Fix("correct the path; a relative one starts at the config file's directory")
	case err == nil && !info.IsDir():
		return nil, report.Errorf(report.RuleSource, at, "%s is not a directory", dir).
			Fix("name its directory here, and the file in fromPath")
	case err == nil:
		root, err = os.OpenRoot(dir)
	}
	if err != nil {
		return nil, report.Errorf(report.RuleSource, at, "%w", err)
	}
	d.dirs = &dirs{root: root}
	return &reader{dirs: d.dirs, info: info, budget: newBudget(d.limits)}, nil
}

// Close implements driver.Driver.
func (d *Driver) Close() error {
	if d.dirs == nil {
		return nil
	}
	return d.dirs.close()
}
