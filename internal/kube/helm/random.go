package helm

import (
	"bytes"
	"crypto/aes"
	"crypto/cipher"
	"crypto/ed25519"
	"crypto/sha256"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/base64"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"net"
	"reflect"
	"strings"
)

// isRandom reports whether a function is one that dice stands in for, and that takes arguments.
func isRandom(name string) bool { return name != "uuidv4" && (dice{}).standIn(name) != nil }

// random calls the stand-in for a random function. Its result depends on the release's name, on the file whose output is
// being made, on the text of the calling line, and on how often that line has run for that file. So two calls differ,
// as they would in a cluster, and other changes to the chart or to the values leave each as it is.
func (r *rendering) random(name, site string, args ...any) (any, error) {
	place := digest(r.installation.Namespace, r.installation.Name, r.file, site, name)
	r.draws[place]++
	if r.result.UsesRandom = true; r.DrawsAlike {
		place = name
	}
	d := dice{rand.NewChaCha8(sha256.Sum256(fmt.Append(nil, place, r.draws[place])))}
	f := reflect.ValueOf(d.standIn(name))
	if !f.IsValid() || f.Type().NumIn() != len(args) {
		return nil, errors.New("wrong number of arguments")
	}
	in := make([]reflect.Value, len(args))
	for i, arg := range args {
		if in[i] = reflect.ValueOf(arg); arg == nil && f.Type().In(i).Kind() == reflect.Slice {
			in[i] = reflect.Zero(f.Type().In(i))
		} else if in[i].CanInt() && f.Type().In(i).Kind() == reflect.Int {
			in[i] = reflect.ValueOf(int(in[i].Int()))
		}
		r.measure(in[i])
	}
	switch {
	case strings.HasPrefix(name, "gen"):
		r.must(r.spend(slowCall, 0))
	case strings.HasPrefix(name, "rand") && len(args) == 1:
		r.must(r.spend(1+max(0, int(in[0].Int()))/slowCall, max(0, int(in[0].Int()))))
	}
	// An argument of the wrong type panics, which fails the template as it does in Helm.
	out := f.Call(in)
	if len(out) > 1 && !out[1].IsNil() {
		return nil, out[1].Interface().(error)
	}
	return out[0].Interface(), nil
}

// dice makes values that look like those of sprig's random functions. They are public, and protect nothing.
type dice struct{ source *rand.ChaCha8 }

// certificate has the fields of sprig's own type.
type certificate struct{ Cert, Key string }

// standIn returns the function for a name, or nil.
func (d dice) standIn(name string) any {
	const (
		digits  = "0123456789"
		letters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ"
	)
	switch name {
	case "randAlphaNum", "randAscii":
		// Punctuation could break the YAML around it, which in a cluster happens only now and then.
		return func(n int) string { return d.word(letters, min(n, 1)) + d.word(letters+digits, n-1) }
	case "randAlpha":
		return func(n int) string { return d.word(letters, n) }
	case "randNumeric":
		return func(n int) string { return d.word(digits, n) }
	case "randBytes":
		return func(n int) string { return base64.StdEncoding.EncodeToString(d.bytes(n)) }
	case "randInt":
		return func(low, high int) int { return low + rand.New(d.source).IntN(high-low) }
	case "uuidv4":
		return func() string {
			b := d.bytes(16)
			b[6], b[8] = b[6]&0x0f|0x40, b[8]&0x3f|0x80
			return fmt.Sprintf("%x-%x-%x-%x-%x", b[:4], b[4:6], b[6:8], b[8:10], b[10:])
		}
	case "shuffle":
		return func(text string) string {
			runes := []rune(text)
			rand.New(d.source).Shuffle(len(runes), func(i, j int) { runes[i], runes[j] = runes[j], runes[i] })
			return string(runes)
		}
	case "bcrypt":
		// A hash of the password with a known salt could be used to guess it.
		return func(string) string { return "$2a$10$" + d.word(letters+digits, 53) }
	case "htpasswd":
		return func(user, _ string) string { return user + ":$2a$10$" + d.word(letters+digits, 53) }
	case "encryptAES":
		return d.encrypt
	case "genPrivateKey":
		return func(string) (string, error) { return encodeKey(d.key()) }
	case "genCA":
		return func(cn string, days int) (certificate, error) { return d.issue(cn, nil, nil, days, true, "") }
	case "genCAWithKey":
		return func(cn string, days int, key string) (certificate, error) {
			return d.issue(cn, nil, nil, days, true, key)
		}
	case "genSelfSignedCert":
		return func(cn string, ips, names []any, days int) (certificate, error) {
			return d.issue(cn, ips, names, days, false, "")
		}
	case "genSelfSignedCertWithKey":
		return func(cn string, ips, names []any, days int, key string) (certificate, error) {
			return d.issue(cn, ips, names, days, false, key)
		}
	case "genSignedCert":
		// The authority may be of sprig's type, from buildCustomCert.
		return func(cn string, ips, names []any, days int, _ any) (certificate, error) {
			return d.issue(cn, ips, names, days, false, "")
		}
	case "genSignedCertWithKey":
		return func(cn string, ips, names []any, days int, _ any, key string) (certificate, error) {
			return d.issue(cn, ips, names, days, false, key)
		}
	}
	return nil
}

