package builder

import (
	"maps"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

func TestBuildsAreSharedOnlyIfAllTheyReadIsEqual(t *testing.T) {
	const (
		top   = "resources: [../base]\ncomponents: [../c]\nreplacements: [{path: r.yaml}]\nconfigurations: [conf.yaml]\nnamePrefix: x-\n"
		label = "apiVersion: builtin\nkind: PatchTransformer\nmetadata: {name: t}\npath: t-patch.yaml\ntarget: {kind: Pod}\n"
	)
	add := func(key string) string { return "- {op: add, path: /" + key + ", value: 1}" }
	copying := func(to string) string {
		return "source: {kind: Pod}\ntargets: [{select: {kind: Pod}, fieldPaths: [" + to + "], options: {create: true}}]"
	}
	original := files{
		"app/K": top, "app/r.yaml": copying("a"), "app/conf.yaml": "namePrefix: [{path: spec/containers/name}]",
		"base/K":      "resources: [p.yaml]\ntransformers: [t.yaml]\nconfigMapGenerator: [{name: g, envs: [e.env], files: [f.txt]}]",
		"base/p.yaml": pod, "base/t.yaml": label, "base/t-patch.yaml": add("t"), "base/e.env": "A=1", "base/f.txt": "one",
		"c/K": component + "patches: [{path: p.yaml, target: {kind: Pod}}]", "c/p.yaml": add("c"),
	}
	parser := yamldoc.NewParser(limit.Limits{})
	first := buildAppWith(t, parser, original, "")
	if err := first.Err(); err != nil {
		t.Fatal(err)
	}
	_, before := render(first.Objects)
	with := func(change files) files {
		changed := maps.Clone(original)
		maps.Copy(changed, change)
		return changed
	}
	if again := buildAppWith(t, parser, with(files{"other/a.yaml": cm("a")}), ""); again.Objects[0].Node != first.Objects[0].Node {
		t.Error("a source that differs only in a file that is not read was built again")
	}
	differs := func(what string, in files, spec string) {
		places, warm := render(buildAppWith(t, parser, in, spec).Objects)
		coldPlaces, cold := render(buildApp(t, in, spec).Objects)
		if warm != cold || places != coldPlaces || cold == before || cold == "" {
			t.Errorf("with another %s, the build is\n%s\nand alone it is\n%s", what, warm, cold)
		}
	}
	differs("spec", original, "targetNamespace: n")
	for name, text := range (files{
		"app/K": top + "nameSuffix: -y", "app/r.yaml": copying("b"), "app/conf.yaml": "{}",
		"base/K": "resources: [p.yaml]", "base/p.yaml": podPatch, "base/t.yaml": otherPlugin,
		"base/t-patch.yaml": add("u"), "base/e.env": "A=2", "base/f.txt": "two", "c/K": component + "namespace: c", "c/p.yaml": add("d"),
	}) {
		differs(name, with(files{name: text}), "")
	}
}

const otherPlugin = "apiVersion: builtin\nkind: NamespaceTransformer\nmetadata: {name: u, namespace: n}\n"
