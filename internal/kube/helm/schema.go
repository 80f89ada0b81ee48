package helm

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"math/big"
	"net/url"
	"slices"
	"strconv"
	"strings"

	"github.com/santhosh-tekuri/jsonschema/v6"
	"github.com/santhosh-tekuri/jsonschema/v6/kind"
	chart "helm.sh/helm/v4/pkg/chart/v2"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
)

// schema is a compiled values.schema.json.
type schema struct {
	// compiled is nil if nothing can be checked without the remote parts.
	compiled *jsonschema.Schema
	// isPartial says that a remote part was replaced by one that allows everything.
	isPartial bool
	// pointers has the fragments of the schema's references to other documents.
	pointers []string
}

func compileSchema(text []byte) (*schema, error) {
	// Helm's name for the file, from which relative references are resolved.
	const location = "file:///values.schema.json"
	doc, err := jsonschema.UnmarshalJSON(bytes.NewReader(text))
	if err != nil {
		return nil, err
	}
	s := &schema{}
	for _, m := range remotePointer().FindAllSubmatch(text, -1) {
		pointer, _ := url.PathUnescape(string(m[1]))
		s.pointers = append(s.pointers, pointer)
	}
	compiler := jsonschema.NewCompiler()
	compiler.UseLoader(s)
	if err := compiler.AddResource(location, doc); err != nil {
		return nil, err
	}
	if s.compiled, err = compiler.Compile(location); err != nil && !s.isPartial {
		return nil, err
	}
	return s, nil
}

var remotePointer = memo.Regexp(`"\$ref"\s*:\s*"[^"#]+#/([^"]*)"`)

// Load stands in for another document, with one that has an empty schema wherever a reference points.
func (s *schema) Load(location string) (any, error) {
	if strings.HasPrefix(location, "file:") {
		return nil, errors.New("the controller has no such file")
	}
	s.isPartial = true
	doc := map[string]any{}
	for _, pointer := range s.pointers {
		at := doc
		for key := range strings.SplitSeq(pointer, "/") {
			key = strings.NewReplacer("~1", "/", "~0", "~").Replace(key)
			next, ok := at[key].(map[string]any)
			if !ok {
				next = map[string]any{}
				at[key] = next
			}
			at = next
		}
	}
	return doc, nil
}

// validate checks the values of a chart and of its subcharts. The scope leads from the release's values to these.
func (r *rendering) validate(c *chart.Chart, values map[string]any, scope yamldoc.Path) []Fault {
	var faults []Fault
	if c.Schema != nil {
		v := validation{r, values, scope, c.ChartFullPath() + "/values.schema.json", false}
		faults = v.run(c.Schema)
	}
	for _, sub := range c.Dependencies() {
		if own, ok := values[sub.Name()].(map[string]any); ok {
			faults = append(faults, r.validate(sub, own, scope.Key(sub.Name()))...)
		}
	}
	return faults
}

// validation is the check of one chart's values.
type validation struct {
	*rendering

	values    map[string]any
	scope     yamldoc.Path
	file      string
	isPartial bool
}

func (v validation) run(text []byte) []Fault {
	s, err := v.chart.prepared.schemas.Get(string(text), func() (*schema, error) { return compileSchema(text) })
	if err != nil {
		return []Fault{{
			Problem: "the chart's schema is not valid, or refers to another file", Template: v.file,
			Remedy: "choose another version of the chart, or set disableSchemaValidation in install and upgrade",
		}}
	}
	v.isPartial, v.result.SchemaIsPartial = s.isPartial, v.result.SchemaIsPartial || s.isPartial
	if s.compiled == nil {
		return nil
	}
	failed, ok := errors.AsType[*jsonschema.ValidationError](s.compiled.Validate(v.values))
	if !ok {
		return nil
	}
	faults := v.faults(failed)
	slices.SortFunc(faults, func(a, b Fault) int { return cmp.Compare(a.Problem, b.Problem) })
	return slices.CompactFunc(faults, func(a, b Fault) bool { return a.Problem == b.Problem })
}

func (v validation) faults(e *jsonschema.ValidationError) []Fault {
	at := v.pathOf(e.InstanceLocation)
	if v.isUnknown(at) {
		return nil
	}
	var faults []Fault
	switch k := e.ErrorKind.(type) {
	case *kind.Schema, *kind.Group, *kind.Reference, *kind.AllOf:
		for _, cause := range e.Causes {
			faults = append(faults, v.faults(cause)...)
		}
		return faults
	case *kind.AnyOf, *kind.OneOf, *kind.Not, *kind.Contains:
		return v.choice(e, at)
	case *kind.Required:
		for _, key := range k.Missing {
			faults = append(faults, v.fault(at.Key(key), "is required", "set it"))
		}
		return faults
	case *kind.AdditionalProperties:
		for _, key := range k.Properties {
			faults = append(faults, v.fault(at.Key(key), "is not a value that the chart knows", "correct its name, or remove it"))
		}
		return faults
	case *kind.PropertyNames:
		// The library gives this error no reliable location.
		return []Fault{v.fault(v.scope, "must not have a key whose name the chart's schema forbids", templateRemedy)}
	}
	return []Fault{v.fault(at, demand(e.ErrorKind), templateRemedy)}
}

