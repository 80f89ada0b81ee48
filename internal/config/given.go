package config

import (
	"reflect"

	"go.yaml.in/yaml/v3"
)

// Given names files with objects that the cluster has from elsewhere. They never ship.
type Given struct {
	Pos
	Source   string `key:"source"`
	FromPath string `key:"fromPath" text:"pattern" required:"true"`
}

// decode reads a bare path or the mapping.
func (g *Given) decode(d *decoder, n *yaml.Node, f field) {
	if n.Kind == yaml.ScalarNode {
		f.pattern = true
		g.At, g.FromPath = d.place(n), d.text(n, f)
		return
	}
	d.object(n, reflect.ValueOf(g).Elem(), f)
}
