package diff

import (
	"context"
	"reflect"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/helm"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Disguise is the function that cluster.Options asks for. It takes for secret what a diff masks in any artifact.
func Disguise(release helm.Release) (_ helm.Release, hasSecrets bool) {
	return (&secrets{stopped: func() bool { return false }}).disguiseRelease(release)
}

// maskObject is mask for the node of an object. In one that a chart yields, it also hides all that changes when the chart
// is rendered with other secrets.
func (s *secrets) maskObject(ctx context.Context, o *cluster.Object, node *yaml.Node) any {
	value := decode(node)
	shown := s.mask(value)
	if o.Rendered == nil {
		return shown
	}
	twins, isKnown := s.twins[o.Owner]
	if !isKnown {
		if input, hasSecrets := s.disguiseRelease(o.Owner.Release.Input); hasSecrets {
			twins = new(o.Owner.Rerender(ctx, input))
		}
		s.twins[o.Owner] = twins
	}
	if twins == nil {
		return shown
	}
	var twin any = map[string]any{"apiVersion": o.APIVersion, "kind": o.Kind, "metadata": map[string]any{"name": o.Name, "namespace": o.Namespace}}
	if node := (*twins)[o]; node != nil {
		twin = decode(node)
	}
	return s.maskUnlike(shown, value, twin)
}

// maskUnlike hides in shown, the masked form of value, all that twin does not have too. Keys that it lacks may be secret
// themselves, so they become one entry.
func (s *secrets) maskUnlike(shown, value, twin any) any {
	if isMasked(shown) || reflect.DeepEqual(value, twin) {
		return shown
	}
	switch value := value.(type) {
	case map[string]any:
		out, hidden := map[string]any{}, map[string]any{}
		items, _ := shown.(map[string]any)
		others, _ := twin.(map[string]any)
		for key, item := range items {
			if other, isShared := others[key]; isShared {
				out[key] = s.maskUnlike(item, value[key], other)
			} else {
				hidden[key] = value[key]
			}
		}
		if len(hidden) > 0 {
			out[maskedText] = masked{hidden}
		}
		return out
	case []any:
		items, _ := shown.([]any)
		others, _ := twin.([]any)
		out := make([]any, len(items))
		for i, item := range items {
			var other any
			if i < len(others) {
				other = others[i]
			}
			out[i] = s.maskUnlike(item, value[i], other)
		}
		return out
	case string:
		other, _ := twin.(string)
		return redact(value, slices.Concat(linesNotIn(other, value), credentialSpans(value), s.copies(value)))
	}
	return masked{value}
}

// linesNotIn finds the lines of text that other lacks.
func linesNotIn(other, text string) []span {
	known := map[string]bool{}
	for line := range strings.Lines(other) {
		known[line] = true
	}
	var spans []span
	at := 0
	for line := range strings.Lines(text) {
		if !known[line] {
			spans = append(spans, span{at, at + len(strings.TrimSuffix(line, "\n"))})
		}
		at += len(line)
	}
	return spans
}

// disguiseRelease changes the values that came from a Secret, and those that mask hides. It reports whether there is any.
func (s *secrets) disguiseRelease(release helm.Release) (_ helm.Release, hasSecrets bool) {
	out, hasSecrets := release.Disguised(), release.HoldsSecrets()
	change := func(values *yaml.Node) *yaml.Node {
		value := decode(values)
		shown := s.mask(value)
		hasSecrets = hasSecrets || !reflect.DeepEqual(shown, value)
		return disguise(values, shown)
	}
	if release.Values != nil {
		out.Values = change(release.Values)
	}
	for i, from := range release.ValuesFrom {
		if from.Kind == "Secret" {
			continue
		}
		if values := from.Values(); values != nil {
			out.ValuesFrom[i] = from.WithValues(change(values))
		} else {
			entry := &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{yamldoc.String(from.Key()), yamldoc.String(from.Text)}}
			out.ValuesFrom[i].Text = yamldoc.Scalar(change(entry), from.Key())
		}
	}
	return out, hasSecrets
}

// disguise returns n with another value wherever v, its masked value, hides something.
func disguise(n *yaml.Node, v any) *yaml.Node {
	out := &yaml.Node{Kind: yamldoc.Unalias(n).Kind}
	switch v := v.(type) {
	case map[string]any:
		for _, e := range yamldoc.Entries(n) {
			out.Content = append(out.Content, e.Key, disguise(e.Value, v[decodedKey(e.Key)]))
		}
	case []any:
		for i, item := range yamldoc.Items(n) {
			out.Content = append(out.Content, disguise(item, v[i]))
		}
	case masked:
		return helm.Disguise(n)
	case redacted:
		parts := strings.SplitN(v.shown, maskedText, len(v.hidden)+1)
		for i, hidden := range v.hidden {
			parts[i] += helm.DisguiseText(hidden)
		}
		return yamldoc.String(strings.Join(parts, ""))
	default:
		return yamldoc.Unalias(n)
	}
	return out
}
