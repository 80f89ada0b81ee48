package cli

import (
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/textfile/texttest"
)

func TestReportAsShellsSaveIt(t *testing.T) {
	texttest.EachFile(t, "{\n  \"artifacts\": [{\"name\": \"shop\", \"tags\": [\"1.10\"]}]\n}\n", func(t *testing.T, file string) {
		saved, err := readReport(file)
		if err != nil || len(saved.Artifacts) != 1 || saved.Artifacts[0].Name != "shop" {
			t.Errorf("got %+v, %v", saved, err)
		}
	})
}

func TestSecretHoldsWhatFluxCanRead(t *testing.T) {
	const text = "one\ntwo\n"
	t.Setenv("TOKEN", "hunter2\r\n")
	texttest.EachFile(t, text, func(t *testing.T, file string) {
		f := secretFlags{passwordEnv: "TOKEN", caFile: file, privateKeyFile: file, knownHostsFile: file}
		s, err := f.read("auth")
		if err != nil || s.Password != "hunter2" || string(s.CA) != text || string(s.PrivateKey) != text || string(s.KnownHosts) != text {
			t.Errorf("got %q, %v", s, err)
		}
	})
}
