package e2e_test

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// A releaseFact is a HelmRelease and what Flux does with it. In its texts, @name is its name and @ns its namespace.
type releaseFact struct {
	name string
	// chart has files to add to echoChart. The result is in the HTTP repository, under the fact's name.
	chart rig.Files
	// from is the part of the spec that names another chart, and spec is the rest. Each is the inside of a YAML flow map.
	from, spec string
	// beside has objects in the same file, and unseen has those that only the cluster has.
	beside, unseen string

	// Flux fails with a message that holds fails. Without one it installs a release whose manifest holds shows.
	fails, shows string
	// differs says that the objects cannot be known without the cluster, so that only the verdict is compared.
	differs bool
	// warns is the rule of a warning that fluxpack has about it.
	warns string
}

const echoTemplate = `apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}-{{ .Chart.Name }}
data:
  chart: {{ .Chart.Name }} {{ .Chart.Version }};
  release: {{ toJson .Release | squote }}
  values: {{ toJson .Values | squote }}
`

// echoChart returns a chart that shows what its templates are given.
func echoChart(name, version string, more ...rig.Files) rig.Files {
	return rig.Files{
		"Chart.yaml":          fmt.Sprintf("apiVersion: v2\nname: %s\nversion: %s\n", name, version),
		"values.yaml":         "map: {a: 1, b: 2}\nlist: [1, 2]\n",
		"templates/echo.yaml": echoTemplate,
	}.With(more...)
}

func TestHelmFacts(t *testing.T) {
	ns := env.Cluster.NewNamespace(t)
	env.Cluster.Kubectl(t, "create", "namespace", ns.Name+"-b")
	shelf := newShelf(t, ns.Name)
	facts := slices.Concat(shelf.facts(), valuesFacts(), installFacts(), clusterFacts(), blemishFacts())

	files, failures := rig.Files{"fluxpack.yaml": releasesConfig + shelf.ownArtifacts}, map[string]string{}
	var charts []rig.Chart
	var unseen string
	for _, f := range facts {
		fill := strings.NewReplacer("@name", f.name, "@ns", ns.Name).Replace
		if f.from == "" {
			chart := echoChart(f.name, "1.0.0", f.chart)
			for name, content := range chart {
				chart[name] = fill(content)
			}
			charts = append(charts, rig.PackChart(t, chart))
		}
		spec := cmp.Or(f.from, chartIn("HelmRepository/facts", f.name))
		if f.spec != "" {
			spec += ", " + f.spec
		}
		files["releases/"+f.name+".yaml"] = fill(f.beside + helmRelease(ns.Name, f.name, spec))
		failures[f.name] = f.fails
		unseen += fill(f.unseen)
	}
	files["releases/0-sources.yaml"] = shelf.sources + fluxSource("HelmRepository", ns.Name, "facts", "url: "+rig.ServeCharts(t, charts...))
	w := env.NewWorkspace(t, files.With(echoChart("own", "1.0.0").In("own"))).WithEnv(shelf.variables...)
	w.Push(t, "nested", "flat")
	ns.Apply(t, unseen+shelf.unseen)

	tr := tryReleases(t, w, ns, failures)
	for _, f := range facts {
		t.Run(f.name, func(t *testing.T) {
			release := tr.releases[f.name]
			if (release.Failure == "") != (f.fails == "") || !strings.Contains(release.Failure, f.fails) {
				t.Errorf("Flux's failure is %q, and should hold %q", release.Failure, f.fails)
			}
			if !tr.sameVerdict(t, f.name) {
				return
			}
			if shows := strings.ReplaceAll(f.shows, "@ns", ns.Name); !strings.Contains(release.Manifest, shows) {
				t.Errorf("the manifest lacks %q:\n%s", shows, release.Manifest)
			}
			if !f.differs {
				tr.sameObjects(t, f.name, !strings.Contains(f.spec, "disableHooks"))
			}
			// One warning stands for all that is unchecked, so it may be in any file.
			var warned []string
			for _, warning := range tr.findings(f.name, "warning") {
				if warning.Rule != "unchecked" {
					warned = append(warned, warning.Rule)
				}
			}
			equal(t, "warnings", strings.Join(warned, " "), f.warns)
		})
	}
}

// valuesIn returns a ConfigMap or a Secret with data, the inside of a YAML flow map.
func valuesIn(kind, name, data string) string {
	field := map[string]string{"ConfigMap": "data", "Secret": "stringData"}[kind]
	return fmt.Sprintf("---\napiVersion: v1\nkind: %s\nmetadata: {name: %s, namespace: @ns}\n%s: {%s}\n", kind, name, field, data)
}

