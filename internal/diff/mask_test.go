package diff_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// changeOf returns the lines for a change to a spec, beside a Secret with known values.
func changeOf(t *testing.T, before, after string) string {
	t.Helper()
	side := func(spec string) *cluster.Set {
		return version(t, files{
			"a/s.yaml": object("Secret", "s", "stringData: {a: hunter22, b: ter22-and-more, c: rotated1}"),
			"a/x.yaml": object("Thing", "x", "spec: "+spec),
		})
	}
	var lines []string
	for _, c := range compare(t, []diff.Pair{{Before: side(before), After: side(after)}}).Changes {
		lines = append(lines, diff.Lines(c)...)
	}
	return strings.Join(lines, "|")
}

func TestCredentialsOutsideSecrets(t *testing.T) {
	for spec, shown := range map[string]bool{
		"{password: NNN}":                                     false,
		"{password: NNN.5}":                                   false,
		"{password: {value: NNN}}":                            false,
		"{secretKey: xNNN}":                                   false,
		"{DB_SECRET: xNNN}":                                   false,
		"{dbPass: xNNN}":                                      false,
		"{env: [{name: DB_SECRET, value: xNNN}]}":             false,
		"{env: [{name: SECRET_KEY_BASE, value: NNN}]}":        false,
		"{args: ['--password=a b NNN']}":                      false,
		"{args: [--db-password, NNN]}":                        false,
		"{args: [--set=auth.token=NNN]}":                      false,
		`{run: 'db --password "a NNN" -v'}`:                   false,
		`{run: "set -e\ndb --api-key NNN\n"}`:                 false,
		`{run: 'A=1 DB_SECRET=NNN db'}`:                       false,
		`{dsn: 'Server=db;Password=a NNN;Pooling=true'}`:      false,
		`{json: '{"secretKey": "a NNN"}'}`:                    false,
		`{url: 'redis://:a@NNN@db'}`:                          false,
		"{DB_PASSWORD_PROD: xNNN}":                            false,
		"{dbPassword2: xNNN}":                                 false,
		"{env: [{name: GITHUB_TOKEN_RO, value: xNNN}]}":       false,
		"{api_keys: xNNN}":                                    false,
		"{api_keys: [a, xNNN]}":                               false,
		"{secrets: {stripe: xNNN}}":                           false,
		"{secrets: {stripe: {key: xNNN}}}":                    false,
		"{tokens: [{name: ci, value: xNNN}]}":                 false,
		"{headers: {Authorization: Basic xNNN}}":              false,
		"{headers: ['X-Auth: Bearer xNNN']}":                  false,
		"{url: 'https://xNNN@example.com/a.git'}":             false,
		"{dsn: 'app:x@NNN@tcp(db:3306)/shop'}":                false,
		"{any: ghp_0123456789abcdefNNN}":                      false,
		`{password: '{{ "xNNN" | b64enc }}'}`:                 false,
		`{password: '${P:=xNNN}'}`:                            false,
		`{file: "a: 1\n# password: xNNN\n"}`:                  false,
		`{file: "password: |\n  a\n\n  k: xNNN\nb: 1\n"}`:     false,
		`{file: "password:\n  xNNN\n"}`:                       false,
		`{file: "tokens:\n- a\n- xNNN\nb: 1\n"}`:              false,
		`{file: "secrets:\n  stripe: xNNN\n"}`:                false,
		`{file: "- name: DB_PASSWORD\n  value: xNNN\n"}`:      false,
		`{file: "a: &p xNNN\npassword: *p\n"}`:                false,
		`{file: "password: 'it''s NNN'\n"}`:                   false,
		`{file: "password = '''\nxNNN\n'''\n"}`:               false,
		`{file: "password = a\\\nNNN\n"}`:                     false,
		`{file: "a=1\npassword:xNNN\n"}`:                      false,
		`{file: "a=1\nDB_PASSWORD=a NNN\n"}`:                  false,
		`{file: "tokens = [\n'a]',\n'xNNN'\n]\n"}`:            false,
		`{file: "<a>\n<password>xNNN</password>\n</a>"}`:      false,
		`{file: "-----BEGIN EC PRIVATE KEY-----\nxNNN\n"}`:    false,
		`{file: "kind: Secret\ndata:\n  a: xNNN\n"}`:          false,
		"{onepassword-connect: {port: NNN}}":                  true,
		"{ONEPASSWORD_TOKEN: xNNN}":                           false,
		`{file: "api_key: x\nworkers: NNN\n"}`:                true,
		`{file: "password: |\n  x\nworkers: NNN\n"}`:          true,
		`{file: '{"token":"x","workers":NNN}'}`:               true,
		`{file: "- kind: Secret\n  name: xNNN\n"}`:            true,
		`{file: "secret:\n  secretName: xNNN\n"}`:             true,
		`{password: "{{ .prod_NNN }}"}`:                       true,
		`{file: "password: \"{{ .prod_NNN }}\"\n"}`:           true,
		`{url: 'pg://app:${PNNN}@db'}`:                        true,
		"{url: 'ssh://git@example.com/NNN'}":                  true,
		"{TOKEN_URL: xNNN}":                                   true,
		"{privateKey: {size: NNN}}":                           true,
		"{onepassword: {connectHost: xNNN}}":                  true,
		"{authorization: {credentials_file: xNNN}}":           true,
		"{maxTokens: NNN}":                                    true,
		"{passwordMinLength: NNN}":                            true,
		"{imagePullSecrets: [{name: xNNN}]}":                  true,
		"{secret: {items: [{key: xNNN, path: p}]}}":           true,
		"{secretName: xNNN}":                                  true,
		"{secret: {secretName: xNNN}}":                        true,
		"{secretRef: {name: xNNN}}":                           true,
		"{secretKeyRef: {name: xNNN, key: xNNN}}":             true,
		"{existingSecret: xNNN}":                              true,
		"{existingSecretKey: xNNN}":                           true,
		"{imagePullSecret: xNNN}":                             true,
		"{example.com/auth-secret: xNNN}":                     true,
		"{secretKey: xNNN, remoteRef: {key: k}}":              true,
		"{bypass: xNNN}":                                      true,
		"{image: 'example.com/token:NNN'}":                    true,
		"{args: [--password-file=/NNN]}":                      true,
		"{args: ['--password=$(VNNN)']}":                      true,
		"{args: [--ask-password, --port=NNN]}":                true,
		"{args: ['--password=x', '--port=NNN']}":              true,
		`{run: 'db --password=x --port=NNN'}`:                 true,
		`{values: "existingSecret: db\nreplicaCount: NNN\n"}`: true,
	} {
		before, after := strings.ReplaceAll(spec, "NNN", "7771"), strings.ReplaceAll(spec, "NNN", "7772")
		for _, got := range []string{changeOf(t, before, after), changeOf(t, "{}", after), changeOf(t, before, "{}")} {
			if got == "" || strings.Contains(got, "777") != shown {
				t.Errorf("%s: want shown %v, got %s", spec, shown, got)
			}
		}
	}
}

