package compose

import (
	"testing"

	"github.com/fluxpack/fluxpack/internal/config"
)

func TestSplit(t *testing.T) {
	split := includes(inc{Split: config.Split{Enabled: true}})
	named := func(from, to string) []inc {
		return includes(inc{Split: config.Split{Enabled: true, From: from, To: to}})
	}
	manifests := named("{app}-manifest.yaml", "{app}/manifest.yaml")
	const documents = "# header\r\n---\na: |\n  ---\n--- # next\nsops: {mac: x}\n---\n"
	run(t, []spec{
		{name: "each file moves whole, at any depth",
			local:   list{"prod/web.yaml = " + documents, "prod/eu/api.yml", "prod/notes.md", "prod/b.json"},
			include: includes(inc{FromPath: "prod", ToPath: "apps", Split: config.Split{Enabled: true}}), wantPaths: list{"apps/eu/api", "apps/web"},
			want: list{"apps/b.json < prod/b.json", "apps/eu/api/api.yml < prod/eu/api.yml", "apps/notes.md < prod/notes.md",
				"apps/web/web.yaml = " + documents}},
		{name: "hidden files are no apps", local: list{".lint.yaml", ".base/a.yaml", "web.yaml"}, include: split,
			want: list{".base/a.yaml", ".lint.yaml", "web/web.yaml < web.yaml"}, wantPaths: list{"web"}},
		{name: "a mixed tree", include: split, wantPaths: list{"overlays/prod", "web"},
			local: list{"base/kustomization.yaml = resources: [sub/a.yaml]", "base/sub/a.yaml", "base/sub/unused.yaml",
				"c/Kustomization = kind: Component", "patch.yaml", "web.yaml",
				"overlays/prod/kustomization.yml = {resources: [../../base], patches: [{path: ../../patch.yaml}]}",
				"overlays/prod/extra/kustomization.yaml = {}"},
			want: list{"base/kustomization.yaml", "base/sub/a.yaml", "base/sub/unused.yaml", "c/Kustomization",
				"overlays/prod/extra/kustomization.yaml",
				"overlays/prod/kustomization.yml", "patch.yaml", "web/web.yaml < web.yaml"}},
		{name: "a kustomization at the root holds everything", local: list{"kustomization.yaml = resources: [a.yaml]", "a.yaml"}, include: split,
			want: list{"a.yaml", "kustomization.yaml"}, wantPaths: list{"."}, warnings: list{"split moves nothing"}},
		{name: "a kustomization that cannot be read", local: list{"k/kustomization.yaml = [", "a.yaml"}, include: split,
			errs: list{"which files k/kustomization.yaml refers to"}},
		{name: "other includes are not split, and may add to an app", local: list{"web.yaml"}, other: list{"web/extra.yaml"},
			include: append(split[:1:1], inc{Source: "other"}),
			want:    list{"web/extra.yaml < web/extra.yaml (source other)", "web/web.yaml < web.yaml"}, wantPaths: list{"web"}},
		{name: "web.yaml beside web.yml", local: list{"web.yaml", "web.yml"}, include: split, errs: list{"split:…web.yaml and web.yml"}},
		{name: "web.yaml beside web/", local: list{"web.yaml", "web/db.yaml"}, include: split, errs: list{"web.yaml into web/…web/db.yaml"}},
		{name: "web.yaml beside the file web", local: list{"web.yaml", "web"}, include: split, errs: list{"that is the file web"}},
		{name: "names that give bad directories", local: list{"Kustomization.yaml", "a...yaml", "b .yaml"}, include: split,
			errs: list{"for a kustomization", "refuses to unpack", "space"}},

		{name: "from and to work at any depth", local: list{"dev/a-manifest.yaml", "b-manifest.yaml", "README.md"}, include: manifests,
			want:      list{"README.md", "b/manifest.yaml < b-manifest.yaml", "dev/a/manifest.yaml < dev/a-manifest.yaml"},
			wantPaths: list{"b", "dev/a"}},
		{name: "a slash anchors from", local: list{"dev/a.yaml", "prod/a.yaml"}, include: named("{env}/{app}.yaml", "{app}/{env}/all.yaml"),
			want: list{"a/dev/all.yaml < dev/a.yaml", "a/prod/all.yaml < prod/a.yaml"}, wantPaths: list{"a/dev", "a/prod"}},
		{name: "several files may make one app", local: list{"a-cm.yaml", "a-svc.yaml"}, include: named("{app}-*.yaml", "{app}/"),
			want: list{"a/a-cm.yaml < a-cm.yaml", "a/a-svc.yaml < a-svc.yaml"}, wantPaths: list{"a"}},
		{name: "a plain directory is an app, a file beside apps is not",
			local: list{"a-manifest.yaml", "old/x.yaml", "old/sub/y.yaml", "ns.yaml"}, include: manifests,
			want: list{"a/manifest.yaml < a-manifest.yaml", "ns.yaml", "old/sub/y.yaml", "old/x.yaml"}, wantPaths: list{"a", "old"},
			warnings: list{"ns.yaml unreached"}},
		{name: "nested apps get a warning", local: list{"a-manifest.yaml", "d/b-manifest.yaml"}, wantPaths: list{"a", "a/b"},
			warnings: list{`nested-path: path "a"…"a/b"`},
			include:  includes(inc{FromPath: "a-*", Split: manifests[0].Split}, inc{FromPath: "d", ToPath: "a", Split: manifests[0].Split}),
			want:     list{"a/b/manifest.yaml < d/b-manifest.yaml", "a/manifest.yaml < a-manifest.yaml"}},
		{name: "from matches nothing", local: list{"a.yaml"}, include: manifests, errs: list{"matches no file"}},
		{name: "two files to one target", local: list{"a-1.yaml", "a-2.yaml"}, include: named("{app}-*.yaml",
			"{app}/all.yaml"), errs: list{"both a-1.yaml and a-2.yaml at a/all.yaml"}},
		{name: "a target beside other files", local: list{"a-manifest.yaml", "a/x.yaml"}, include: manifests,
			errs: list{"already holds a/x.yaml"}},
		{name: "to names a kustomization", local: list{"a.yaml"}, include: named("{app}.yaml",
			"{app}/kustomization.yaml"), errs: list{"for a kustomization"}},
		{name: "to escapes", local: list{"a.yaml"}, include: named("{app}.yaml", "../{app}/a.yaml"), errs: list{"leaves its root"}},
		{name: "to uses an unknown capture", local: list{"a.yaml"}, include: named("{app}.yaml", "{name}/a.yaml"), errs: list{"{name}"}},
	})
}

