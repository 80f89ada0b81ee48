package yamldoc

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/textfile/texttest"
)

func TestMerge(t *testing.T) {
	bomb := "a0: &a0 [x, x]\n"
	for i := 1; i < 30; i++ {
		bomb += fmt.Sprintf("a%d: &a%d [*a%d, *a%d]\n", i, i, i-1, i-1)
	}
	for _, tt := range []struct{ name, base, over, want, err string }{
		{name: "maps merge in order and lists replace", base: "z: {a: 1, b: 2}\nl: [1, 2]\n", over: "l: [3]\nz: {b: 3, c: 4}\nn: 5\n", want: "z: {a: 1, b: 3, c: 4}\nl: [3]\nn: 5\n"},
		{name: "comments stay", base: "# about a\na: 1 # one\n", over: "a: 2\n# about b\nb: 3 # three\n", want: "# about a\na: 2 # one\n# about b\nb: 3 # three\n"},
		{name: "comments above --- stay", base: "# top\n---\na: 1\n", over: "# two\n\n---\nb: 1\n", want: "# top\na: 1\n# two\nb: 1\n"},
		{name: "scalars keep their spelling", base: "a: 0755\nb: 1.10\nc: on\nd: 'no'\ne: 2024-01-01\n", over: "f: 1e3\ng: |\n  x\n", want: "a: 0755\nb: 1.10\nc: on\nd: 'no'\ne: 2024-01-01\nf: 1e3\ng: |\n  x\n"},
		{name: "null stays, for Helm to remove a default", base: "a: {b: 1}\n", over: "a: null\n", want: "a: null\n"},
		{name: "an empty map takes a block", base: "a: {} # none\n", over: "a:\n  b:\n", want: "a: # none\n  b:\n"},
		{name: "an alias keeps the value it had", base: "a: &x {n: 1}\nb: *x\n", over: "a: {n: 2}\n", want: "a: {n: 2}\nb: {n: 1}\n"},
		{name: "a change to an alias leaves its anchor", base: "a: &x {n: 1}\nb: *x\n", over: "b: &x {n: 2}\nc: *x\n", want: "a: {n: 1}\nb: {n: 2}\nc: {n: 2}\n"},
		{name: "merge keys count as entries", base: "x: &x {m: {a: 1}, n: 1}\ny: {<<: *x, n: 2}\n", over: "y: {m: {b: 2}}\n", want: "x: {m: {a: 1}, n: 1}\ny: {m: {a: 1, b: 2}, n: 2}\n"},
		{name: "a folded scalar keeps its value", base: "a: >\n  x\n    y\n  z\n", over: "b: 1\n", want: "a: \"x\\n  y\\nz\\n\"\nb: 1\n"},
		{name: "empty documents do not count", base: "# nothing\n", over: "---\na: 1\n---\n", want: "a: 1\n"},
		{name: "several documents", over: "a: 1\n--- # next\nb: 2\n", err: "2 YAML documents"},
		{name: "a list", over: "- a\n", err: "not a YAML map"},
		{name: "ciphertext", over: "a: ENC[x]\nsops: {mac: 'ENC[y]'}\n", err: "SOPS"},
		{name: "a repeated key", over: "a: {b: 1, b: 2}\n", err: `"b" is repeated`},
		{name: "an alias inside its anchor", over: "a: &a {b: *a}\n", err: "refers to itself"},
		{name: "aliases that multiply", over: bomb, err: "aliases limit"},
		{name: "a value that looks like an alias is not quoted", over: "password: *hunter2\n", err: "starts with * but names no anchor"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			base, err := NewParser(limit.Limits{}).ParseValues([]byte(tt.base))
			checkError(t, err, "")
			over, err := NewParser(limit.Limits{}).ParseValues([]byte(tt.over))
			if checkError(t, err, tt.err); err != nil {
				return
			}
			got, err := Merge(base, over)
			checkError(t, err, "")
			if string(got) != tt.want {
				t.Errorf("got:\n%s\nwant:\n%s", got, tt.want)
			}
		})
	}
}

// The merged file is part of the content digest, so a checkout on Windows must not change it.
func TestMergeIgnoresHowValuesWereSaved(t *testing.T) {
	const want = "# base\nimage:\n  tag: 1.10 # pinned\n  name: café\nnote: |\n  one\n  two\n"
	for form, text := range texttest.Saved(strings.Replace(want, "café", "web", 1)) {
		base, err := NewParser(limit.Limits{}).ParseValues([]byte(text))
		if err != nil {
			t.Fatal(form, err)
		}
		over, err := NewParser(limit.Limits{}).ParseValues([]byte(texttest.Saved("image:\n  name: café\n")[form]))
		if err != nil {
			t.Fatal(form, err)
		}
		if got, err := Merge(base, over); err != nil || string(got) != want {
			t.Errorf("%s: got %q, %v", form, got, err)
		}
	}
}

func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("error = %v, want %q", err, want)
	}
}
