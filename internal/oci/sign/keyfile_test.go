package sign

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/x509"
	"encoding/pem"
	"testing"

	"github.com/secure-systems-lab/go-securesystemslib/encrypted"

	"github.com/fluxpack/fluxpack/internal/files/textfile/texttest"
)

func TestKeysAsPeopleSaveThem(t *testing.T) {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	noError(t, err)
	der, err := x509.MarshalPKCS8PrivateKey(key)
	noError(t, err)
	locked := func(password string) string {
		sealed, err := encrypted.EncryptWithCustomKDFParameters(der, []byte(password), encrypted.Legacy)
		noError(t, err)
		return string(pem.EncodeToMemory(&pem.Block{Type: "ENCRYPTED SIGSTORE PRIVATE KEY", Bytes: sealed}))
	}
	texttest.EachFile(t, locked("pw"), func(t *testing.T, file string) {
		_, err := LoadKey(file, func(string) string { return "pw" })
		noError(t, err)
	})
	for _, password := range []string{"pw", "pw\r\n"} {
		env := map[string]string{"KEY": "\ufeff" + locked(password), passwordVariable: "pw\r\n"}
		_, err := LoadKey("env://KEY", func(name string) string { return env[name] })
		noError(t, err)
	}
}
