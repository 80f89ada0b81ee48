package importer

import (
	"slices"
	"testing"
)

func TestDescendGivesEachRestOnce(t *testing.T) {
	const stars = 8
	glob := append(slices.Repeat([]string{"**"}, stars), "x")
	if rests := descend(glob, slices.Repeat([]string{"d"}, stars)); len(rests) != stars {
		t.Errorf("got %d rests, want %d", len(rests), stars)
	}
}
