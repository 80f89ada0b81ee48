package config

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// LookupEnv has the contract of os.LookupEnv.
type LookupEnv func(name string) (string, bool)

// decoder fills tagged structs from YAML nodes and collects every problem, so
// that one run reports them all.
type decoder struct {
	// file is the config's name, and dir its absolute directory.
	file, dir string
	env       LookupEnv
	captures  pattern.Captures
	// lowerNames says that the artifact's `each` asks for captures in lower case in names.
	lowerNames bool
	defaults   Defaults
	errs       []error
}

// selfDecoder is a type with a short form or other rules of its own.
type selfDecoder interface {
	decode(d *decoder, n *yaml.Node, f field)
}

// field is the key being decoded.
type field struct {
	key     string
	env     bool
	pattern bool
	// mayBeEmpty allows "". Elsewhere an empty variable would quietly select a default.
	mayBeEmpty bool
	repository bool
	name       bool
	recipient  bool
	enum       []string
}

func fieldOf(s reflect.StructField) field {
	text := s.Tag.Get("text")
	return field{
		key:        s.Tag.Get("key"),
		env:        strings.Contains(text, "env"),
		pattern:    strings.Contains(text, "pattern"),
		mayBeEmpty: strings.Contains(text, "empty"),
		repository: strings.Contains(text, "repository"),
		name:       strings.Contains(text, "name"),
		recipient:  strings.Contains(text, "recipient"),
		enum:       strings.FieldsFunc(s.Tag.Get("enum"), func(r rune) bool { return r == ',' }),
	}
}

func (d *decoder) place(n *yaml.Node) report.Place {
	return report.Place{File: d.file, Line: n.Line, Column: n.Column}
}

// problem is an error that has been recorded, and whose remedy can still be set.
type problem struct{ *report.Finding }

func (p problem) Fix(format string, args ...any) { p.Remedy = fmt.Sprintf(format, args...) }

func (d *decoder) failf(at report.Place, format string, args ...any) problem {
	err := report.Errorf(report.RuleConfig, at, format, args...)
	d.errs = append(d.errs, err)
	return problem{&err.Finding}
}

func (d *decoder) err() error { return errors.Join(d.errs...) }

// hasValue reports whether there is something to decode. Only a list or a map with free keys may be null.
func (d *decoder) hasValue(n *yaml.Node, f field, mayBeNull bool) bool {
	switch {
	case !strings.HasPrefix(n.Tag, "!!"):
		d.failf(d.place(n), "YAML reads %s as a tag, not as text", n.Tag).Fix("quote it: %q", n.Tag)
	case n.Tag != "!!null":
		return true
	case !mayBeNull:
		d.failf(d.place(n), "%s has no value", f.key).Fix("give it one, or remove it")
	}
	return false
}

func (d *decoder) value(n *yaml.Node, v reflect.Value, f field) {
	n = yamldoc.Unalias(n)
	if !d.hasValue(n, f, v.Kind() == reflect.Map || v.Kind() == reflect.Slice) {
		return
	}
	if v.Kind() == reflect.Pointer {
		v.Set(reflect.New(v.Type().Elem()))
		v = v.Elem()
	}
	switch target := v.Addr().Interface().(type) {
	case selfDecoder:
		target.decode(d, n, f)
		return
	case *flux.Ref:
		d.sourceRef(n, target, f)
		return
	}
	switch v.Kind() {
	case reflect.String:
		v.SetString(d.text(n, f))
	case reflect.Bool:
		v.SetBool(d.boolean(n, f))
	case reflect.Int:
		number, err := strconv.Atoi(n.Value)
		if err != nil {
			d.mismatch(n, f, "a whole number").Fix("write digits alone, such as 1")
		}
		v.SetInt(int64(number))
	case reflect.Slice:
		d.list(n, v, f)
	case reflect.Map:
		d.dictionary(n, v, f)
	default:
		d.object(n, v, f)
	}
}

var durationRE = regexp.MustCompile(`^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$`)

// IsDuration reports whether text is a duration as Flux's CRDs spell one.
func IsDuration(text string) bool { return durationRE.MatchString(text) }

// text takes any scalar as it was typed, so that `tag: 1.10` stays "1.10".
func (d *decoder) text(n *yaml.Node, f field) string {
	if n.Kind != yaml.ScalarNode {
		d.mismatch(n, f, "text")
		return ""
	}
	text, err := d.expand(n.Value, f)
	switch {
	case err != nil:
		d.errs = append(d.errs, report.Locate(err, d.place(n)))
	case text == "" && n.Value != "" && !f.mayBeEmpty:
		d.failf(d.place(n), "%s is empty once %s is expanded", f.key, n.Value).Fix("set the variable, or give a default: ${NAME:-default}")
	case text == "" && !f.mayBeEmpty:
		d.failf(d.place(n), "%s is empty", f.key).Fix("give it a value, or remove it")
	case f.recipient:
		d.recipient(n, text, f)
	case len(f.enum) > 0:
		d.oneOf(f.key, text, d.place(n), f.enum...)
	}
	return text
}

