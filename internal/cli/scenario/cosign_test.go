package scenario

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"os"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/secure-systems-lab/go-securesystemslib/encrypted"
)

// cosignkey NAME makes NAME.key, with the password pw, and NAME.pub. $NAME_KEY and $NAME_PUB hold the same.
func cmdCosignKey(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 1, "cosignkey NAME")
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	ts.Check(err)
	private, err := x509.MarshalPKCS8PrivateKey(key)
	ts.Check(err)
	private, err = encrypted.EncryptWithCustomKDFParameters(private, []byte("pw"), encrypted.Legacy)
	ts.Check(err)
	public, err := x509.MarshalPKIXPublicKey(key.Public())
	ts.Check(err)
	write := func(extension, variable, kind string, der []byte) {
		data := pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der})
		ts.Check(os.WriteFile(ts.MkAbs(args[0]+extension), data, 0o600))
		ts.Setenv(args[0]+variable, string(data))
	}
	write(".key", "_KEY", "ENCRYPTED SIGSTORE PRIVATE KEY", private)
	write(".pub", "_PUB", "PUBLIC KEY", public)
}
