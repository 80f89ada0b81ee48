package sigstoretest

import (
	"crypto/ecdsa"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/asn1"
	"encoding/binary"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"math/big"
	"net/http"
	"net/url"
	"slices"
	"time"
)

var (
	oidIssuerV1 = asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 1, 1}
	oidIssuerV2 = asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 57264, 1, 8}
	oidSCTs     = asn1.ObjectIdentifier{1, 3, 6, 1, 4, 1, 11129, 2, 4, 2}
)

// authority returns a CA's certificate, self-signed if it has no parent.
func authority(name string, k key, parent *x509.Certificate, parentKey key) *x509.Certificate {
	template := &x509.Certificate{
		Subject:   pkix.Name{CommonName: name},
		NotBefore: time.Now().Add(-time.Hour), NotAfter: time.Now().Add(24 * time.Hour),
		IsCA: true, BasicConstraintsValid: true, KeyUsage: x509.KeyUsageCertSign,
	}
	if parent == nil {
		parent = template
	}
	return certify(template, parent, &k.PublicKey, parentKey)
}

func certify(template, parent *x509.Certificate, public *ecdsa.PublicKey, parentKey key) *x509.Certificate {
	return must(x509.ParseCertificate(must(x509.CreateCertificate(rand.Reader, template, parent, public, parentKey.PrivateKey))))
}

func (s *Sigstore) serveCertificate(w http.ResponseWriter, r *http.Request) error {
	id, ok := s.identities[bearer(r)]
	if !ok {
		return errors.New("there was an error processing the identity token")
	}
	var body struct {
		PublicKeyRequest struct {
			PublicKey         struct{ Content string }
			ProofOfPossession []byte
		}
	}
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return err
	}
	block, _ := pem.Decode([]byte(body.PublicKeyRequest.PublicKey.Content))
	if block == nil {
		return errors.New("the public key is not PEM")
	}
	parsed, _ := x509.ParsePKIXPublicKey(block.Bytes)
	public, ok := parsed.(*ecdsa.PublicKey)
	if !ok || !ecdsa.VerifyASN1(public, hash([]byte(id.claim())), body.PublicKeyRequest.ProofOfPossession) {
		return errors.New("no proof of possession of an ECDSA key")
	}

	now := time.Now()
	template := &x509.Certificate{
		SerialNumber: big.NewInt(int64(s.requests[Fulcio])),
		NotBefore:    now, NotAfter: now.Add(s.lifetime),
		KeyUsage: x509.KeyUsageDigitalSignature, ExtKeyUsage: []x509.ExtKeyUsage{x509.ExtKeyUsageCodeSigning},
		URIs: []*url.URL{must(url.Parse(id.Subject))},
		ExtraExtensions: []pkix.Extension{
			{Id: oidIssuerV1, Value: []byte(id.Issuer)},
			{Id: oidIssuerV2, Value: must(asn1.MarshalWithParams(id.Issuer, "utf8"))},
		},
	}
	template.ExtraExtensions = append(template.ExtraExtensions, s.timestamp(certify(template, s.issuer, public, s.issuerKey), now))

	var chain []string
	for _, c := range []*x509.Certificate{certify(template, s.issuer, public, s.issuerKey), s.issuer, s.root} {
		chain = append(chain, string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: c.Raw})))
	}
	_, err := fmt.Fprintf(w, `{"signedCertificateEmbeddedSct":{"chain":{"certificates":%s}}}`, marshal(chain))
	return err
}

// timestamp returns the extension in which a certificate transparency log
// vouches for a certificate (RFC 6962, sections 3.2 and 3.3).
func (s *Sigstore) timestamp(c *x509.Certificate, now time.Time) pkix.Extension {
	var (
		version, certificateTimestamp = []byte{0}, []byte{0}
		precertificate, sha256ECDSA   = []byte{0, 1}, []byte{4, 3}
		noExtensions                  = sized(2, nil)
		at                            = binary.BigEndian.AppendUint64(nil, uint64(now.UnixMilli()))
	)
	signed := slices.Concat(version, certificateTimestamp, at, precertificate, s.issuerKey.id(), sized(3, c.RawTBSCertificate), noExtensions)
	sct := slices.Concat(version, s.ctKey.id(), at, noExtensions, sha256ECDSA, sized(2, s.ctKey.sign(signed)))
	return pkix.Extension{Id: oidSCTs, Value: must(asn1.Marshal(sized(2, sized(2, sct))))}
}

// sized puts the length of data before it, in width bytes.
func sized(width int, data []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(data)))[4-width:], data...)
}