// choice explains a value that fits none of several forms, or too many.
func (v validation) choice(e *jsonschema.ValidationError, at yamldoc.Path) []Fault {
	if len(e.Causes) == 0 && (v.isPartial || slices.ContainsFunc(v.Unknown, func(p yamldoc.Path) bool { return hasPrefix(p, at) })) {
		return nil
	}
	// The forms that are of another type are not what was meant.
	var meant [][]Fault
	var types []string
	for _, cause := range e.Causes {
		faults := v.faults(cause)
		if len(faults) == 0 {
			return nil
		}
		for len(cause.Causes) == 1 {
			cause = cause.Causes[0]
		}
		if k, ok := cause.ErrorKind.(*kind.Type); ok && len(cause.InstanceLocation) == len(e.InstanceLocation) {
			types = append(types, k.Want...)
		} else {
			meant = append(meant, faults)
		}
	}
	switch {
	case len(meant) == 1:
		return meant[0]
	case len(meant) == 0 && len(types) > 0:
		return []Fault{v.fault(at, demand(&kind.Type{Want: types}), templateRemedy)}
	}
	return []Fault{v.fault(at, "must have one of the forms that the chart's schema allows", templateRemedy)}
}

func (v validation) fault(at yamldoc.Path, clause, remedy string) Fault {
	if safe := v.withoutSecrets(at); len(safe) < len(at) {
		at, clause, remedy = safe, "must not have the key that a comma in a Secret's text adds", "set literal: true beside the targetPath"
	}
	subject := "the values"
	if len(at) > 0 {
		subject = at.String()
	}
	return Fault{Problem: subject + " " + clause, Remedy: remedy, Template: v.file, Value: at}
}

// pathOf tells the keys from the indexes in a location.
func (v validation) pathOf(location []string) yamldoc.Path {
	at := v.scope
	var value any = v.values
	for _, token := range location {
		index, err := strconv.Atoi(token)
		if list, ok := value.([]any); ok && err == nil && index >= 0 && index < len(list) {
			at, value = at.Item(index), list[index]
		} else {
			dict, _ := value.(map[string]any)
			at, value = at.Key(token), dict[token]
		}
	}
	return at
}

// isUnknown reports whether a value is a placeholder. Helm copies the global values into those of each subchart.
func (v validation) isUnknown(at yamldoc.Path) bool {
	global := at[max(0, slices.Index(at, yamldoc.Step{Key: "global"})):]
	return slices.ContainsFunc(v.Unknown, func(p yamldoc.Path) bool { return hasPrefix(at, p) || hasPrefix(global, p) })
}

func hasPrefix(p, prefix yamldoc.Path) bool {
	return len(p) >= len(prefix) && slices.Equal(p[:len(prefix)], prefix)
}

// demand words what a keyword asks for. It takes nothing from the value.
func demand(keyword jsonschema.ErrorKind) string {
	number := func(n *big.Rat) string {
		f, _ := n.Float64()
		return strconv.FormatFloat(f, 'f', -1, 64)
	}
	constants := func(values ...any) string {
		var texts []string
		for _, value := range values {
			text, _ := json.Marshal(value) // it was read from JSON
			texts = append(texts, string(text))
		}
		return strings.Join(texts, ", ")
	}
	switch k := keyword.(type) {
	case *kind.Type:
		words := map[string]string{"object": "a map", "array": "a list", "integer": "an integer", "null": "null"}
		var types []string
		for _, t := range slices.Compact(slices.Sorted(slices.Values(k.Want))) {
			types = append(types, cmp.Or(words[t], "a "+t))
		}
		return "must be " + strings.Join(types, " or ")
	case *kind.Enum:
		return "must be one of " + constants(k.Want...)
	case *kind.Const:
		return "must be " + constants(k.Want)
	case *kind.Pattern:
		return "must match " + k.Want
	case *kind.Format:
		return "must have the format " + k.Want
	case *kind.Minimum:
		return "must be at least " + number(k.Want)
	case *kind.Maximum:
		return "must be at most " + number(k.Want)
	case *kind.ExclusiveMinimum:
		return "must be more than " + number(k.Want)
	case *kind.ExclusiveMaximum:
		return "must be less than " + number(k.Want)
	case *kind.MinLength:
		return fmt.Sprintf("must have a length of at least %d", k.Want)
	case *kind.MaxLength:
		return fmt.Sprintf("must have a length of at most %d", k.Want)
	case *kind.MinItems:
		return fmt.Sprintf("must have a length of at least %d", k.Want)
	case *kind.MaxItems:
		return fmt.Sprintf("must have a length of at most %d", k.Want)
	case *kind.FalseSchema:
		return "must not be set"
	}
	return fmt.Sprintf("must satisfy %s in the chart's schema", cmp.Or(strings.Join(keyword.KeywordPath(), "."), "a rule"))
}
