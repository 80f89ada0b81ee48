package diff

import (
	"context"
	"encoding/base64"
	"fmt"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
)

// Mask returns each object as Flux would send it, with a stand-in of the same type for each value that Compare would
// hide, and without its SOPS metadata. What is secret in any of sets is masked. The nodes may still carry comments, which
// nothing has searched for secrets. Its only error is that of ctx.
func Mask(ctx context.Context, objects []*cluster.Object, sets []*cluster.Set, parser *yamldoc.Parser) ([]*yaml.Node, error) {
	pairs := make([]Pair, len(sets))
	for i, set := range sets {
		pairs[i].After = set
	}
	known := findSecrets(pairs, parser, func() bool { return ctx.Err() != nil })
	shown := make([]*yaml.Node, len(objects))
	for i, o := range objects {
		sent := o.Sent()
		shown[i] = show(sent, known.maskObject(ctx, o, sent), field{})
		// Every finding and diff names its object, so the identity is public even where a Secret repeats it.
		for _, at := range []yamldoc.Path{yamldoc.Keys("apiVersion"), yamldoc.Keys("metadata", "name"), yamldoc.Keys("metadata", "namespace")} {
			if value := at.In(sent); value != nil && value.Kind == yaml.ScalarNode && !isCiphertext(value.Value) {
				shown[i] = yamldoc.With(shown[i], at, value)
			}
		}
	}
	// What was cut short may have missed a secret, so none of it is returned.
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	return shown, nil
}

// field is where a value stands, as far as that decides its type.
type field struct {
	key, parent string
	// kind and parentKind are those of the maps that have key and parent.
	kind, parentKind string
}

// show returns n with a stand-in wherever v, its masked value, hides something.
func show(n *yaml.Node, v any, at field) *yaml.Node {
	out := &yaml.Node{Kind: n.Kind}
	switch n.Kind {
	case yaml.MappingNode:
		values, _ := v.(map[string]any)
		kind := yamldoc.Scalar(n, "kind")
		hidesKeys := values[maskedText] != nil && yamldoc.Field(n, maskedText) == nil
		for _, e := range yamldoc.Entries(n) {
			if e.Key.Value == "sops" && yamldoc.Field(e.Value, "mac") != nil {
				continue // Flux removes it when it decrypts
			}
			value, ok := values[decodedKey(e.Key)]
			if !ok && hidesKeys {
				continue
			} else if !ok {
				value = masked{}
			}
			out.Content = append(out.Content, e.Key, show(e.Value, value, field{e.Key.Value, at.key, kind, at.kind}))
		}
		if hidesKeys {
			out.Content = append(out.Content, yamldoc.String(maskedText), yamldoc.String(maskedText))
		}
	case yaml.SequenceNode:
		values, _ := v.([]any)
		for i, item := range yamldoc.Items(n) {
			var value any = masked{}
			if i < len(values) {
				value = values[i]
			}
			out.Content = append(out.Content, show(item, value, at))
		}
	default:
		switch v := v.(type) {
		case masked:
			return at.standIn(n, maskedText)
		case redacted:
			return at.standIn(n, v.shown)
		}
		return n
	}
	return out
}

// decodedKey returns a key as valueOf spells it.
func decodedKey(key *yaml.Node) string {
	var v any
	if key.Kind != yaml.ScalarNode || key.ShortTag() == "!!str" || key.Decode(&v) != nil {
		return key.Value
	}
	return fmt.Sprint(v)
}

var (
	ciphertextType = memo.Regexp(`^ENC\[.*,type:(\w+)\]$`)
	// The values of these keys, and those in these maps, may hold no parenthesis.
	nameKey  = memo.Regexp(`^(name|namespace|image|key|host(name)?s?|.*Names?)$`)
	labelMap = memo.Regexp(`^(labels|matchLabels|selector|nodeSelector)$`)
)

func isCiphertext(text string) bool { return strings.Contains(text, "ENC[") }

// standIn returns what takes the place of a scalar: text, or else the nearest thing that the field can hold.
func (at field) standIn(n *yaml.Node, text string) *yaml.Node {
	tag := n.ShortTag()
	if m := ciphertextType().FindStringSubmatch(n.Value); m != nil {
		tag = "!!" + m[1]
	}
	switch {
	case at.parent == "binaryData", at.parent == "data" && at.parentKind == "Secret", at.key == "caBundle":
		text = base64.StdEncoding.EncodeToString([]byte(maskedText))
	case at.parent == "stringData":
	case tag == "!!null":
		return n
	case tag == "!!int", tag == "!!float":
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "0"}
	case tag == "!!bool":
		return &yaml.Node{Kind: yaml.ScalarNode, Value: "false"}
	case nameKey().MatchString(at.key), labelMap().MatchString(at.parent):
		text = strings.ReplaceAll(text, maskedText, strings.Trim(maskedText, "()"))
	}
	return yamldoc.String(text)
}
