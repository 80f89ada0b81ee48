package config

import (
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// decode reads `each: PATTERN` or the mapping.
func (e *Each) decode(d *decoder, n *yaml.Node, f field) {
	// The pattern is where captures come from, so they do not fill it.
	captures := d.captures
	d.captures = nil
	defer func() { d.captures = captures }()

	if n.Kind == yaml.ScalarNode {
		e.At, e.Match = d.place(n), d.text(n, f)
		return
	}
	d.object(n, reflect.ValueOf(e).Elem(), f)
}

// decode reads `split: true` or {from, to}.
func (s *Split) decode(d *decoder, n *yaml.Node, f field) {
	switch {
	case n.Tag == "!!bool":
		s.At, s.Enabled = d.place(n), d.boolean(n, f)
	case n.Kind == yaml.MappingNode:
		s.Enabled = true
		d.object(n, reflect.ValueOf(s).Elem(), f)
	default:
		d.mismatch(n, f, "true, false or a mapping with from and to")
	}
}

// decode reads a bare pattern or the mapping.
func (p *Path) decode(d *decoder, n *yaml.Node, f field) {
	if n.Kind == yaml.ScalarNode {
		f.pattern = true
		p.At, p.Path = d.place(n), d.text(n, f)
		return
	}
	d.object(n, reflect.ValueOf(p).Elem(), f)
}

// decode notes, as well, whether the address depends on the environment.
func (s *Source) decode(d *decoder, n *yaml.Node, f field) {
	before := len(d.errs)
	if d.object(n, reflect.ValueOf(s).Elem(), f); len(d.errs) > before {
		return
	}
	for _, e := range d.entries(n) {
		isAddress := slices.ContainsFunc(sourceKinds, func(kind sourceKind) bool { return kind.key == e.Key.Value })
		s.HasVariableURL = s.HasVariableURL || isAddress && strings.Contains(yamldoc.Unalias(e.Value).Value, "${")
	}
}
