package sops

import (
	"encoding/base64"
	"encoding/json"
	"encoding/pem"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/report"
)

func pemOf(label string) string {
	return string(pem.EncodeToMemory(&pem.Block{Type: label, Bytes: []byte(strings.Repeat("not a real key ", 8))}))
}

func base64Of(text string) string { return base64.StdEncoding.EncodeToString([]byte(text)) }

func quoted(text string) string { return string(must(json.Marshal(text))) }

func TestIsReadable(t *testing.T) {
	certificate := pemOf("CERTIFICATE")
	for key, texts := range map[string][]string{
		"password": {
			"true", "False", "{}", "[ ]", `"true"`, "op://vault/my item/password", "vault:secret/data/db#password", "vault:v1:8SDd3WHD",
			"ref+awssm://db/password", "<path:secret/data/db#password>", "{{ .Values.p }}", `{{ index .Values "p" | b64enc }}`,
			`{{ required "give one" .Values.p }}`, "Bearer {{ .token }}", "{{ .user }}:{{ .pass }}",
		},
		"ca.crt":      {certificate, "# Issuer: a\n" + certificate + certificate, pemOf("PUBLIC KEY"), strings.ReplaceAll(certificate, "\n", "\r\n")},
		"known_hosts": {"git.example.com ssh-ed25519 AAAAC3NzaC1lZDI1NTE5\n", "ssh-rsa AAAAB3Nza me@host", newKey().Recipient().String()},
		"p":           {"${PORT:=5432}", "${DB_HOST:-db.shop}", "${TLS:=true}", `{{ .Values.port | default "5432" }}`},
		"url":         {"postgres://${USER:=app}:${PASS}@db:${PORT:=5432}/shop?ssl=on", "type: s3\naccess_key: {{ .key }}\n"},
	} {
		for _, text := range texts {
			if isReadable(key, text) {
				t.Errorf("%s: %q is refused", key, text)
			}
		}
	}
	for key, texts := range map[string][]string{
		"password": {
			"hunter2", "5432", "true1", "${PORT:=5432}", "vault:hunter2", "op://x", "hunter2 {{ .x }}", "{{ .p", `{{ "hunter2" | b64enc }}`,
			`{{ .Values.p | default "hunter2" }}`, "# hunter2", `{"a": "hunter2"}`,
		},
		"tls.pem": {certificate + pemOf("PRIVATE KEY"), certificate + "hunter2"},
		"p":       {"${PIN:=1234}", "${DB_PASSWORD_PROD:=1234}", "${X:=hunter2}", "${HOST:=app:hunter2@db}", "x{{ .y }}", "{{ if .x }}\nhunter2\n{{ end }}"},
		"url":     {"postgres://app:hunter2@db:${PORT:=5432}/shop", "host: {{ .host }}\npassword: hunter2", "https://{{ .host }}/?token=hunter2"},
	} {
		for _, text := range texts {
			if !isReadable(key, text) {
				t.Errorf("%s: %q passes", key, text)
			}
		}
	}
}

