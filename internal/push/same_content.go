package push

import (
	"slices"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
)

// KeepsContent reports whether some of the plan's tags exist, and all of those hold its content already.
// Apply then gives no cluster other files, though it may add tags, signatures or a fresh manifest.
func (p *Plan) KeepsContent() bool {
	content := p.manifest.Annotations[pack.ContentAnnotation]
	exists := func(tag string) bool { return !slices.Contains(p.newTags, tag) }
	differs := func(held Held) bool { return content == "" || held.Annotations[pack.ContentAnnotation] != content }
	return slices.ContainsFunc(p.Tags, exists) && !slices.ContainsFunc(p.Replaced, differs)
}
