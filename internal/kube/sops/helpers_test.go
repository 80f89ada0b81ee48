package sops

import (
	"fmt"
	"strings"
	"testing"

	"filippo.io/age"
	getsops "github.com/getsops/sops/v3"
	sopsage "github.com/getsops/sops/v3/age"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// sentinel is the secret value that no finding or error may show.
const sentinel = "hunter2"

const (
	secretHead = "apiVersion: v1\nkind: Secret\nmetadata: {name: db}\n"
	secret     = secretHead + "stringData:\n  password: " + sentinel + "\n"
	dataRegex  = "^(data|stringData)$"
)

type files map[string]string

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

func newKey() *age.X25519Identity { return must(age.GenerateX25519Identity()) }

// encryptAs encrypts to one key group for each key, all of which it takes to open the file.
func encryptAs(t *testing.T, store getsops.Store, plain, regex string, keys ...*age.X25519Identity) string {
	t.Helper()
	tr := getsops.Tree{Branches: must(store.LoadPlainFile([]byte(plain))), Metadata: getsops.Metadata{EncryptedRegex: regex}}
	for _, key := range keys {
		tr.Metadata.KeyGroups = append(tr.Metadata.KeyGroups, getsops.KeyGroup{&sopsage.MasterKey{Recipient: key.Recipient().String()}})
	}
	if err := seal(&tr); err != nil {
		t.Fatal(err)
	}
	return string(must(store.EmitEncryptedFile(tr)))
}

func guardFiles(t *testing.T, in files, o Options) []report.Finding {
	t.Helper()
	var all []tree.File
	for name, data := range in {
		all = append(all, tree.File{Path: "out/" + name, Data: []byte(data), Origin: tree.Origin{Path: name}})
	}
	found := NewGuard(must(tree.New(all)), yamldoc.NewParser(limit.Limits{}), o).Findings()
	if s := fmt.Sprintf("%#v", found); strings.Contains(s, sentinel) || strings.Contains(s, "AGE-SECRET-KEY") {
		t.Errorf("a secret shows in %s", s)
	}
	return found
}

// expect compares findings with prefixes of "rule place message", joined by "; ".
func expect(t *testing.T, found []report.Finding, want string) {
	t.Helper()
	prefixes := strings.FieldsFunc(want, func(r rune) bool { return r == ';' })
	ok := len(found) == len(prefixes)
	var got []string
	for i, f := range found {
		got = append(got, fmt.Sprintf("%s %s %s", f.Rule, f.Place, f.Message))
		ok = ok && strings.HasPrefix(got[i], strings.TrimSpace(prefixes[i])) && f.Remedy != "" &&
			(f.Severity == report.SeverityWarning) == (f.Rule == report.RuleSOPSMAC || f.Rule == report.RuleUnchecked || strings.Contains(f.Message, "builds before"))
	}
	if !ok {
		t.Errorf("got %q\nwant %q", got, prefixes)
	}
}