func TestPaths(t *testing.T) {
	apps := list{"apps/a/x.yaml", "apps/b/x.yaml"}
	deploy := list{"deploy/web/cm.yaml", "deploy/api.yaml", "deploy/img/a.png"}
	missing := func(name, path, want string) spec {
		return spec{name: name, local: deploy, include: from("deploy"), paths: list{path}, errs: list{"fluxpack.yaml:50 missing-path…" + want}}
	}
	run(t, []spec{
		{name: "patterns capture, and a literal wins", local: apps, paths: list{"apps/{app}", "./apps/b/"}, want: apps,
			wantPaths: list{"apps/a map[app:a]", "apps/b"}},
		{name: "a declared root is no guess", local: apps, paths: list{"/"}, want: apps, wantPaths: list{"."}},
		missing("the source's path", "./deploy/web", `did you mean "web"`),
		missing("fromPath itself", "deploy", `did you mean "."`),
		missing("a misspelling", "wab", `did you mean "web"`),
		missing("a file", "api.yaml", "is a file…split"),
		missing("a pattern of files", "*.yaml", "only files…split"),
		missing("an app that was not split", "api", "split: true"),
		missing("an ignored directory", "img", `"*.png" in Flux's default`),
		missing("a pattern that matches nothing", "x/*", "matches no directory"),
		{name: "allowEmpty makes the directory", local: apps, paths: list{"apps/gone"}, allowEmpty: true, want: apps,
			wantPaths: list{"apps/gone"}, warnings: list{"empty:…prunes"}},
		{name: "but not below a file", local: apps, paths: list{"apps/a/x.yaml/y"}, allowEmpty: true, errs: list{"cannot be made"}},
		{name: "a path that Flux's scan of another reaches", local: apps, paths: list{".", "apps/a"}, want: apps,
			wantPaths: list{".", "apps/a"}, warnings: list{"nested-path"}},
		{name: "a kustomization reaches only what it names", paths: list{".", "a", "b"}, wantPaths: list{".", "a", "b"},
			warnings: list{`nested-path…path "a"`},
			local:    list{"kustomization.yaml = resources: [a]", "a/kustomization.yaml = {}", "b/x.yaml"},
			want:     list{"a/kustomization.yaml", "b/x.yaml", "kustomization.yaml"}},
	})
}