func TestOnlyTheSecretPartIsMasked(t *testing.T) {
	for _, c := range [][3]string{
		{"db1 as hunter22", "db2 as hunter22", "- db1 as (masked)|+ db2 as (masked)"},
		{"1 hunter22-and-more", "2 hunter22-and-more", "- 1 (masked)|+ 2 (masked)"},
		{"db as hunter22", "db as rotated1", " changed (masked)"},
		{"db1 as hunter22", "db2 as rotated1", " changed (masked)|- db1 as (masked)|+ db2 as (masked)"},
		{"db as unknown", "db as hunter22", " changed (masked)"},
		{"db as unknown", "db as hunter22 now", "- db as (masked)|+ db as (masked) now"},
		{"db", "db as hunter22", "- db|+ db as (masked)"},
		{"pg://u:pw@db1/x", "pg://u:pw@db2/x", "- pg://(masked)@db1/x|+ pg://(masked)@db2/x"},
		{`api_key: k\nworkers: 2\n`, `api_key: k\nworkers: 200\n`, "@@ -1,2 +1,2 @@| api_key: (masked)|-workers: 2|+workers: 200"},
		{`api_key: k\nworkers: 2\n`, `api_key: j\nworkers: 2\n`, " changed (masked)"},
		{`as hunter22\n1\n`, `as hunter22\n2\n`, "@@ -1,2 +1,2 @@| as (masked)|-1|+2"},
	} {
		if got, want := changeOf(t, `{v: "`+c[0]+`"}`, `{v: "`+c[1]+`"}`), "@@ spec.v @@|"+c[2]; got != want {
			t.Errorf("%q to %q:\n got %s\nwant %s", c[0], c[1], got, want)
		}
	}
}

