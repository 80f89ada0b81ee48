package diff_test

import (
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