func valuesFacts() []releaseFact {
	const (
		from     = "valuesFrom: [{kind: ConfigMap, name: @name"
		schema   = `{"type": "object", "properties": {"count": {"type": "integer"}}}`
		required = `{"type": "object", "required": ["token"]}`
	)
	seven := valuesIn("ConfigMap", "@name", `value: "7"`)
	return []releaseFact{
		{name: "defaults", shows: `{"list":[1,2],"map":{"a":1,"b":2}}`},
		{name: "merge", spec: "values: {map: {b: 3, c: 4}, list: [9]}", shows: `{"list":[9],"map":{"a":1,"b":3,"c":4}}`},
		{name: "null-value", spec: "values: {map: {a: null}, list: null, other: null}", shows: `"map":{"b":2}`},
		{name: "scalars", spec: `values: {big: 10000000, real: 1.50, word: "yes", octal: 0o17}`, shows: `"big":10000000`},
		{
			name: "number-types", spec: "values: {big: 10000000}", shows: "1e+07 float64",
			chart: oneTemplate(`data: {text: '{{ .Values.big }} {{ kindOf .Values.big }}'}`),
		},
		{
			name: "from-in-order", spec: from + "}, {kind: ConfigMap, name: @name, valuesKey: later}]", shows: `"map":{"a":5,"b":7}`,
			beside: valuesIn("ConfigMap", "@name", `values.yaml: "map: {a: 5, b: 6}", later: "map: {b: 7}"`),
		},
		{
			name: "from-secret", spec: "valuesFrom: [{kind: Secret, name: @name}]", shows: "word: open-sesame-42",
			beside: valuesIn("Secret", "@name", `values.yaml: "word: open-sesame-42"`),
			chart:  oneTemplate("data:\n  word: {{ .Values.word }}").With(rig.Files{"templates/echo.yaml": ""}),
		},
		{name: "from-optional", spec: from + ", optional: true}]"},
		{name: "from-optional-key", spec: from + ", optional: true}]", beside: seven},
		{name: "from-missing-key", spec: from + "}]", beside: seven, fails: "key not found"},
		{name: "from-no-yaml", spec: from + "}]", beside: valuesIn("ConfigMap", "@name", `values.yaml: "a: ["`), fails: "could not resolve"},
		{name: "target-path", spec: from + ", valuesKey: value, targetPath: map.a}]", beside: seven, shows: `"map":{"a":7,`},
		{name: "target-item", spec: from + `, valuesKey: value, targetPath: "list[1]"}]`, beside: seven, shows: `"list":[null,7]`},
		{name: "target-literal", spec: from + ", valuesKey: value, targetPath: map.a, literal: true}]", beside: seven, shows: `"map":{"a":"7",`},
		{
			name: "target-comma", spec: from + ", valuesKey: value, targetPath: map.a}]",
			beside: valuesIn("ConfigMap", "@name", `value: "x,y"`), fails: "has no value",
		},
		{
			name: "inline-last", spec: from + "}], values: {map: {a: 9}}", shows: `"map":{"a":9,"b":6}`,
			beside: valuesIn("ConfigMap", "@name", `values.yaml: "map: {a: 5, b: 6}"`),
		},
		{name: "inline-and-target", spec: from + ", valuesKey: value, targetPath: map.a}], values: {map: {a: 9}}", beside: seven},
		{name: "inline-and-top-target", spec: from + ", valuesKey: value, targetPath: top}], values: {top: 9}", beside: seven},
		{name: "schema-accepts", chart: rig.Files{"values.schema.json": schema}, spec: "values: {count: 2}"},
		{name: "schema-refuses", chart: rig.Files{"values.schema.json": schema}, spec: "values: {count: two}", fails: "count"},
		{
			name: "schema-off", chart: rig.Files{"values.schema.json": schema},
			spec: "values: {count: two}, install: {disableSchemaValidation: true}",
		},
		{name: "schema-requires", chart: rig.Files{"values.schema.json": required}, fails: "token"},
		{
			name: "value-of-the-cluster", chart: rig.Files{"values.schema.json": required}, spec: "valuesFrom: [{kind: Secret, name: @name}]",
			unseen: valuesIn("Secret", "@name", `values.yaml: "token: abc"`), differs: true, warns: "reference",
		},
	}
}

// oneTemplate returns the template of a ConfigMap with these fields.
func oneTemplate(fields string) rig.Files {
	return rig.Files{"templates/one.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: @name-one\n" + fields + "\n"}
}

