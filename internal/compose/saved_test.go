package compose

import (
	"testing"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/files/textfile/texttest"
	"github.com/fluxpack/fluxpack/internal/report"
)

func TestFilesAsPeopleSaveThem(t *testing.T) {
	const object, kustomization = "# café\na: 1\n---\nb: 2\n", "resources:\n- ../a.yaml\n"
	for form := range texttest.Saved("") {
		saved := func(text string) string { return texttest.Saved(text)[form] }
		// Manifests keep their bytes, but for UTF-16.
		shipped := func(text string) string {
			data, _ := textfile.ToUTF8([]byte(saved(text)))
			return string(data)
		}
		var one, two list
		if textfile.IsUTF16([]byte(saved(object))) {
			one, two = list{"UTF-16"}, list{"UTF-16", "UTF-16"}
		}
		run(t, []spec{
			{name: form + " split", local: list{"日本.yaml = " + saved(object)}, include: includes(inc{Split: config.Split{Enabled: true}}),
				want: list{"日本/日本.yaml = " + shipped(object)}, wantPaths: list{"日本"}, warnings: one},
			{name: form + " overlay", local: list{"a.yaml = " + saved(object), "b.yaml", "k/kustomization.yaml = " + saved(kustomization)},
				include: includes(inc{Overlay: "k"}),
				want:    list{"a.yaml = " + shipped(object), "k/kustomization.yaml = " + shipped(kustomization)}, wantPaths: list{"k"}, warnings: two},
			{name: form + " .sourceignore", local: list{
				".sourceignore = " + saved("b.yaml\ncafé.yaml \n"), "a.yaml", "b.yaml", "café.yaml",
			}, want: list{"a.yaml"}},
		})
	}
}

func TestSlipsAreNamed(t *testing.T) {
	const tab, latin1 = "a:\n\tb: 1\n", "a: 1\nb: caf\xe9\n"
	run(t, []spec{
		{name: "overlay", local: list{"k/kustomization.yaml = " + tab}, include: includes(inc{Overlay: "k"}),
			errs: list{"line 2…a tab; indent with spaces"}},
		{name: "split", local: list{"k/kustomization.yaml = " + latin1, "a.yaml"}, include: includes(inc{Split: config.Split{Enabled: true}}),
			errs: list{"line 2…; save the file as UTF-8"}},
		{name: "merge", local: list{"v.yaml = a: 1"}, other: list{"v.yaml = " + tab},
			include: includes(inc{}, inc{Source: "other", OnConflict: config.ConflictMerge}),
			errs:    list{"line 2…a tab; indent with spaces"}},
		{name: ".sourceignore", local: list{".sourceignore = caf\xe9.yaml", "café.yaml"}, want: list{"café.yaml"},
			warnings: list{".sourceignore:1…not UTF-8"}},
	})
}

func TestDecomposedNames(t *testing.T) {
	const typed, onDisk = "caf\u00e9", "cafe\u0301"
	files := list{onDisk + "/a.yaml"}
	run(t, []spec{
		{name: "they ship as they are", local: append(list{".sourceignore = " + typed},
			files...), want: files, warnings: list{"encoding…NFD…" + typed + "/a.yaml"}},
		{name: "fromPath", local: files, include: from(typed), errs: list{"missing-path…NFD"}},
		{name: "a glob", local: files, include: from("*/" + typed + "*"), errs: list{"missing-path…NFD"}},
		{name: "paths", local: files, paths: list{typed}, errs: list{"missing-path…NFD"}},
		{name: "a reference", local: append(list{"kustomization.yaml = resources: [" + typed + "/a.yaml]"},
			files...), include: includes(inc{Overlay: "."}), errs: list{"missing-path…NFD"}},
	})

	src := NewSource(index(t, files...), SourceOptions{})
	if found, _, err := Matches(src, config.Each{Match: "{app}/"}); err != nil || len(found) != 1 || found[0]["app"] != onDisk {
		t.Errorf("each captured %q, %v", found, err)
	}
	for _, match := range []string{typed + "/{app}.yaml", typed + "*/{app}.yaml"} {
		_, _, err := Matches(src, config.Each{Pos: line(1), Match: match})
		checkFindings(t, "errors", report.Findings(err), list{"missing-path…NFD"})
	}
}
