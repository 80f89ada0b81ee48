package compose

import (
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/config"
)

func TestSelecting(t *testing.T) {
	repo := list{"deploy/cm.yaml", "deploy/web/a.yaml", "deploy/web/b.txt", "top.yaml"}
	run(t, []spec{
		{name: "a directory's contents land in toPath", local: repo, include: includes(inc{FromPath: "deploy/web", ToPath: "x"}),
			want: list{"x/a.yaml < deploy/web/a.yaml", "x/b.txt < deploy/web/b.txt"}},
		{name: "a file lands in the directory toPath", local: repo, include: includes(inc{FromPath: "./deploy/cm.yaml", ToPath: "x"}),
			want: list{"x/cm.yaml < deploy/cm.yaml"}},
		{name: "a glob keeps the path below its literal prefix", local: repo, include: from("deploy/**/*.yaml"),
			want: list{"cm.yaml < deploy/cm.yaml", "web/a.yaml < deploy/web/a.yaml"}},
		{name: "a glob takes the contents of a directory it matches", local: repo, include: from("deploy/*/"),
			want: list{"web/a.yaml < deploy/web/a.yaml", "web/b.txt < deploy/web/b.txt"}},
		{name: "as renames a file", local: repo, include: includes(inc{FromPath: "t*.yaml", ToPath: "x", As: "y.yaml"}),
			want: list{"x/y.yaml < top.yaml"}},
		{name: "as refuses a directory", local: repo, include: includes(inc{FromPath: "deploy", As: "y"}),
			errs: list{"single file…is a directory"}},
		{
			name: "as refuses several files", local: repo, include: includes(inc{FromPath: "**/*.yaml", As: "y"}), errs: list{"single file…gives 3"},
		},
		{name: "as cannot escape", local: repo, include: includes(inc{FromPath: "top.yaml", As: "../y"}), errs: list{"leaves its root"}},
		{name: "as cannot steer the cluster's filter", local: repo, include: includes(inc{FromPath: "top.yaml", As: ".sourceignore"}),
			errs: list{"reserved"}},
		{name: "a misspelt path names source, revision and the near name", other: repo,
			include: includes(inc{Source: "other", FromPath: "deplyo/web"}),
			errs:    list{`missing-path: fromPath "deplyo/web"…source other at main@sha1:abc…did you mean "deploy/web"`}},
		{name: "every include reports at its own place", local: repo,
			include: includes(inc{FromPath: "top.yml"}, inc{FromPath: "deploy"}, inc{FromPath: "*.json"}),
			errs:    list{`fluxpack.yaml:1 missing-path…"top.yaml"`, "fluxpack.yaml:3 missing-path…matches no file"}},
		{name: "optional allows no match", local: repo, want: list{"top.yaml"},
			include: includes(inc{FromPath: "nope", Optional: true}, inc{FromPath: "*.json", Optional: true}, inc{FromPath: "top.yaml"})},
		{name: "an artifact with no files", include: includes(inc{FromPath: "nope", Optional: true}),
			errs: list{"empty: the artifact holds no files"}},
		{name: "an empty directory", local: list{"d is directory"}, include: from("d"), errs: list{"empty:…holds no file"}},
		{name: "allowEmpty allows both", local: list{"d is directory"}, include: from("d"), allowEmpty: true},
		{name: "a name that Flux cannot unpack", local: list{`a\b.yaml`}, errs: list{"file-name…backslash"}},
		{name: "what is no file", local: list{"a is submodule", "b is socket", "c"}, errs: list{"a is a Git submodule", "b is a device"}},
		{name: "a submodule on the way", local: list{"a is submodule"}, include: includes(inc{FromPath: "a/b", Optional: true}),
			errs: list{"a is a Git submodule"}},
		{name: "a submodule that a glob would search", local: list{"a is submodule", "b.yaml"}, include: from("**/*.yaml"),
			errs: list{"a is a Git submodule"}},
		{name: "an unreadable file", local: list{"a is unreadable"}, errs: list{"read a: permission denied"}},
	})
}

