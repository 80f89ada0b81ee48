package sops

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// The functions here read YAML as kustomize does, through aliases and merge
// keys. They take a nil node as an absent one.

type entry struct {
	key   string
	value *yaml.Node
}

// entries returns a map's own entries, then the merged ones. It keeps those that
// another overrides: they ship all the same.
func entries(n *yaml.Node) []entry {
	var all []entry
	seen := map[*yaml.Node]bool{}
	var add func(*yaml.Node)
	add = func(m *yaml.Node) {
		if m = yamldoc.Unalias(m); m == nil || m.Kind != yaml.MappingNode || seen[m] {
			return
		}
		seen[m] = true
		var merged []*yaml.Node
		for pair := range slices.Chunk(m.Content, 2) {
			if pair[0].ShortTag() == "!!merge" {
				merged = append(append(merged, pair[1]), items(pair[1])...)
			} else {
				all = append(all, entry{text(pair[0]), yamldoc.Unalias(pair[1])})
			}
		}
		for _, from := range merged {
			add(from)
		}
	}
	add(n)
	return all
}

// get follows keys, in any letter case, down from n.
func get(n *yaml.Node, keys ...string) *yaml.Node {
	for _, key := range keys {
		all := entries(n)
		i := slices.IndexFunc(all, func(e entry) bool { return strings.EqualFold(e.key, key) })
		if i < 0 {
			return nil
		}
		n = all[i].value
	}
	return n
}

func items(n *yaml.Node) []*yaml.Node {
	if n = yamldoc.Unalias(n); n == nil || n.Kind != yaml.SequenceNode {
		return nil
	}
	all := make([]*yaml.Node, len(n.Content))
	for i, item := range n.Content {
		all[i] = yamldoc.Unalias(item)
	}
	return all
}

// text returns a scalar as written, and "" for null and for anything else.
func text(n *yaml.Node) string { return yamldoc.Scalar(yamldoc.Unalias(n)) }

// A value is a scalar that is not empty.
type value struct {
	path []string // the keys that lead to it; lists add none, as in SOPS
	text string
	line int
}

func (v value) name() string { return strings.Join(v.path, ".") }

// values returns the scalars at and below n. It enters each map and list once,
// which bounds what aliases can cost.
func values(n *yaml.Node, path ...string) []value {
	var all []value
	seen := map[*yaml.Node]bool{}
	var walk func(*yaml.Node, []string)
	walk = func(n *yaml.Node, path []string) {
		if s := text(n); s != "" {
			all = append(all, value{path, s, n.Line})
			return
		}
		if seen[n] {
			return
		}
		seen[n] = true
		for _, item := range items(n) {
			walk(item, path)
		}
		for _, e := range entries(n) {
			walk(e.value, append(slices.Clip(path), e.key))
		}
	}
	walk(yamldoc.Unalias(n), path)
	return all
}
