package config

import "testing"

func TestResolvePrefersALiteralAndThenTheFirstPattern(t *testing.T) {
	a := Artifact{Paths: []Path{{Path: "clusters/{env}"}, {Path: "*/*"}, {Path: "./clusters/prod/"}, {Path: "clusters/prod"}}}
	for dir, want := range map[string]struct {
		entry   *Path
		env     string
		literal bool
	}{
		"clusters/prod": {&a.Paths[2], "", true},
		"clusters/dev":  {&a.Paths[0], "dev", false},
		"apps/web":      {&a.Paths[1], "", false},
		"apps":          {},
	} {
		got := a.PathIndex().Resolve(dir)
		if got.Dir != dir || got.Declared != want.entry || got.Captures["env"] != want.env || got.Literal != want.literal {
			t.Errorf("%s resolves to %+v, want %+v", dir, got, want)
		}
	}
}