func TestIgnoring(t *testing.T) {
	platform := list{"platform/a.yaml", "platform/debug/b.yaml"}
	onlyA := list{"a.yaml < platform/a.yaml"}
	gitIgnores := SourceOptions{GitIgnored: func(name string, _ bool) bool { return name == ".env" || strings.HasPrefix(name, "dist") }}
	run(t, []spec{
		{name: "defaults and .sourceignore add up",
			local:   list{".sourceignore = old.yaml", "app/.sops.yaml", "app/cm.yaml", "app/old.yaml", "app/logo.png"},
			include: includes(inc{FromPath: "app", ToPath: "x"}), want: list{"x/cm.yaml < app/cm.yaml"},
			wantHidden: list{`x/.sops.yaml by "**/.sops.yaml" in Flux's default ignore list`,
				`x/logo.png by "*.png" in Flux's default ignore list`, `x/old.yaml by "old.yaml" in .sourceignore:1`}},
		{name: "a deeper file, then ignore, has the last word",
			local:   list{".sourceignore = d/", "d/.sourceignore = !a\n!b", "d/a", "d/b", "d/c", "d/e"},
			include: from(".", "b", "!/d/c"), want: list{"d/a", "d/c"}},
		{name: ".sourceignore from Windows", want: list{"c"},
			local: list{".sourceignore = \ufeffa\r\nb\r\n", "d/.sourceignore = \xff\xfex\x00\r\x00\n\x00", "a", "b", "c", "d/x"}},
		{name: "patterns start at the source's root", local: platform, include: from("platform", "platform/debug/**"), want: onlyA},
		{name: "a leading ./ works, with a warning", local: platform, include: from("platform",
			"./platform/debug/"), want: onlyA, warnings: list{`starts with ./…"/platform/debug/"`}},
		{name: "in .sourceignore it matches nothing, as in Flux", local: list{".sourceignore = ./a", "a"}, want: list{"a"},
			warnings: list{".sourceignore:1…matches nothing"}},
		{name: "a pattern written from fromPath", local: platform, include: from("platform", "debug/**"),
			want: append(onlyA, "debug/b.yaml < platform/debug/b.yaml"), warnings: list{`"debug/**" matches nothing…write "platform/debug/**"`}},
		{name: "a file that the cluster would drop is kept", local: list{"logo.png", "a[1]*.zip", "cm.yaml", ".sops.yaml"},
			include: from(".", "!*.png", "!*.zip"),
			want: list{".sourceignore = # Written by fluxpack: Flux would drop these files by default.\n!/a[[]1][*].zip\n!/logo.png\n",
				"a[1]*.zip", "cm.yaml", "logo.png"}},
		{name: "a hidden literal file", local: list{"ui/logo.png"}, include: from("ui/logo.png"),
			errs: list{`missing-path…"*.png" in Flux's default…"!/ui/logo.png"`}},
		{name: "a directory whose files are all ignored", local: list{".sourceignore = # x\ndeploy/", "deploy/cm.yaml"}, include: from("deploy"),
			errs: list{`missing-path: every file…"deploy/" in .sourceignore:2…"!/deploy"`}},
		{name: "optional says what it skipped", local: list{"a.png", "b"},
			include: includes(inc{FromPath: "a.png", Optional: true}, inc{FromPath: "b"}),
			want:    list{"b"}, warnings: list{"skipped-file…*.png"}},
		{name: "what is ignored need not be sound",
			local:   list{"x/a is unreadable", "x/b -> nope", "x/c is socket", "d is submodule", "e -> /etc", "ok"},
			include: from(".", "x/", "d/", "e"), want: list{"ok"}},
		{name: "some files never ship", opts: SourceOptions{Never: list{"my.yaml", "now"}}, include: from(".", "!*"), want: list{"out/mine/a"},
			local: list{".git/config", "sub/.git", ".fluxpack/layout/x", ".fluxpack-tmp1/x", "fluxpack.yaml",
				"sub/fluxpack.lock", "sub/.sourceignore = ", "my.yaml", "now/x",
				"out/.fluxpack-output = # built\r\nshop\r\n", "out/shop/a", "out/mine/a", "layout/.fluxpack-output = .", "layout/index.json"}},
		{name: "fromPath in earlier output", local: list{"out/.fluxpack-output = shop", "out/shop/a/b", "l/.fluxpack-output = .", "l/x"},
			include: includes(inc{FromPath: "out/shop/a"}, inc{FromPath: "l"}),
			errs:    list{"out/shop is the output of an earlier build", "l is the output of an earlier build"}},
		{name: "a file that Git ignores ships with a warning", local: list{".env", "a"}, opts: gitIgnores,
			want: list{".env", "a"}, warnings: list{".env git-ignored"}},
		{name: "unless its whole fromPath is ignored", local: list{"dist/a", ".env"}, opts: gitIgnores, include: includes(inc{FromPath: "dist"},
			inc{FromPath: ".env"}), want: list{".env", "a < dist/a"}},
		{name: "a link does not hide it", local: list{".env", "app/vars -> ../.env"}, opts: gitIgnores, include: from("app"),
			want: list{"vars < .env"}, warnings: list{".env git-ignored"}},
	})
}