func (d dice) bytes(n int) []byte {
	b := make([]byte, n)
	_, _ = d.source.Read(b) // never fails
	return b
}

func (d dice) word(alphabet string, n int) string {
	b := d.bytes(max(0, n))
	for i := range b {
		b[i] = alphabet[int(b[i])%len(alphabet)]
	}
	return string(b)
}

// encrypt returns what decryptAES reads.
func (d dice) encrypt(password, text string) (string, error) {
	if text == "" {
		return "", nil
	}
	var key [32]byte
	copy(key[:], password)
	block, err := aes.NewCipher(key[:])
	if err != nil {
		return "", err
	}
	padding := aes.BlockSize - len(text)%aes.BlockSize
	iv, data := d.bytes(aes.BlockSize), append([]byte(text), bytes.Repeat([]byte{byte(padding)}, padding)...)
	cipher.NewCBCEncrypter(block, iv).CryptBlocks(data, data)
	return base64.StdEncoding.EncodeToString(append(iv, data...)), nil
}

// key is always Ed25519, the one kind whose keys and signatures Go derives from a seed.
func (d dice) key() ed25519.PrivateKey { return ed25519.NewKeyFromSeed(d.bytes(ed25519.SeedSize)) }

func encodeKey(key ed25519.PrivateKey) (string, error) {
	der, err := x509.MarshalPKCS8PrivateKey(key)
	return string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: der})), err
}

// issue returns a well-formed certificate that signs itself. Its Key is givenKey, if there is one.
func (d dice) issue(cn string, ips, names []any, days int, isCA bool, givenKey string) (certificate, error) {
	c := &x509.Certificate{
		SerialNumber: big.NewInt(1), Subject: pkix.Name{CommonName: cn}, NotBefore: now(), NotAfter: now().AddDate(0, 0, days),
		BasicConstraintsValid: true, IsCA: isCA,
	}
	for _, ip := range ips {
		address := net.ParseIP(fmt.Sprint(ip))
		if address == nil {
			return certificate{}, errors.New("not an IP address")
		}
		c.IPAddresses = append(c.IPAddresses, address)
	}
	for _, name := range names {
		c.DNSNames = append(c.DNSNames, fmt.Sprint(name))
	}
	key := d.key()
	der, err := x509.CreateCertificate(d.source, c, c, key.Public(), key)
	if err == nil && givenKey == "" {
		givenKey, err = encodeKey(key)
	}
	return certificate{string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})), givenKey}, err
}
