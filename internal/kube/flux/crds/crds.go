// Package crds holds Flux's own CustomResourceDefinitions, by minor version of Flux 2.
//
// gen/modules.txt lists the releases that it holds. For any other version of a
// controller, the next newer one stands in, since Flux adds fields and does not
// remove them; failing that, the newest. A stand-in may have fields and kinds
// that the version lacks, and may not serve its beta API versions.
package crds

import (
	"compress/gzip"
	"embed"
	"fmt"
	"slices"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/memo"
)

//go:generate go run ./gen

// Oldest and Newest bound the minor versions of Flux 2 that fluxpack knows.
const (
	Oldest = 6
	Newest = 10
)

//go:embed data
var data embed.FS

// entry names the file with one CRD of one version. index lists a group's entries from old to new.
type entry struct {
	minor             int
	group, kind, file string
}

var parsed memo.Map[string, *yaml.Node] // by file

// Of returns the CRD of a kind in Flux 2.minor as a mapping, or nil if there is
// none. Minor 0 means that the version is not known, and gives the newest.
// Equal CRDs are the same node, which must not be changed.
//
// exact reports whether the answer is that of this very version, and not of a
// stand-in. It is false for minor 0, and for a group of which no release is held.
func Of(minor int, group, kind string) (crd *yaml.Node, exact bool) {
	held := nearest(minor, group)
	exact = minor != 0 && held == minor
	for _, e := range index {
		if e.minor == held && e.group == group && e.kind == kind {
			return load(e.file), exact
		}
	}
	return nil, exact
}

// Versions lists the minor versions from Oldest to Newest.
func Versions() []int {
	var minors []int
	for minor := Oldest; minor <= Newest; minor++ {
		minors = append(minors, minor)
	}
	return minors
}

// Kinds lists, in order, the kinds of a group for which Of has a CRD.
func Kinds(minor int, group string) []string {
	held := nearest(minor, group)
	var kinds []string
	for _, e := range index {
		if e.minor == held && e.group == group {
			kinds = append(kinds, e.kind)
		}
	}
	slices.Sort(kinds)
	return kinds
}

// All returns the CRDs that Of has for a version.
func All(minor int) []*yaml.Node {
	var all []*yaml.Node
	for _, e := range index {
		if e.minor == nearest(minor, e.group) {
			all = append(all, load(e.file))
		}
	}
	return all
}

// nearest returns the version whose CRDs of a group answer for minor, or 0 if none is held.
func nearest(minor int, group string) (held int) {
	for _, e := range index {
		if e.group == group {
			held = e.minor
			if minor != 0 && held >= minor {
				break
			}
		}
	}
	return held
}

func load(file string) *yaml.Node {
	crd, err := parsed.Get(file, func() (*yaml.Node, error) { return parse(file) })
	if err != nil {
		panic(fmt.Sprintf("the embedded CRD %s: %v", file, err))
	}
	return crd
}

func parse(file string) (*yaml.Node, error) {
	f, err := data.Open("data/" + file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	text, err := gzip.NewReader(f)
	if err != nil {
		return nil, err
	}
	var doc yaml.Node
	if err := yaml.NewDecoder(text).Decode(&doc); err != nil { //nolint:forbidigo // no input of a run, so its limits must not apply
		return nil, err
	}
	return doc.Content[0], nil
}
