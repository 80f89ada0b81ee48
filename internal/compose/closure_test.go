package compose

import "testing"

func TestOverlayTakesItsClosure(t *testing.T) {
	const k = "k/kustomization.yaml"
	overlay := includes(inc{Overlay: "k"})
	const plugin = "{apiVersion: builtin, kind: PatchTransformer, path: p.yaml}"
	run(t, []spec{
		{name: "a plugin config's paths start at the kustomization that runs it", include: overlay,
			local: list{k + " = transformers: [../t]", "t/kustomization.yaml = resources: [c.yaml]", "t/c.yaml = " + plugin, "t/p.yaml", "k/p.yaml"},
			want:  list{k, "k/p.yaml", "t/c.yaml", "t/kustomization.yaml"}, wantPaths: list{"k"}},
		{name: "a kustomization of an earlier include gets nothing from the overlay's source",
			include: includes(inc{Source: "other"}, inc{Overlay: "k"}),
			local:   list{k + " = resources: [../b]", "b/a.yaml"}, other: list{"b/kustomization.yaml = resources: [a.yaml]"},
			want: list{"b/kustomization.yaml = resources: [a.yaml]", k}, wantPaths: list{"k"}},
		{name: "a local path that looks like an address", include: overlay,
			local: list{k + " = resources: [app@v2/a.yaml]", "k/app@v2/a.yaml"},
			want:  list{"k/app@v2/a.yaml", k}, wantPaths: list{"k"}},
		{name: "cycles through links", include: overlay,
			local: list{k + " = resources: [a, b]", "k/a -> .", "k/b -> ."}, errs: list{`"a"…cycle`, `"b"…cycle`}},
		{name: "a component that is a file", include: overlay,
			local: list{k + " = components: [a.yaml]", "k/a.yaml"}, errs: list{"needs a directory"}},
		{name: "a plugin config that does not parse", include: overlay,
			local: list{k + " = transformers: [t.yaml]", "k/t.yaml = ["}, errs: list{"k/t.yaml…cannot tell which files"}},
	})
}
