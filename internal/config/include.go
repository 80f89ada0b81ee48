package config

import (
	"cmp"
	"path"
	"reflect"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// include validates in and sets its defaults.
func (d *decoder) include(a *Artifact, in *Include) {
	d.unfilled("toPath", in.ToPath, in.Of("toPath"))
	in.ToPath = d.destination("toPath", in.ToPath, in.Of("toPath"))
	switch {
	case in.Has("overlay"):
		d.overlay(in)
	case in.Has("cluster"):
		d.cluster(a, in)
	case in.Has("sync"):
		d.sync(in)
	case in.Has("bootstrap"):
		d.bootstrap(a, in)
	case in.Has("pin"):
		d.failf(in.Of("pin"), "pin goes only with sync").Fix("remove it")
	default:
		d.fromPath(in)
	}
}

// only reports the keys that do not go with an include of one kind.
func (d *decoder) only(in *Include, kind string, options ...string) {
	for _, key := range in.written(keysOf(reflect.TypeFor[Include]())...) {
		if key != kind && !slices.Contains(options, key) {
			d.failf(in.Of(key), "%s does not go with %s", key, kind).
				Fix("remove it, or make it an include of its own; %s takes %s", kind, strings.Join(options, " and "))
		}
	}
}

func (d *decoder) overlay(in *Include) {
	d.only(in, "overlay", "source", "toPath")
	d.oneDirectory("overlay", in.Overlay, in.Of("overlay"))
}

// oneDirectory validates the value of a key that takes no pattern.
func (d *decoder) oneDirectory(key, text string, at report.Place) {
	if p := d.pattern(key, text, at); p != nil && !d.unfilled(key, text, at) {
		if _, literal := p.Literal(); !literal {
			d.failf(at, "%s names one directory, not a pattern", key).Fix("use `each` to make one artifact per match")
		}
	}
}

func (d *decoder) fromPath(in *Include) {
	in.FromPath = cmp.Or(in.FromPath, ".")
	d.pattern("fromPath", in.FromPath, in.Of("fromPath"))
	if in.Has("as") && !d.unfilled("as", in.As, in.Of("as")) {
		if err := tree.CheckPath(in.As); err != nil || strings.Contains(in.As, "/") {
			d.failf(in.Of("as"), "as takes a file name, not %q", in.As).Fix("put the directory in toPath")
		}
		if in.Extract {
			d.failf(in.Of("as"), "as renames one file, but extract unpacks many").Fix("keep one of the two")
		}
	}
	d.split(in.Split)
}

func (d *decoder) split(s Split) {
	if s.Has("from") != s.Has("to") {
		d.failf(s.At, "split needs both from and to").Fix("give both, or write `split: true`")
		return
	}
	if !s.Has("from") {
		return
	}
	if from := d.pattern("from", s.From, s.Of("from")); from != nil {
		d.unfilled("to", s.To, s.Of("to"), from.Names()...)
	}
	d.destination("to", s.To, s.Of("to"))
}

// destination cleans a path in the artifact. A leading slash is its root.
func (d *decoder) destination(key, text string, at report.Place) string {
	clean := path.Clean(strings.TrimLeft(text, "/"))
	if clean == "." {
		return clean
	}
	if err := tree.CheckPath(clean); err != nil {
		d.failf(at, "%s: %w", key, err).Fix("give a path inside the artifact, with / between directories")
	} else if strings.Contains(clean, "*") {
		d.failf(at, "%s is a path, not a pattern", key).Fix("remove the *")
	}
	return clean
}
