package effect_test

import (
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diff/effect"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

type files map[string]string

func configMap(name, metadata string) string {
	return fmt.Sprintf("---\n{apiVersion: v1, kind: ConfigMap, metadata: {name: %s, namespace: ns, %s}}\n", name, metadata)
}

// kustomization reads the directory dir. It prunes unless spec says otherwise.
func kustomization(name, dir, spec string) string {
	if !strings.Contains(spec, "prune") {
		spec = "prune: true, " + spec
	}
	if !strings.Contains(spec, "sourceRef") {
		spec = "sourceRef: {kind: OCIRepository, name: site}, " + spec
	}
	return fmt.Sprintf("---\n{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, metadata: {name: %s, namespace: flux}, "+
		"spec: {interval: 1h, path: %s, %s}}\n", name, dir, spec)
}

func evaluate(t *testing.T, layers ...files) *cluster.Set {
	t.Helper()
	all := files{"root/keep.yaml": configMap("keep", "")}
	for _, layer := range layers {
		maps.Copy(all, layer)
	}
	var list []tree.File
	for name, text := range all {
		if text != "" {
			list = append(list, tree.File{Path: name, Data: []byte(text)})
		}
	}
	content, err := tree.New(list)
	if err != nil {
		t.Fatal(err)
	}
	spec := config.Artifact{Flux: config.Flux{Name: "site", Namespace: "flux"}, Defaults: config.Defaults{PathsHaveNoSpec: true}}
	composed := &compose.Result{Files: content, Paths: []compose.Path{{Dir: "root"}}, Parser: yamldoc.NewParser(limit.Limits{})}
	set, err := cluster.Evaluate(t.Context(), cluster.NewArtifact(spec, composed), cluster.Options{})
	if err != nil {
		t.Fatal(err)
	}
	return set
}

func TestEffects(t *testing.T) {
	const (
		ks        = "root/ks.yaml"
		spared    = "annotations: {kustomize.toolkit.fluxcd.io/prune: disabled}"
		namespace = "{apiVersion: v1, kind: Namespace, metadata: {name: ns}}"
	)
	x, y := configMap("x", ""), configMap("y", "")
	withSpec := func(spec string) files { return files{ks: kustomization("a", "a", spec), "a/o.yaml": x + y} }
	twoOwners := func(spec string) files {
		return files{ks: kustomization("a", "a", spec) + kustomization("b", "b", ""), "a/o.yaml": x + y, "b/o.yaml": configMap("z", "")}
	}
	// In these, p applies the Kustomization a.
	nested := func(parentSpec, spec string) files {
		return files{ks: kustomization("p", "p", parentSpec), "p/z.yaml": configMap("z", ""), "p/ks.yaml": kustomization("a", "a", spec), "a/o.yaml": x + y}
	}
	frozen := func(value string) string {
		return "{apiVersion: v1, kind: ConfigMap, metadata: {name: f, namespace: ns}, immutable: true, data: {a: " + value + "}}"
	}
	with := func(base, more files) files {
		maps.Copy(base, more)
		return base
	}
	dropY, moveY := files{"a/o.yaml": x}, files{"a/o.yaml": x, "b/y.yaml": y}
	for name, tc := range map[string]struct {
		before, edit files
		want         string
	}{
		"an object leaves":              {withSpec(""), dropY, "delete y"},
		"it leaves without prune":       {withSpec("prune: false"), dropY, "orphan y"},
		"it has the annotation":         {files{"root/y.yaml": configMap("y", spared)}, files{"root/y.yaml": ""}, "orphan y"},
		"it was never applied":          {files{"root/y.yaml": configMap("y", "labels: {kustomize.toolkit.fluxcd.io/ssa: Ignore}")}, files{"root/y.yaml": ""}, ""},
		"its owner is suspended":        {withSpec("suspend: true"), dropY, ""},
		"prune is switched off at once": {withSpec(""), files{ks: kustomization("a", "a", "prune: false"), "a/o.yaml": x}, "delete y"},
		"an owner goes":                 {withSpec(""), files{ks: ""}, "delete x, delete y, delete a"},
		"it goes and orphans":           {withSpec("deletionPolicy: Orphan"), files{ks: "", "a/o.yaml": ""}, "delete a, orphan x, orphan y"},
		"it goes and must delete":       {withSpec("prune: false, deletionPolicy: Delete"), files{ks: ""}, "delete x, delete y, delete a"},
		"it goes while suspended":       {withSpec("suspend: true"), files{ks: ""}, "delete a, orphan x, orphan y"},
		"it is renamed":                 {withSpec(""), files{ks: kustomization("b", "a", "")}, "delete a, recreate x, recreate y"},
		"it is renamed without prune":   {withSpec("prune: false"), files{ks: kustomization("b", "a", "")}, "delete a"},
		"its directory is renamed":      {withSpec(""), files{ks: kustomization("a", "b", ""), "a/o.yaml": "", "b/o.yaml": x + y}, ""},
		"its old directory lives on":    {withSpec(""), files{ks: kustomization("a", "b", ""), "a/o.yaml": x, "b/o.yaml": x + y}, "recreate y"},
		"its source is misspelt":        {withSpec(""), files{ks: kustomization("a", "a", "sourceRef: {kind: OCIRepository, name: stie}")}, "orphan x, orphan y"},
		"its build fails":               {withSpec(""), files{"a/o.yaml": "no object"}, ""},
		"an object moves":               {twoOwners(""), moveY, "recreate y"},
		"it moves to a dependency":      {twoOwners("dependsOn: [{name: b}]"), moveY, ""},
		"it moves to the pruning owner": {withSpec(""), files{ks: "", "a/o.yaml": "", "root/o.yaml": x + y}, "delete a"},
		"a parent is renamed": {
			files{ks: kustomization("p", "p", ""), "p/ks.yaml": kustomization("a", "a", ""), "a/o.yaml": x},
			files{ks: kustomization("q", "p", "")}, "delete p, recreate x, recreate a",
		},
		"an orphaned owner goes on pruning": {
			files{ks: kustomization("p", "p", "prune: false"), "p/z.yaml": configMap("z", ""), "p/ks.yaml": kustomization("a", "a", ""), "a/o.yaml": x + y},
			files{"p/ks.yaml": "", "a/o.yaml": x}, "delete y, orphan a",
		},
		"a new owner below a suspended one never runs": {
			with(nested("suspend: true", ""), files{"root/w.yaml": configMap("w", "")}),
			files{"root/w.yaml": "", "p/new.yaml": kustomization("new", "new", ""), "new/w.yaml": configMap("w", "")}, "delete w",
		},
		"an owner below a suspended one keeps its spec": {
			with(nested("suspend: true", ""), files{"a/f.yaml": frozen("one")}),
			files{"p/ks.yaml": kustomization("a", "a", "force: true"), "a/f.yaml": frozen("two")}, "fail f",
		},
		"it moves to an orphaned owner": {
			with(nested("prune: false", ""), files{"root/w.yaml": configMap("w", "")}),
			files{"p/ks.yaml": "", "root/w.yaml": "", "a/w.yaml": configMap("w", "")}, "recreate w, orphan a",
		},
		"an orphaned owner gives its child a spec": {
			with(nested("", "prune: false"), files{ks: kustomization("g", "g", "prune: false"), "g/v.yaml": configMap("v", ""), "g/ks.yaml": kustomization("p", "p", "")}),
			files{"g/ks.yaml": "", "p/ks.yaml": kustomization("a", "a", ""), "a/o.yaml": x}, "delete y, orphan p",
		},
		"force is switched off at once": {
			with(withSpec("force: true"), files{"a/f.yaml": frozen("one")}), files{ks: kustomization("a", "a", ""), "a/f.yaml": frozen("two")}, "recreate f",
		},
		"the annotation goes with a rename": {
			files{ks: kustomization("a", "a", ""), "a/o.yaml": configMap("y", spared)}, files{ks: kustomization("b", "a", ""), "a/o.yaml": y}, "delete a, recreate y",
		},
		"prune is switched on while the parent is renamed": {
			nested("", "prune: false"), files{ks: kustomization("q", "p", ""), "p/ks.yaml": kustomization("a", "a", "")},
			"delete p, recreate x, recreate y, recreate z, recreate a",
		},
		"it moves to an owner that is renamed": {
			twoOwners("prune: false"),
			files{ks: kustomization("a", "a", "prune: false") + kustomization("c", "b", ""), "a/o.yaml": x, "b/y.yaml": y}, "delete b, recreate y, recreate z",
		},
		"it moves to a new child of an owner that is renamed": {
			twoOwners("prune: false"),
			files{ks: kustomization("a", "a", "prune: false") + kustomization("c", "b", ""), "a/o.yaml": x, "b/ks.yaml": kustomization("new", "new", ""), "new/y.yaml": y},
			"delete b, recreate y, recreate z",
		},
		"the old owner may take it back": {withSpec(""), files{ks: "", "root/o.yaml": x + y}, "delete a, recreate x, recreate y"},
		"it is suspended at once":        {withSpec("prune: false"), files{ks: kustomization("a", "a", "suspend: true"), "a/o.yaml": x}, "orphan y"},
		"a namespace takes even what is spared": {
			files{"root/ns.yaml": namespace, "root/y.yaml": configMap("y", spared)}, files{"root/ns.yaml": ""}, "delete keep, delete y, delete ns",
		},
		"the namespace moves to the spec": {
			files{ks: kustomization("a", "a", ""), "a/o.yaml": x},
			files{ks: kustomization("a", "a", "targetNamespace: ns"), "a/o.yaml": strings.Replace(x, "namespace: ns,", "", 1)}, "",
		},
	} {
		t.Run(name, func(t *testing.T) {
			var got []string
			for _, f := range effect.Of(evaluate(t, tc.before), evaluate(t, tc.before, tc.edit)) {
				for _, e := range f.Effects {
					got = append(got, fmt.Sprint(e.Kind, " ", e.ID.Name))
				}
			}
			if strings.Join(got, ", ") != tc.want {
				t.Errorf("got %q, want %s", got, tc.want)
			}
		})
	}
}

func TestANewHashIsNoLoss(t *testing.T) {
	generating := func(value string) *cluster.Set {
		return evaluate(t, files{"root/kustomization.yaml": "namespace: ns\nconfigMapGenerator: [{name: env, literals: [A=" + value + "]}]"})
	}
	effects := effect.Of(generating("1"), generating("2"))[0].Effects
	if len(effects) != 1 || effects[0].Cause != effect.Rehashed {
		t.Errorf("got %v", effects)
	}
}