// podTemplate returns the template of a Deployment whose container has these further fields.
func podTemplate(fields string) rig.Files {
	return rig.Files{"templates/app.yaml": `apiVersion: apps/v1
kind: Deployment
metadata: {name: @name}
spec:
  selector: {matchLabels: {app: a}}
  template:
    metadata: {labels: {app: a}}
    spec:
      containers:
        - name: a
          image: example.com/app:1
          ` + fields + "\n"}
}

const widget = "apiVersion: @name.@ns.test/v1\nkind: Widget\nmetadata: {name: w}\n"

func installFacts() []releaseFact {
	const (
		patch = `{kustomize: {patches: [{target: {kind: ConfigMap}, patch: '- {op: add, path: /metadata/labels, value: {by: ` +
			`%s, team: patch}}'}]}}`
		subchart = "apiVersion: v2\nname: @name\nversion: 1.0.0\ndependencies:\n" +
			"  - {name: used, version: 1.0.0, alias: renamed, import-values: [{child: map, parent: imported}]}\n" +
			"  - {name: unused, version: 1.0.0, condition: unused.enabled}\n"
	)
	hooks := oneTemplate("  annotations: {helm.sh/hook: pre-install}\ndata: {a: b}").With(rig.Files{
		"templates/test.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: @name-test, annotations: {helm.sh/hook: test}}\n",
	})
	patched := "postRenderers: [" + fmt.Sprintf(patch, "first") + "]"
	crd := rig.Files{"crds/a.yaml": "# {{ fail }}\n" + openCRD("@name.@ns.test", "Widget")}
	return []releaseFact{
		{name: "release-name", spec: "releaseName: chosen", shows: `"Name":"chosen"`},
		{name: "target", spec: "targetNamespace: @ns-b", shows: `"Name":"@ns-b-target","Namespace":"@ns-b"`},
		{name: "storage", spec: "storageNamespace: @ns-b", shows: `"Namespace":"@ns"`},
		{name: "long-" + strings.Repeat("a", 40), spec: "targetNamespace: @ns-b", from: chartIn("HelmRepository/http", "many")},
		{
			name: "post-renderers", shows: "by: second",
			spec: fmt.Sprintf("postRenderers: [%s, %s]", fmt.Sprintf(patch, "first"), fmt.Sprintf(patch, "second")),
		},
		{
			name: "post-images", chart: podTemplate(""), shows: "example.com/other:2",
			spec: `postRenderers: [{kustomize: {images: [{name: example.com/app, newName: example.com/other, newTag: "2"}]}}]`,
		},
		{
			name: "post-fails", fails: "missing",
			spec: `postRenderers: [{kustomize: {patches: [{target: {kind: ConfigMap}, patch: '- {op: remove, path: /spec/missing}'}]}}]`,
		},
		{
			name: "common-metadata", chart: podTemplate(""), shows: "team: common",
			spec: patched + ", commonMetadata: {labels: {team: common, helm.toolkit.fluxcd.io/name: other}, annotations: {note: x}}",
		},
		{name: "hooks", chart: hooks, spec: patched},
		{name: "hooks-apart", chart: hooks, spec: patched + ", postRenderStrategy: separate"},
		{name: "hooks-not-patched", chart: hooks, spec: patched + ", postRenderStrategy: nohooks"},
		{name: "hooks-off", chart: hooks, spec: "install: {disableHooks: true}, upgrade: {disableHooks: true}"},
		{name: "notes", chart: rig.Files{"templates/NOTES.txt": "kind: not a manifest: {{ .Release.Name }}"}},
		{name: "notes-fail", chart: rig.Files{"templates/NOTES.txt": `{{ fail "read the guide" }}`}, fails: "read the guide"},
		{name: "required", chart: oneTemplate(`data: {a: {{ required "set a host" .Values.host }}}`), fails: "set a host"},
		{name: "no-yaml", chart: oneTemplate("data: ["), fails: "yaml"},
		{name: "twice", chart: rig.Files{"templates/again.yaml": echoTemplate}, fails: "already registered"},
		{
			name: "list",
			chart: rig.Files{
				"templates/list.yaml": "apiVersion: v1\nkind: List\nitems: [{apiVersion: v1, kind: ConfigMap, metadata: {name: @name-item}}]\n",
			},
		},
		{name: "own-secret", chart: rig.Files{
			"templates/s.yaml": "apiVersion: v1\nkind: Secret\nmetadata: {name: @name}\nstringData: {a: hunter2-hunter2}\n",
		}},
		{name: "crds", chart: crd.With(rig.Files{"templates/w.yaml": widget})},
		{name: "crds-skipped-of-old", chart: crd, spec: "install: {skipCRDs: true}"},
		{name: "crds-skipped", chart: crd, spec: "install: {crds: Skip}"},
		{
			name: "subcharts", spec: "values: {unused: {enabled: false}, global: {g: 1}, renamed: {map: {a: 5}}}", shows: "chart: renamed 1.0.0;",
			chart: rig.Files{"Chart.yaml": subchart}.With(
				echoChart("used", "1.0.0", crd).In("charts/used"),
				echoChart("unused", "1.0.0", rig.Files{"crds/b.yaml": openCRD("@name.@ns.test", "Gadget")}).In("charts/unused")),
		},
		{name: "library", chart: rig.Files{"Chart.yaml": "apiVersion: v2\nname: @name\nversion: 1.0.0\ntype: library\n"}},
	}
}

