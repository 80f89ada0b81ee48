package sigstoretest

import (
	"crypto/ecdsa"
	"crypto/x509"
	"encoding/base64"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"
	"fmt"
	"net/http"
	"time"
)

// proposal is a request for an entry of kind hashedrekord or dsse.
type proposal struct {
	Kind string
	Spec struct {
		Data      struct{ Hash struct{ Value string } }
		Signature struct {
			Content   []byte
			PublicKey struct{ Content []byte }
		}
		ProposedContent struct {
			Envelope  string
			Verifiers [][]byte
		}
	}
}

// serveEntry logs a proposal as the only leaf of a tree, whose root is then the leaf's hash.
func (s *Sigstore) serveEntry(w http.ResponseWriter, r *http.Request) error {
	var p proposal
	if err := json.NewDecoder(r.Body).Decode(&p); err != nil {
		return err
	}
	spec, err := p.canonicalSpec()
	if err != nil {
		return err
	}
	body := fmt.Appendf(nil, `{"apiVersion":"0.0.1","kind":%q,"spec":%s}`, p.Kind, spec)
	leaf := hash(append([]byte{0}, body...))
	promised := fmt.Sprintf(`"body":%s,"integratedTime":%d,"logID":"%x","logIndex":%d`, marshal(body), time.Now().Unix(),
		s.logKey.id(), s.requests[Rekor])

	encode := base64.StdEncoding.EncodeToString
	note := fmt.Sprintf("rekor.test - %d\n1\n%s\n", s.requests[Rekor], encode(leaf))
	checkpoint := fmt.Sprintf("%s\n— rekor.test %s\n", note, encode(append(s.logKey.id()[:4], s.logKey.sign([]byte(note))...)))

	w.Header().Set("ETag", hex.EncodeToString(leaf))
	w.WriteHeader(http.StatusCreated)
	_, err = fmt.Fprintf(w, `{"%x":{%s,"verification":{"signedEntryTimestamp":%s,
"inclusionProof":{"logIndex":0,"treeSize":1,"hashes":[],"rootHash":"%x","checkpoint":%s}}}}`,
		leaf, promised, marshal(s.logKey.sign([]byte("{"+promised+"}"))), leaf, marshal(checkpoint))
	return err
}

// canonicalSpec checks the signature, and returns what Rekor stores of it.
func (p proposal) canonicalSpec() (string, error) {
	const sha256JSON = `{"algorithm":"sha256","value":"%x"}`
	switch p.Kind {
	case "hashedrekord":
		signature, certificate := p.Spec.Signature.Content, p.Spec.Signature.PublicKey.Content
		digest, err := hex.DecodeString(p.Spec.Data.Hash.Value)
		return fmt.Sprintf(`{"data":{"hash":`+sha256JSON+`},"signature":{"content":%s,"publicKey":{"content":%s}}}`,
			digest, marshal(signature), marshal(certificate)), errors.Join(err, check(certificate, digest, signature))
	case "dsse":
		var envelope struct {
			Payload     []byte
			PayloadType string
			Signatures  []struct{ Sig []byte }
		}
		content := p.Spec.ProposedContent
		if json.Unmarshal([]byte(content.Envelope), &envelope) != nil || len(envelope.Signatures) != 1 || len(content.Verifiers) != 1 {
			return "", errors.New("want an envelope with one signature and one verifier")
		}
		signature, certificate := envelope.Signatures[0].Sig, content.Verifiers[0]
		signed := fmt.Appendf(nil, "DSSEv1 %d %s %d %s", len(envelope.PayloadType), envelope.PayloadType, len(envelope.Payload), envelope.Payload)
		return fmt.Sprintf(`{"envelopeHash":`+sha256JSON+`,"payloadHash":`+sha256JSON+`,"signatures":[{"signature":%s,"verifier":%s}]}`,
				hash([]byte(content.Envelope)), hash(envelope.Payload), marshal(signature), marshal(certificate)),
			check(certificate, hash(signed), signature)
	}
	return "", fmt.Errorf("unknown kind %q", p.Kind)
}

func check(certificate, digest, signature []byte) error {
	block, _ := pem.Decode(certificate)
	if block == nil {
		return errors.New("the certificate is not PEM")
	}
	parsed, err := x509.ParseCertificate(block.Bytes)
	if err != nil {
		return err
	}
	if public, ok := parsed.PublicKey.(*ecdsa.PublicKey); !ok || !ecdsa.VerifyASN1(public, digest, signature) {
		return errors.New("the signature is wrong")
	}
	return nil
}
