package kustomize

import (
	"bytes"
	"errors"
	"regexp"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

var doubleQuoted = regexp.MustCompile(`(?s)^"(?:[^"\\]|\\.)*"`)

// Repoint returns data, the content of e.Holder, with the path of e replaced and every other byte kept.
// to needs no quoting.
//
// The parser does not say where a scalar ends, nor where one lies within an inline
// config. So each spelling of the path is tried, and the result is parsed again.
func Repoint(parser *yamldoc.Parser, data []byte, e Edge, to string) ([]byte, error) {
	parse := func(data []byte) []Reference {
		if e.InPlugin {
			return PluginReferences(parser, data)
		}
		return Parse(parser, data).References
	}
	before := parse(data)
	ref := before[e.Index]
	if ref.Path == to { // through an alias of a reference that was replaced already
		return data, nil
	}
	for at := range data {
		length, text := spelling(data[at:], ref, to)
		if length == 0 {
			continue
		}
		edited := slices.Concat(data[:at], []byte(text), data[at+length:])
		after := parse(edited)
		if len(after) == len(before) && after[e.Index].Path == to &&
			slices.EqualFunc(before, after, func(b, a Reference) bool { return a.Path == b.Path || b.Path == ref.Path && a.Path == to }) {
			return edited, nil
		}
	}
	return nil, errors.New("its text cannot be replaced on its own")
}

// spelling returns the length of the path of ref if data starts with it, plainly
// or quoted with escapes, and the text that takes its place.
func spelling(data []byte, ref Reference, to string) (int, string) {
	if bytes.HasPrefix(data, []byte(ref.Path)) {
		return len(ref.Path), to
	}
	key := ""
	if ref.Key != "" {
		key = ref.Key + "="
	}
	var value string
	quoted := doubleQuoted.Find(data)
	//nolint:forbidigo // this decodes the escapes of one quoted string, and no file
	if bytes.Contains(quoted, []byte(`\`)) && yaml.Unmarshal(quoted, &value) == nil && value == key+ref.Path {
		return len(quoted), strconv.Quote(key + to)
	}
	return 0, ""
}