// builtInAPIs lists what the cluster serves, but for the groups of the CRDs that tests add.
const builtInAPIs = `data:
  served: |
  {{- range sortAlpha .Capabilities.APIVersions }}
  {{- if and (regexMatch "^([a-z0-9]+|[a-z.]+[.]k8s[.]io)(/|$)" .) (not (hasPrefix "gateway." .)) }}
    {{ . }}
  {{- end }}
  {{- end }}`

// clusterFacts are about what a chart asks of its cluster.
func clusterFacts() []releaseFact {
	has := func(apis ...string) rig.Files {
		var answers string
		for _, api := range apis {
			answers += fmt.Sprintf("{{ .Capabilities.APIVersions.Has %q }} ", api)
		}
		return oneTemplate("data:\n  has: " + answers + "end")
	}
	needs := func(versions string) rig.Files {
		return rig.Files{"Chart.yaml": "apiVersion: v2\nname: @name\nversion: 1.0.0\nkubeVersion: '" + versions + "'\n"}
	}
	const lookup = `data: {found: '{{ (lookup "v1" "ConfigMap" .Release.Namespace "@name").data | %s }}'}`
	return []releaseFact{
		{
			name: "served", shows: "true true false false true true true true end",
			chart: has("policy/v1", "policy/v1/PodDisruptionBudget", "policy/v1beta1", "resource.k8s.io/v1beta1", "v1", "v1/Secret",
				"apiextensions.k8s.io/v1/CustomResourceDefinition", "helm.toolkit.fluxcd.io/v2/HelmRelease"),
		},
		{name: "served-built-in", chart: oneTemplate(builtInAPIs), shows: "apps/v1/Scale"},
		{
			name: "served-crd", beside: openCRD("@name.@ns.test", "Widget"), unseen: openCRD("@name.@ns.test", "Widget"),
			chart: has("@name.@ns.test/v1", "@name.@ns.test/v1/Widget", "@name.@ns.test/v2"), shows: "true true false end",
		},
		{
			name: "served-own-crd", shows: "true end",
			chart: has("@name.@ns.test/v1/Widget").With(rig.Files{"crds/a.yaml": openCRD("@name.@ns.test", "Widget")}),
		},
		{name: "version", chart: oneTemplate("data: {is: v{{ .Capabilities.KubeVersion.Major }}.{{ .Capabilities.KubeVersion.Minor }}}"),
			shows: "v1.34"},
		{name: "version-fits", chart: needs(">=1.34.0-0")},
		{name: "version-fits-patch", chart: needs(">=1.34.2")},
		{name: "version-too-old", chart: needs(">=1.35.0-0"), fails: "kubeVersion"},
		{
			name: "removed-kind", fails: "no matches for kind",
			chart: rig.Files{"templates/p.yaml": "apiVersion: policy/v1beta1\nkind: PodDisruptionBudget\nmetadata: {name: @name}\n"},
		},
		{name: "lookup-nothing", chart: oneTemplate(fmt.Sprintf(lookup, "toJson")), shows: "null"},
		{
			name: "lookup-needed", chart: oneTemplate(fmt.Sprintf(lookup, `required "make it first"`)),
			unseen: valuesIn("ConfigMap", "@name", "a: b"), differs: true, shows: "map[a:b]",
		},
		{name: "random", chart: oneTemplate("data: {a: 'x{{ randAlphaNum 8 }} {{ uuidv4 }} {{ now }}'}"), differs: true},
		{name: "environment", chart: oneTemplate(`data: {a: '{{ env "HOME" }}'}`), fails: `"env" not defined`},
	}
}