func TestSymlinks(t *testing.T) {
	run(t, []spec{
		{name: "links to files and directories, and chains",
			local:   list{"lib/d/x", "lib/hop -> d/x", "app/f -> ../lib/hop", "app/d -> ../lib/d/"},
			include: from("app"), want: list{"d/x < lib/d/x", "f < lib/d/x"}},
		{name: "a link on the way to fromPath", local: list{"current -> releases/v2", "releases/v2/app/l -> ../x", "releases/v2/x"},
			include: from("current/app"), want: list{"l < releases/v2/x"}},
		{name: ".. follows the link before it", local: list{"a/b/c", "a/x", "x", "app/d -> ../a/b", "app/l -> d/../x"},
			include: from("app/l"), want: list{"l < a/x"}},
		{name: "rules see the link's path", local: list{".sourceignore = /lib/", "lib/x", "lib/y", "app -> lib"}, include: from(".",
			"app/y"), want: list{"app/x < lib/x"}},
		{name: "a negation reaches through an ignored link", local: list{"lib/x", "lib/y", "app/d -> ../lib"}, include: from("app",
			"d", "!app/d/x"), want: list{"d/x < lib/x"}},
		{name: "links that lead nowhere", local: list{"a -> nope", "b -> ../x", "c -> /etc/hosts", "d -> d"},
			errs: list{`symlink…link a to "nope"…does not exist`, "link b…outside the source", "link c…absolute", "link d…back to itself"}},
		{name: "a link to a directory above it", local: list{"a/up -> ..", "a/x"}, include: from("a"), errs: list{"link a/up…back to itself"}},
		{name: "directories that link to each other", local: list{"a/l -> ../b", "b/l -> ../a"}, include: from("a"),
			errs: list{"link b/l…back to itself"}},
		{name: "a broken link on the way is not absence", local: list{"a -> ../x"}, include: includes(inc{FromPath: "a/b", Optional: true}),
			errs: list{"link a…outside"}},
		{name: "a glob says which link it could not search", local: list{"a -> ../x", "b -> nope", "c.yaml"},
			include: from("**/*.yaml"), want: list{"c.yaml"}, warnings: list{"a symlink: nothing below"}},
		{name: "no link reaches what never ships", opts: SourceOptions{Never: list{"my.yaml"}}, include: from("app"),
			local: list{".git/config", "my.yaml", "out/.fluxpack-output = .", "app/a -> ../.git/config", "app/b -> ../my.yaml", "app/c -> ../out"},
			errs:  list{"link app/a….git is Git's own data", "link app/b…never ships", "link app/c…earlier build"}},
		{name: "nor does a link to its directory", opts: SourceOptions{Never: list{"d/my.yaml"}},
			local:   list{"d/my.yaml", "d/.git/x", "d/ok", "app/l -> ../d"},
			include: from("app"), want: list{"l/ok < d/ok"}},
	})
}

func TestConflicts(t *testing.T) {
	both := func(policy config.Conflict) []inc { return includes(inc{}, inc{Source: "other", OnConflict: policy}) }
	one, two := list{"v.yaml = a: {b: 1}\n"}, list{"v.yaml = a: {c: 2}\n"}
	file, dir := list{"x"}, list{"x/a", "x/b"}
	run(t, []spec{
		{name: "directories merge", local: list{"s/x/a"}, other: list{"s/y/b"}, include: both(""),
			want: list{"s/x/a", "s/y/b < s/y/b (source other)"}},
		{name: "identical files are no conflict", local: one, other: one, include: both(""), want: list{"v.yaml"}},
		{name: "different files name both origins", local: one, other: two, include: both(""),
			errs: list{"fluxpack.yaml:2 conflict…v.yaml and v.yaml (source other)"}},
		{name: "overwrite", local: one, other: two, include: both("overwrite"), want: two},
		{name: "keep", local: one, other: two, include: both("keep"), want: one},
		{name: "merge", local: one, other: two, include: both("merge"), want: list{"v.yaml = a: {b: 1, c: 2}\n"}},
		{name: "merge names the file it refuses", local: one, other: list{"v.yaml = sops: {mac: x}"}, include: both("merge"),
			errs: list{"v.yaml (source other): it is encrypted"}},
		{name: "merge takes only YAML", local: list{"a.md = # one"}, other: list{"a.md = # two"}, include: both("merge"),
			errs: list{"not a .yaml"}},
		{name: "a directory on a file", local: file, other: dir, include: both(""),
			errs: list{"x is both a file, from x, and a directory, from x/a (source other)"}},
		{name: "a file on a directory, even with merge", local: dir, other: file, include: both("merge"),
			errs: list{"file, from x (source other), and a directory, from x/a"}},
		{name: "overwrite replaces a directory", local: dir, other: file, include: both("overwrite"), want: list{"x < x (source other)"}},
		{name: "overwrite replaces a file", local: file, other: list{"x/a"}, include: both("overwrite"), want: list{"x/a < x/a (source other)"}},
		{name: "keep keeps a directory", local: dir, other: file, include: both("keep"), want: dir},
	})
}

