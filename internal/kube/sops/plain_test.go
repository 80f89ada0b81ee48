package sops

import (
	"strings"
	"testing"
)

func TestIsVariable(t *testing.T) {
	for _, s := range []string{"${A}", "${U}:${P}", "postgres://${U}:${P}@db/x", "${A}${B}", "${A:-}", "${A:=${B}}", "${A^^}", "${A:0:3}", "$$${A}"} {
		if !isVariable(s) {
			t.Errorf("%q is refused", s)
		}
	}
	for _, s := range []string{"x", "$A", "${}", "${A", "${A:-x}", "${A:=x} ${B}", "${A:-${B:-x}}", "$${A}", "x${A}", "${A}2", "\x00"} {
		if isVariable(s) {
			t.Errorf("%q is accepted", s)
		}
	}
}

func TestPlainSecrets(t *testing.T) {
	const k, flow = "kustomization.yaml", "{apiVersion: v1, kind: Secret, data: {p: hunter2}}"
	const op = "[{op: add, path: /stringData/p, value: hunter2}]"
	utf16 := "\xff\xfe" + strings.Join(strings.Split(secret, ""), "\x00") + "\x00"
	for name, c := range map[string]struct {
		in   files
		want string
	}{
		"secret":         {files{"a.YML": "kind: ConfigMap\n---\n" + secret}, "plain-secret a.YML:7 stringData.password"},
		"json":           {files{"a.json": "{\n\t\"kind\": \"Secret\",\n\t\"data\": {\"p\": 1}\n}"}, "plain-secret a.json:3 data.p"},
		"utf-16":         {files{"a.yaml": utf16}, "plain-secret a.yaml:5"},
		"byte order":     {files{"a.yaml": "\ufeff" + secret}, "plain-secret a.yaml:5"},
		"harmless":       {files{"a.yaml": secretHead + "stringData: {a: '', b: null, c: '${C}', $patch: replace}"}, ""},
		"other group":    {files{"a.yaml": strings.Replace(secret, "v1", "example.com/v1", 1)}, ""},
		"template":       {files{"a.yaml": "kind: ExternalSecret\nspec: {template: " + flow + "}"}, ""},
		"prose":          {files{"a.md": secret}, ""},
		"listed":         {files{"a.txt": secret, k: "resources: [a.txt]"}, "plain-secret a.txt:5"},
		"nested list":    {files{"a.yaml": "kind: List\nitems:\n- kind: List\n  items: [" + flow + "]"}, "plain-secret a.yaml:4 data.p"},
		"secret list":    {files{"a.yaml": "kind: SecretList\nitems: [{data: {p: hunter2}}]"}, "plain-secret a.yaml:2"},
		"merge keys":     {files{"a.yaml": "x: &x {kind: Secret}\ny: &y {p: hunter2}\n<<: *x\ndata: {<<: [*y]}"}, "plain-secret a.yaml:2 data.p"},
		"alias loop":     {files{"a.yaml": "&a {kind: SecretList, <<: *a, items: [*a, {data: &d {d: *d}}]}"}, ""},
		"invalid":        {files{"a.yaml": secretHead + "data: {p: *hunter2}"}, "unchecked a.yaml"},
		"fake":           {files{"a.yaml": secretHead + "data:\n  p: ENC[hunter2]"}, "plain-secret a.yaml:5 data.p starts like"},
		"inline patch":   {files{k: "patches:\n- patch: |\n    kind: Secret\n    data: {p: hunter2}"}, "plain-secret " + k + ":4 data.p"},
		"any kind":       {files{k: "patches:\n- target: {kind: Secret}\n  patch: '{kind: x, data: {p: hunter2}}'"}, "plain-secret " + k + ":3"},
		"patch file":     {files{k: "patchesJson6902: [{target: {kind: Secret}, path: a}]", "a": op}, "plain-secret a:1 stringData.p"},
		"other target":   {files{k: "patches: [{target: {kind: ConfigMap}, patch: '" + op + "'}]"}, ""},
		"removal":        {files{k: "patches: [{target: {kind: Secret}, patch: '[{op: remove, path: /data/p}, {op: add, path: /type, value: x}]'}]"}, ""},
		"flux patch":     {files{"a.yaml": "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nspec:\n  patches: [{target: {kind: Secret}, patch: '" + op + "'}]"}, "plain-secret a.yaml:4"},
		"literals":       {files{k: "secretGenerator:\n- literals:\n  - a=hunter2\n  - b=\"\"\n  - hunter2"}, "plain-secret " + k + ":3 a ; plain-secret " + k + ":5 a value"},
		"envs":           {files{k: "secretGenerator: [{envs: [a]}]", "a": "# c=d\nA=\nB=${B}\r\nC=hunter2\nhunter2=="}, "plain-secret a:4 C ; plain-secret a:5 a value"},
		"files":          {files{k: "secretGenerator: [{files: [key=z, empty]}]", "z": "hunter2", "empty": "\n"}, "plain-secret z:1"},
		"config map":     {files{k: "configMapGenerator: [{literals: [a=b], envs: [a]}]", "a": "A=b"}, ""},
		"plugin below":   {files{k: "generators: [d/g]", "d/g": "apiVersion: builtin\nkind: SecretGenerator\nenvs: [a]", "a": "A=hunter2", "d/a": "B=c"}, "plain-secret a:1 A"},
		"overridden":     {files{"a.yaml": secretHead + "data: {<<: {p: hunter2}, p: ''}"}, "plain-secret a.yaml:4 data.p"},
		"after a fault":  {files{"a.yaml": "a: [\n---\n" + secret}, "plain-secret a.yaml:7; unchecked a.yaml"},
		"builtin plugin": {files{k: "generators: [g]", "g": "apiVersion: builtin\nkind: SecretGenerator\nenvs: [a]", "a": "A=hunter2"}, "plain-secret a:1 A"},
	} {
		t.Run(name, func(t *testing.T) { expect(t, guardFiles(t, c.in, Options{}), c.want) })
	}
}