// blemishFacts are about objects that Flux treats otherwise in a chart than in a Kustomization.
func blemishFacts() []releaseFact {
	const clientSide = "install: {serverSideApply: false}"
	const patched = "postRenderers: [{kustomize: {patches: [{target: {kind: ConfigMap}, patch: '- {op: add, path: /data, value: {a: b}}'}]}}]"
	unknown, twice := podTemplate("colour: red"), podTemplate("env: [{name: A, value: a}, {name: A, value: b}]")
	strict := strings.Replace(openCRD("@name.@ns.test", "Widget"), "x-kubernetes-preserve-unknown-fields: true",
		"properties: {size: {type: integer}}", 1)
	pruning := strings.Replace(strict, "integer", "object", 1)
	custom := rig.Files{"crds/a.yaml": strict, "templates/w.yaml": widget + "colour: red"}
	return []releaseFact{
		{name: "unknown-field", chart: unknown, fails: "colour"},
		{name: "unknown-field-client", chart: unknown, spec: clientSide},
		{name: "unknown-field-null", chart: podTemplate("colour: null"), fails: "colour"},
		{name: "unknown-field-top", chart: oneTemplate("colour: red"), fails: "colour"},
		{name: "unknown-field-metadata", chart: oneTemplate("  colour: red"), fails: "colour"},
		{name: "unknown-field-custom", chart: custom, fails: "colour"},
		{name: "unknown-field-custom-client", chart: custom, spec: clientSide},
		{name: "unknown-field-pruned", chart: custom.With(rig.Files{"crds/a.yaml": pruning, "templates/w.yaml": widget + "size: {colour: red}"})},
		{name: "unknown-field-hook", chart: oneTemplate("  annotations: {helm.sh/hook: pre-install}\ncolour: red"), fails: "colour"},
		{name: "unknown-value", chart: podTemplate("resources: {{ toJson .Values.resources }}"),
			spec: "values: {resources: {limit: {cpu: 1}}}", fails: "limit"},
		{name: "env-twice", chart: twice, fails: "duplicate entries"},
		{name: "env-twice-client", chart: twice, spec: clientSide},
		{name: "port-twice", chart: podTemplate("ports: [{name: a, containerPort: 80}, {name: b, containerPort: 80}]"),
			fails: "duplicate entries"},
		{name: "key-twice", chart: oneTemplate("data:\n  a: first\n  a: second"), fails: "already defined"},
		{name: "label-twice", chart: oneTemplate("  labels:\n    a: first\n    a: second"), fails: "already defined"},
		{name: "null-field", chart: podTemplate("env:\n          resources: null")},
		{name: "null-item", chart: podTemplate("env: [null]"), fails: "env"},
		{name: "null-item-client", chart: podTemplate("env: [null]"), spec: clientSide, fails: "env"},
		{name: "null-data", chart: oneTemplate("data: {a: null}")},
		{name: "null-labels", chart: oneTemplate("  labels:\n  annotations:")},
		{name: "null-label", chart: oneTemplate("  labels: {a: null, b: c}")},
		{name: "number-label", chart: oneTemplate("  labels: {a: 1, b: c}"), fails: "metadata.labels"},
		{name: "number-label-client", chart: oneTemplate("  labels: {a: 1, b: c}"), spec: clientSide, fails: "metadata.labels"},
		{name: "bool-annotation", chart: oneTemplate("  annotations: {a: true, b: c}"), fails: "metadata.annotations"},
		{name: "bool-annotation-patched", chart: oneTemplate("  annotations: {a: true, b: c}"), spec: patched},
		{name: "bool-annotation-common", chart: oneTemplate("  annotations: {a: true, b: c}"),
			spec: "commonMetadata: {annotations: {c: d}}", fails: "annotations"},
		{name: "null-annotation", chart: oneTemplate("  annotations: {a: null, b: c}")},
		{name: "number-pod-label", chart: rig.Files{
			"templates/app.yaml": strings.ReplaceAll(podTemplate("")["templates/app.yaml"], "labels: {app: a}", "labels: {app: a, b: 1}"),
		}, fails: "labels"},
		{name: "number-env", chart: podTemplate("env: [{name: A, value: 1}]"), fails: "value"},
		{name: "yes-data", chart: oneTemplate("data: {a: yes}"), shows: `a: "yes"`},
		{name: "yes-flag", chart: podTemplate("stdin: yes"), fails: "stdin"},
		{name: "invalid", chart: podTemplate("imagePullPolicy: Sometimes"), fails: "imagePullPolicy"},
		{name: "no-kind", chart: rig.Files{"templates/x.yaml": "a: b\n"}, fails: "kind"},
		{name: "no-name", chart: rig.Files{"templates/x.yaml": "apiVersion: v1\nkind: ConfigMap\nmetadata: {name: }\n"}, fails: "name"},
	}
}