func TestValuesOfSecrets(t *testing.T) {
	const k, applied = "kustomization.yaml", "kubectl.kubernetes.io/last-applied-configuration"
	key := newKey()
	encrypt := func(plain string) string { return encryptAs(t, asYAML, plain, dataRegex, key) }
	exported := func(kind, annotation, copied string) string {
		return encrypt("apiVersion: v1\nkind: " + kind + "\nmetadata:\n  annotations:\n    " + annotation + ": " +
			quoted(`{"kind":"`+kind+`","metadata":{"name":"db"},`+copied+`}`) + "\ndata: {p: aHVudGVyMg==}")
	}
	options := Options{IsPlainKey: func(key string) bool { return key == "user" }}
	for name, c := range map[string]struct {
		in   files
		want string
	}{
		"last applied":        {files{"a.yaml": exported("Secret", applied, `"stringData":{"p":"hunter2"}`)}, "plain-secret a.yaml:5 metadata.annotations." + applied},
		"kapp's copy":         {files{"a.yaml": exported("Secret", "kapp.k14s.io/original", `"data":{"p":"aHVudGVyMg=="}`)}, "plain-secret a.yaml:5"},
		"copy of a ConfigMap": {files{"a.yaml": exported("ConfigMap", applied, `"data":{"p":"hunter2"}`)}, "plain-secret a.yaml:5"},
		"harmless copy":       {files{"a.yaml": exported("Secret", applied, `"type":"Opaque","stringData":{"user":"app"}`)}, ""},

		"harmless in base64": {files{"a.yaml": secretHead + "data: {a: " + base64Of("{}") + ", b: " + base64Of(pemOf("CERTIFICATE")) + "}"}, ""},
		"harmless input":     {files{k: "secretGenerator: [{literals: [a=true], envs: [e], files: [c]}]", "e": `A="op://a/b/c"`, "c": pemOf("CERTIFICATE")}, ""},
		"harmless, unencrypted": {
			files{"a.yaml": strings.Replace(encrypt(secret), "stringData:\n", "stringData:\n  user: app\n", 1)}, "sops-decrypt a.yaml:6 stringData.user is plain",
		},

		"plain key":        {files{"a.yaml": secretHead + "stringData: {user: app, p: hunter2}"}, "plain-secret a.yaml:4 stringData.p"},
		"plain inputs":     {files{k: "secretGenerator: [{literals: [user=app], envs: [e], files: [user=f, user]}]", "e": "user=app", "f": "app", "user": "app"}, ""},
		"renamed input":    {files{k: "secretGenerator: [{files: [user, p=user]}]", "user": "hunter2"}, "plain-secret user:1"},
		"plain in a patch": {files{k: "patches: [{target: {kind: Secret}, patch: '[{op: add, path: /data/user, value: YXBw}]'}]"}, ""},

		"target with no kind": {files{k: "patches: [{target: {name: db}, patch: '[{op: add, path: /stringData/p, value: hunter2}]'}]"}, "plain-secret " + k + ":1"},
		"maybe a ConfigMap":   {files{k: "patches: [{target: {name: db}, patch: '[{op: add, path: /data/p, value: x}]'}]"}, ""},

		"YAML as a dotenv file": {
			files{k: "secretGenerator: [{envs: [e]}]", "e": "DB_URL: postgres://app:hunter2@db/x?ssl=on\nB: postgres://app:hunter2@db/x?ssl=true\nP: hunter2"},
			"plain-secret e:1 a value; plain-secret e:2 a value; plain-secret e:3 a value",
		},
		"YAML as a literal": {files{k: "secretGenerator: [{literals: ['URL: https://app:hunter2@db?a=b']}]"}, "plain-secret " + k + ":1 a value"},
		"secret in a key":   {files{"a.yaml": secretHead + "stringData: {'p=hunter2': x}"}, "plain-secret a.yaml:4 a value of stringData"},
	} {
		t.Run(name, func(t *testing.T) { expect(t, guardFiles(t, c.in, options), c.want) })
	}
}