// decodeParsed sets target to what parse makes of a text.
func decodeParsed[T any](d *decoder, n *yaml.Node, f field, target *T, parse func(string) (T, error)) {
	before := len(d.errs)
	text := d.text(n, f)
	if len(d.errs) > before {
		return
	}
	var err error
	if *target, err = parse(text); err != nil {
		d.errs = append(d.errs, report.Locate(err, d.place(n)))
	}
}

func (d *decoder) boolean(n *yaml.Node, f field) bool {
	if n.Tag != "!!bool" {
		d.mismatch(n, f, "true or false")
	}
	return strings.EqualFold(n.Value, "true")
}

func (d *decoder) isList(n *yaml.Node, f field) bool {
	if n.Kind == yaml.SequenceNode {
		return true
	}
	if err := d.mismatch(n, f, "a list"); err.Remedy == "" {
		err.Fix("start each entry with a dash, or put brackets around them")
	}
	return false
}

func (d *decoder) list(n *yaml.Node, v reflect.Value, f field) {
	if !d.isList(n, f) {
		return
	}
	v.Set(reflect.MakeSlice(v.Type(), len(n.Content), len(n.Content)))
	f.key = "an entry of " + f.key
	for i, item := range n.Content {
		d.value(item, v.Index(i), f)
	}
}

func (d *decoder) dictionary(n *yaml.Node, v reflect.Value, f field) {
	if n.Kind != yaml.MappingNode {
		d.mismatch(n, f, "a mapping")
		return
	}
	v.Set(reflect.MakeMap(v.Type()))
	for _, e := range d.entries(n) {
		item := reflect.New(v.Type().Elem()).Elem()
		f.key = e.Key.Value
		d.value(e.Value, item, f)
		v.SetMapIndex(reflect.ValueOf(pattern.Fill(e.Key.Value, d.captures)), item)
	}
}

// object decodes a mapping into a struct that embeds Pos.
func (d *decoder) object(n *yaml.Node, v reflect.Value, f field) {
	if n.Kind != yaml.MappingNode || placeholder(n) != "" && !slices.Contains(keysOf(v.Type()), placeholder(n)) {
		d.mismatch(n, f, "a mapping")
		return
	}
	pos, before := Pos{At: d.place(n), values: map[string]report.Place{}}, len(d.errs)
	for _, e := range d.entries(n) {
		target, ok := fieldByKey(v.Type(), e.Key.Value)
		if !ok {
			d.unknownKey(e.Key, keysOf(v.Type()))
			continue
		}
		pos.values[e.Key.Value] = d.placeOfValue(e)
		d.value(e.Value, v.FieldByIndex(target.Index), fieldOf(target))
	}
	v.FieldByName("Pos").Set(reflect.ValueOf(pos))
	if len(d.errs) > before {
		return // a key that seems missing may be the misspelt one
	}
	for target := range v.Type().Fields() {
		if key := target.Tag.Get("key"); target.Tag.Get("required") != "" && !pos.Has(key) {
			d.missing(pos.At, f, key)
		}
	}
}

// placeOfValue points at the use of an alias, not at its anchor.
func (d *decoder) placeOfValue(e yamldoc.Entry) report.Place {
	if e.Value.Line < e.Key.Line {
		return d.place(e.Key)
	}
	return d.place(e.Value)
}

func (d *decoder) missing(at report.Place, in field, key string) {
	d.failf(at, "%s has no %s", in.key, key).Fix("add `%s`", key)
}

func (d *decoder) mismatch(n *yaml.Node, f field, want string) problem {
	if name := placeholder(n); name != "" {
		p := d.failf(d.place(n), "YAML reads an unquoted {%s} as a mapping", name)
		p.Fix(`quote it: "{%s}"`, name)
		return p
	}
	var got string
	switch n.Kind {
	case yaml.MappingNode:
		got = "a mapping"
	case yaml.SequenceNode:
		got = "a list"
	default:
		// The text itself stays out of the message: it may be a misplaced credential.
		got = "a single value"
		if n.Tag == "!!str" {
			got = "text"
		}
	}
	return d.failf(d.place(n), "%s must be %s, not %s", f.key, want, got)
}

// placeholder returns "app" for the mapping that YAML makes of an unquoted {app}.
func placeholder(n *yaml.Node) string {
	if n.Kind != yaml.MappingNode || n.Style&yaml.FlowStyle == 0 || len(n.Content) != 2 ||
		n.Content[1].Tag != "!!null" || n.Content[1].Value != "" {
		return ""
	}
	return pattern.NameAt(fmt.Sprintf("{%s}", n.Content[0].Value), 0)
}
