package scenario

import (
	"os"

	"filippo.io/age"
	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fluxpack/fluxpack/internal/kube/sops"
)

// agekey NAME [FILE...] makes a key pair, $NAME and $NAME_PUBLIC, and encrypts the Secrets in the files to it.
func cmdAgeKey(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) >= 1, "agekey NAME [FILE...]")
	key, err := age.GenerateX25519Identity()
	ts.Check(err)
	ts.Setenv(args[0], key.String())
	ts.Setenv(args[0]+"_PUBLIC", key.Recipient().String())
	for _, name := range args[1:] {
		data, err := sops.Encrypt([]byte(ts.ReadFile(name)), []string{key.Recipient().String()})
		ts.Check(err)
		ts.Check(os.WriteFile(ts.MkAbs(name), data, 0o600))
	}
}