func TestPrivateKeys(t *testing.T) {
	const kubeconfig = "apiVersion: v1\nkind: Config\nclusters: []\nusers:\n- name: a\n  user:\n    "
	private := pemOf("PRIVATE KEY")
	account := "{\n  \"type\": \"service_account\",\n  \"private_key\": " + quoted(private) + "\n}"
	indented := "    " + strings.ReplaceAll(private, "\n", "\n    ")
	for name, c := range map[string]struct{ content, want string }{
		"PEM":             {"\n" + pemOf("RSA PRIVATE KEY"), "private-key a.yaml:2 the file holds a private key"},
		"SSH":             {pemOf("OPENSSH PRIVATE KEY"), "private-key a.yaml:1"},
		"cosign":          {pemOf("ENCRYPTED SIGSTORE PRIVATE KEY"), "private-key a.yaml:1"},
		"PGP":             {pemOf("PGP PRIVATE KEY BLOCK"), "private-key a.yaml:1 the file holds a private PGP key"},
		"service account": {account, "private-key a.yaml:3 the file holds the key of a service account"},
		"Helm values":     {"tls:\n  key: |\n" + indented, "private-key a.yaml:3"},
		"base64":          {"a: b\nkey: " + base64Of(private), "private-key a.yaml:2 the file holds a private key, in base64"},
		"encoded account": {"key: " + base64Of(account), "private-key a.yaml:1 the file holds the key of a service account, in base64"},
		"token":           {kubeconfig + "token: hunter2", "private-key a.yaml:7 the file holds a kubeconfig"},
		"client key":      {kubeconfig + "client-key-data: " + base64Of(private), "private-key a.yaml:7 the file holds a kubeconfig"},
		"JSON kubeconfig": {`{"kind":"Config","clusters":[],"users":[{"user":{"token":"hunter2"}}]}`, "private-key a.yaml:1"},
		"in a Secret":     {secretHead + "stringData:\n  k: |\n" + indented, "plain-secret a.yaml:5"},
		"beside a Secret": {secret + "---\nk: |\n" + indented, "plain-secret a.yaml:5; private-key a.yaml:8"},
		"age":             {newKey().String(), "plain-secret a.yaml:1"},

		"certificate":        {pemOf("CERTIFICATE") + base64Of(pemOf("CERTIFICATE")), ""},
		"example":            {"-----BEGIN PRIVATE KEY-----\nMIIEvQIBADANBgkqhkiG9w0BAQEF...\n-----END PRIVATE KEY-----", ""},
		"placeholder":        {"-----BEGIN PRIVATE KEY-----\n" + strings.Repeat("X", 64) + "\n-----END PRIVATE KEY-----", ""},
		"login by a program": {kubeconfig + "exec: {command: aws}\n---\npassword: elsewhere", ""},
		"token from outside": {kubeconfig + "token: ${TOKEN}\n    tokenFile: /var/run/token\n    client-key-data: DATA+OMITTED", ""},
	} {
		t.Run(name, func(t *testing.T) {
			expect(t, guardFiles(t, files{"a.yaml": c.content}, Options{PrivateKeyFails: true}), c.want)
			for _, f := range guardFiles(t, files{"a.yaml": c.content}, Options{}) {
				if (f.Severity == report.SeverityWarning) != (f.Rule == report.RulePrivateKey) {
					t.Errorf("where private keys do not fail: %s", f)
				}
			}
		})
	}
}

func TestReadableVariables(t *testing.T) {
	values := map[string]string{"A": "hunter2", "PASS": "hunter2", "HOST": "db", "LATER": "${X}", "DSN": "postgres://app:hunter2@db"}
	g := NewGuard(nil, nil, Options{IsPlainKey: func(key string) bool { return key == "demo-password" }})
	for _, c := range []struct{ key, text, want string }{
		{"password", "${A}", "A"},
		{"DB_PASSWORD_PROD", "${A}", "A"},
		{"tls.key", "${A}", "A"},
		{"p", "${PASS}", "PASS"},
		{"url", "postgres://app:${A}@${HOST}/x", "A"},
		{"url", "${DSN}", "DSN"},
		{"credentials", "host = ${HOST}\ntoken = ${A}", "A"},
		{"host", "${HOST}", ""},
		{"TOKEN_URL", "${HOST}", ""},
		{"password", "${LATER}${UNKNOWN}", ""},
		{"demo-password", "${PASS}", ""},
	} {
		if got := g.ReadableVariables(c.key, c.text, values); !slices.Equal(got, strings.Fields(c.want)) {
			t.Errorf("%s: %s: got %q, want %q", c.key, c.text, got, c.want)
		}
	}
}