func TestFilesAreReadUnderTheRunsLimits(t *testing.T) {
	deep := "deep: " + strings.Repeat("[", 300) + strings.Repeat("]", 300) + "\n"
	parser := yamldoc.NewParser(limit.Limits{}.With(limit.Nesting, 400))
	side := func(value string) *cluster.Set {
		all, err := tree.New([]tree.File{
			{Path: "a/kustomization.yaml", Data: []byte(deep + "secretGenerator: [{name: s, files: [../input.txt]}]\n")},
			{Path: "input.txt", Data: []byte(value + "\n")},
		})
		if err != nil {
			t.Fatal(err)
		}
		return &cluster.Set{Artifact: cluster.NewArtifact(config.Artifact{}, &compose.Result{Files: all, Parser: parser})}
	}
	d, err := diff.Compare(t.Context(), []diff.Pair{{Before: side("hunter2"), After: side("hunter3")}}, parser)
	if err != nil {
		t.Fatal(err)
	}
	if changes := d.Changes; len(changes) != 1 || changes[0].Diff != "" {
		t.Errorf("a Secret's input is not masked: %+v", changes)
	}
}

func TestTheNameOfASecretIsShown(t *testing.T) {
	if got := changeOf(t, "{}", "{clientSecret: s, otherSecret: t}"); got != "@@ spec.clientSecret @@|+ s|@@ spec.otherSecret @@| added (masked)" {
		t.Error(got)
	}
}

func TestFilesAreMaskedByLine(t *testing.T) {
	for name, text := range map[string]string{
		"a/c.yaml":    "# password: SENTINEL\n# workers: NNN\n" + object("ConfigMap", "c", ""),
		"app.ini":     "api_key = SENTINEL\nworkers = NNN\n",
		"values.yaml": "secrets:\n  stripe: SENTINEL\nworkers: NNN\n",
	} {
		side := func(n string) *cluster.Set {
			return version(t, files{name: strings.NewReplacer("NNN", n, "SENTINEL", "SENTINEL"+n).Replace(text)})
		}
		c := compare(t, []diff.Pair{{Before: side("2"), After: side("200")}}).Changes[0]
		if strings.Contains(c.Diff, "SENTINEL") || !strings.Contains(c.Diff, " 200\n") || !slices.Contains(c.Notes, "a masked value changes") {
			t.Errorf("%s: %+v", name, c)
		}
	}
}

// A search that read on to the end of the line from each key would hide the last field too.
func TestMinifiedJSONIsMaskedValueByValue(t *testing.T) {
	side := func(workers string) string {
		return `{v: '[` + strings.Repeat(`{"token":"SENTINEL"},{"token":777},`, 1650) + `{"workers":` + workers + `}]'}`
	}
	got := changeOf(t, side("2"), side("200"))
	if strings.Count(got, "(masked)") != 2*3300 || strings.Contains(got, "SENTINEL") || !strings.Contains(got, `"workers":200`) {
		t.Errorf("%.300s", got)
	}
}
