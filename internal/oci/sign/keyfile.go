package sign

import (
	"crypto"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rsa"
	"crypto/x509"
	"encoding/pem"
	"os"
	"strings"

	"github.com/secure-systems-lab/go-securesystemslib/encrypted"

	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

const passwordVariable = "COSIGN_PASSWORD"

// These tell a name from a key that was given in its place, plain or in base64,
// and that an error must not repeat.
var (
	variableRE = memo.Regexp(`^[A-Za-z_]\w{0,99}$`)
	keyTextRE  = memo.Regexp(`\n|-----|^LS0tLS1`)
)

// LoadKey returns a Signer for the cosign private key in a file or in env://NAME.
// Its password is in COSIGN_PASSWORD, which may be unset if it is empty.
func LoadKey(ref string, getenv func(string) string) (*Signer, error) {
	data, err := readKey(ref, getenv)
	if err != nil {
		return nil, err
	}
	block, _ := pem.Decode(data)
	switch {
	case block != nil && block.Type == "PUBLIC KEY":
		return nil, keyErrorf("%s is a public key", ref).Fix("sign with the private one, usually cosign.key")
	case block == nil, block.Type != "ENCRYPTED SIGSTORE PRIVATE KEY" && block.Type != "ENCRYPTED COSIGN PRIVATE KEY":
		return nil, keyErrorf("%s is not a cosign private key", ref).
			Fix("make one with `cosign generate-key-pair`, or convert a PEM key with `cosign import-key-pair`")
	}
	password := getenv(passwordVariable)
	der, err := encrypted.Decrypt(block.Bytes, []byte(password))
	// A secret stored from a file often keeps the file's last line break, but that may also be part of the password.
	if trimmed := strings.TrimRight(password, "\r\n"); err != nil && trimmed != password {
		der, err = encrypted.Decrypt(block.Bytes, []byte(trimmed))
	}
	switch {
	case err != nil && password == "":
		return nil, keyErrorf("cannot decrypt %s without a password", ref).Fix("set %s", passwordVariable)
	case err != nil:
		return nil, keyErrorf("cannot decrypt %s: the password is wrong, or the key is damaged", ref).Fix("check %s", passwordVariable)
	}
	parsed, err := x509.ParsePKCS8PrivateKey(der)
	private, ok := parsed.(crypto.Signer)
	if err != nil || !ok || !fluxVerifies(private.Public()) {
		return nil, keyErrorf("%s is of a type whose signatures Flux cannot verify", ref).
			Fix("use an ECDSA P-256 key, as `cosign generate-key-pair` makes, or an RSA key of 2048, 3072 or 4096 bits")
	}
	return newKeySigner(private)
}

// fluxVerifies reports whether Sigstore pairs a key with SHA-256, the one hash that Flux tries.
func fluxVerifies(key crypto.PublicKey) bool {
	switch key := key.(type) {
	case *ecdsa.PublicKey:
		return key.Curve == elliptic.P256()
	case *rsa.PublicKey:
		bits := key.Size() * 8
		return bits == 2048 || bits == 3072 || bits == 4096
	}
	return false
}

func parsePublicKey(ref string, data []byte) (*publicKey, error) {
	block, rest := pem.Decode(data)
	if block == nil || block.Type != "PUBLIC KEY" {
		return nil, keyErrorf("%s is not a public key in PEM", ref).Fix("use the public half of the pair, usually cosign.pub")
	}
	if more, _ := pem.Decode(rest); more != nil {
		return nil, keyErrorf("%s holds more than one key", ref).Fix("keep the one that signs the artifact")
	}
	parsed, err := x509.ParsePKIXPublicKey(block.Bytes)
	if err != nil {
		return nil, keyErrorf("cannot read the public key %s: %w", ref, err)
	}
	key, err := newPublicKey(parsed)
	if err != nil {
		return nil, keyErrorf("cannot verify with %s: %w", ref, err)
	}
	return key, nil
}

// readKey returns the content of a file or of env://NAME.
func readKey(ref string, getenv func(string) string) ([]byte, error) {
	const remedy = "name a file, or a variable as env://NAME"
	name, inEnv := strings.CutPrefix(ref, "env://")
	switch {
	case name == "":
		return nil, keyErrorf("the key's name is empty").Fix(remedy)
	case keyTextRE().MatchString(name), inEnv && !variableRE().MatchString(name):
		return nil, keyErrorf("the key's name is not that of a file or a variable; it may be the key itself").Fix(remedy)
	case inEnv && getenv(name) == "":
		return nil, keyErrorf("the variable %s, which should hold the key, is not set", name).Fix("set it to the content of the key's file")
	case inEnv:
		return []byte(strings.TrimPrefix(getenv(name), "\ufeff")), nil
	}
	if scheme, _, ok := strings.Cut(ref, "://"); ok {
		return nil, keyErrorf("keys at %s:// are not supported", scheme).Fix(remedy)
	}
	data, err := textfile.Read(os.ReadFile(ref))
	if err != nil {
		return nil, keyErrorf("cannot read the key: %w", err).Fix(remedy)
	}
	return data, nil
}

func keyErrorf(format string, args ...any) *report.Error {
	return report.Errorf(report.RuleKey, report.Place{}, format, args...)
}
