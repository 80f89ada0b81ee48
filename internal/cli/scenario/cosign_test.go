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
	key, public, err := cosignKeyPair()
	ts.Check(err)
	write := func(extension, variable string, data []byte) {
		ts.Check(os.WriteFile(ts.MkAbs(args[0]+extension), data, 0o600))
		ts.Setenv(args[0]+variable, string(data))
	}
	write(".key", "_KEY", key)
	write(".pub", "_PUB", public)
}

// cosignKeyPair returns the files of a new key, whose password is pw.
func cosignKeyPair() (private, public []byte, err error) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	if err != nil {
		return nil, nil, err
	}
	if private, err = x509.MarshalPKCS8PrivateKey(key); err != nil {
		return nil, nil, err
	}
	if private, err = encrypted.EncryptWithCustomKDFParameters(private, []byte("pw"), encrypted.Legacy); err != nil {
		return nil, nil, err
	}
	public, err = x509.MarshalPKIXPublicKey(key.Public())
	return pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED SIGSTORE PRIVATE KEY", Bytes: private}),
		pem.EncodeToMemory(&pem.Block{Type: "PUBLIC KEY", Bytes: public}), err
}
