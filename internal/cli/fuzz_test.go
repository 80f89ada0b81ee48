package cli

import (
	"bytes"
	"io"
	"strings"
	"testing"
	"time"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/report"
)

// FuzzParseAge checks that an age is never negative, and is Go's own reading where it has no days.
func FuzzParseAge(f *testing.F) {
	for _, seed := range []string{"30d", "1d12h", "65535d2562047h", "-1h", "1.5h"} {
		f.Add(seed)
	}
	f.Fuzz(func(t *testing.T, text string) {
		age, err := parseAge(text)
		want, notGo := time.ParseDuration(text)
		if err == nil && (age < 0 || notGo == nil && age != want) {
			t.Fatalf("%q is read as %s", text, age)
		}
	})
}

// FuzzQuery checks that any query of Terraform's is applied, or is refused with a remedy.
func FuzzQuery(f *testing.F) {
	f.Add([]byte(`{"url": "oci://registry.example.com/a", "interval": "1m", "patch_names": "a,\"b\"", "secret": null}`))
	f.Add([]byte(`{"secret": "a", "secret_ref": "b", "target-path": ""} rest`))
	f.Fuzz(func(t *testing.T, query []byte) {
		a := &app{Streams: Streams{In: bytes.NewReader(query), Out: io.Discard, Err: io.Discard}}
		a.job.Env = ci.Env(func(name string) (string, bool) { return "set", name == providerVariable })
		cmd, _, err := a.rootCommand().Find(strings.Fields("render sync"))
		if err != nil {
			t.Fatal(err)
		}
		cmd.SetContext(t.Context())
		err = a.applyQuery(cmd)
		for _, finding := range report.Findings(err) {
			if finding.Rule != report.RuleUsage || finding.Remedy == "" {
				t.Fatalf("got %+v", finding)
			}
		}
	})
}