func TestEncodings(t *testing.T) {
	run(t, []spec{
		{name: "UTF-16 manifests become UTF-8",
			local:    list{"a.yaml = \xff\xfea\x00:\x00", "b.yml = b\x00:\x00", "c.yaml = \ufeffc:\r\n", "d.txt = d\x00:\x00"},
			want:     list{"a.yaml = a:", "b.yml = b:", "c.yaml = \ufeffc:\r\n", "d.txt = d\x00:\x00"},
			warnings: list{"a.yaml encoding", "b.yml encoding"}},
		{name: "a generator's data keeps its bytes",
			local: list{"a.json = {\x00}\x00", "kustomization.yaml = configMapGenerator: [{files: [a.json]}]"},
			want:  list{"a.json = {\x00}\x00", "kustomization.yaml"}},
		{name: "what a kustomization reads as YAML is a manifest by any name",
			local: list{"a.txt = a\x00:\x00", "p = p\x00:\x00", "kustomization.yaml = {resources: [a.txt], patches: [{path: p}]}"},
			want:  list{"a.txt = a:", "kustomization.yaml", "p = p:"}, warnings: list{"a.txt encoding", "p encoding"}},
		{name: "and a file that a split renames", local: list{"a.txt = a\x00:\x00"},
			include: includes(inc{Split: config.Split{Enabled: true, From: "{app}.txt", To: "{app}/all.yaml"}}),
			want:    list{"a/all.yaml = a:"}, wantPaths: list{"a"}, warnings: list{"a.txt encoding"}},
		{name: "the kustomization may come from another include", local: list{"a.txt = a\x00:\x00", "b.json = {\x00}\x00"},
			other:    list{"kustomization.yaml = {resources: [a.txt], configMapGenerator: [{files: [b.json]}]}"},
			include:  includes(inc{}, inc{Source: "other"}),
			want:     list{"a.txt = a:", "b.json = {\x00}\x00", "kustomization.yaml < kustomization.yaml (source other)"},
			warnings: list{"a.txt encoding"}},
		{name: "a plugin's config tells data from manifests too", local: list{"a.json = {\x00}\x00", "p = p\x00:\x00",
			"gen.yaml = {apiVersion: builtin, kind: ConfigMapGenerator, files: [a.json]}",
			"patch.yaml = {apiVersion: builtin, kind: PatchTransformer, path: p}",
			"kustomization.yaml = {generators: [gen.yaml], transformers: [patch.yaml]}"},
			want: list{"a.json = {\x00}\x00", "gen.yaml", "kustomization.yaml", "p = p:", "patch.yaml"}, warnings: list{"p encoding"}},
		{name: "one text in two encodings is no conflict", local: list{"a.yaml = a:"}, other: list{"a.yaml = \xff\xfea\x00:\x00"},
			include: includes(inc{}, inc{Source: "other"}), want: list{"a.yaml = a:"}},
		{name: "broken UTF-16", local: list{"a.yaml = \xff\xfea"}, errs: list{"encoding: cannot read a.yaml"}},
	})
}

func TestExtract(t *testing.T) {
	a := "dl/a.zip = " + zipOf(t, "app/cm.yaml = 1", "app/logo.png", "app/old.yaml", ".sourceignore = old.yaml", ".git/config", "README.md")
	extract := func(fromPath string, ignored ...string) []inc {
		return includes(inc{FromPath: fromPath, ToPath: "x", Extract: true, Ignore: ignored})
	}
	run(t, []spec{
		{name: "contents keep their paths and are filtered", local: list{a}, include: extract("dl/a.zip",
			"/README.md"), want: list{"x/app/cm.yaml < dl/a.zip/app/cm.yaml"}},
		{name: "a match that is no archive", local: list{"dl/b.zip = " + zipOf(t, "b"), "dl/sums.txt"}, include: extract("dl/*"),
			want: list{"x/b < dl/b.zip/b"}, warnings: list{"dl/sums.txt skipped-file"}},
		{name: "a literal that is no archive", local: list{"a.txt"}, include: extract("a.txt"), errs: list{"archive:…remove extract"}},
		{name: "no archive at all", local: list{"a.txt"}, include: extract("*"), errs: list{"missing-path…no archive"}},
		{name: "a damaged archive", local: list{"a.tgz"}, include: extract("a.tgz"), errs: list{"cannot extract a.tgz"}},
		{name: "the source's own rules still hide an archive", local: list{a, ".sourceignore = a.zip"},
			include: extract("dl/a.zip"), errs: list{".sourceignore:1"}},
		{name: "archives conflict like includes", local: list{a, "dl/b.zip = " + zipOf(t, "app/cm.yaml = 2")}, include: extract("dl"),
			errs: list{"dl/a.zip/app/cm.yaml and dl/b.zip/app/cm.yaml"}},
	})
}
