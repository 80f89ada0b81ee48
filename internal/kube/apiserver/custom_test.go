package apiserver

import (
	"testing"
)

const widgets = `
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata: {name: widgets.example.com}
spec:
  group: example.com
  scope: Namespaced
  names: {kind: Widget, plural: widgets}
  versions:
    - name: v1
      served: true
      storage: true
      schema:
        openAPIV3Schema:
          type: object
          properties:
            spec:
              type: object
              required: [size]
              x-kubernetes-validations: [{rule: self.size <= self.max, message: size must not exceed max}]
              properties:
                size: {type: integer, minimum: 1}
                max: {type: integer, default: 10}
                tier: {type: string, enum: [gold, silver], x-kubernetes-validations: [{rule: self == oldSelf, message: is fixed}]}
                host: {type: string, pattern: '^[a-z.]+$'}
                since: {type: string, format: date-time}
                every: {type: string, pattern: '^([0-9]+(\.[0-9]+)?(ms|s|m|h))+$'}
                port: {x-kubernetes-int-or-string: true}
                tags: {type: array, items: {type: string}, x-kubernetes-list-type: set}
                values: {x-kubernetes-preserve-unknown-fields: true}
                bare: {type: object}
                peer:
                  type: object
                  properties: {kind: {type: string}, ip: {type: string}, dns: {type: string}}
                  oneOf: [{properties: {kind: {enum: [IP]}}, required: [ip]}, {properties: {kind: {enum: [DNS]}}, required: [dns]}]
`

func widget(spec string) string { return object("example.com/v1", "Widget", "spec: {"+spec+"}") }

func widgetServer(t *testing.T, crd string) Server {
	t.Helper()
	d := NewDefinition(parse(t, crd).Node)
	return Server{Definition: func(group, kind string) *Definition {
		if group == d.Group() && kind == d.Kind() {
			return d
		}
		return nil
	}}
}

func TestCustom(t *testing.T) {
	s := widgetServer(t, widgets)
	for spec, want := range map[string]string{
		"size: 1, port: http, values: {a: [b]}, max: ~": "",
		"":                               "spec.size is required",
		"sise: 1":                        "spec.sise is not a field of Widget <> did you mean size?",
		"size: '1'":                      "spec.size must be a whole number, not a string <1> remove the quotes",
		"size: 0":                        "spec.size must be greater than or equal to 1 <0>",
		"size: 11":                       "spec is not valid: size must not exceed max",
		"size: 11, tier: '${T}'":         "spec is not valid: size must not exceed max",
		"size: 1, tier: Gold":            "spec.tier has a value that is not supported <Gold> did you mean gold?",
		"size: 1, tier: 3":               "spec.tier must be a string, not a number",
		"size: 1, host: ~":               "spec.host has no value <> write a string, or remove it",
		"size: 1.5":                      "spec.size must be a whole number <1.5>",
		"size: 1, since: [a]":            "spec.since must be a string, not a list",
		"size: 1, every: 1d":             "spec.every must be a duration with the units h, m, s or ms <1d>",
		"size: 1, host: A":               "spec.host must match '^[a-z.]+$' <A>",
		"size: 1, port: [1]":             "spec.port must be a whole number or a string, not a list",
		"size: 1, tags: [a, a]":          "spec.tags[1] repeats an earlier entry <a>",
		"size: 1, bare: {a: 1}":          "unknown: spec.bare.a",
		"size: 1, peer: {ip: a, dns: b}": "spec.peer must have exactly one of",
	} {
		expect(t, spec, s.Create(parse(t, widget(spec))), want)
	}
	expect(t, "finalizers", s.Create(parse(t, edit(widget("size: 1"), "name: web", "name: web, finalizers: [a.io/b, a.io/b]"))), "metadata.finalizers[1] repeats")
	expect(t, "metadata", s.Create(parse(t, edit(widget("size: 1"), "name: web", "name: A, label: {}"))), "metadata.label is not a field\nmetadata.name must have only")
}

func TestInvalidDefinitionSaysSo(t *testing.T) {
	for _, crd := range []string{edit(widgets, "self.max", "self.nothing"), edit(widgets, "openAPIV3Schema", "other")} {
		expect(t, "fault", widgetServer(t, crd).Create(parse(t, widget("size: 0"))),
			"unjudged: was not validated, because its CustomResourceDefinition is invalid: spec.versions[0].schema")
	}
}
