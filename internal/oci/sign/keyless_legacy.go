package sign

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"encoding/pem"
	"errors"

	protobundle "github.com/sigstore/protobuf-specs/gen/pb-go/bundle/v1"
	protocommon "github.com/sigstore/protobuf-specs/gen/pb-go/common/v1"
	protorekor "github.com/sigstore/protobuf-specs/gen/pb-go/rekor/v1"
	"github.com/sigstore/sigstore-go/pkg/bundle"
	sigstore "github.com/sigstore/sigstore-go/pkg/sign"
)

// Annotations that only the layer of a keyless signature has.
const (
	chainAnnotation = "dev.sigstore.cosign/chain"
	entryAnnotation = "dev.sigstore.cosign/bundle"
)

// legacyEntry is a log entry in the form of entryAnnotation.
type legacyEntry struct {
	SignedEntryTimestamp []byte `json:"SignedEntryTimestamp"`
	Payload              struct {
		Body           []byte `json:"body"`
		IntegratedTime int64  `json:"integratedTime"`
		LogIndex       int64  `json:"logIndex"`
		LogID          string `json:"logID"`
	} `json:"Payload"`
}

func newLegacyEntry(logged *protorekor.TransparencyLogEntry) legacyEntry {
	e := legacyEntry{SignedEntryTimestamp: logged.GetInclusionPromise().GetSignedEntryTimestamp()}
	e.Payload.Body, e.Payload.IntegratedTime = logged.GetCanonicalizedBody(), logged.GetIntegratedTime()
	e.Payload.LogIndex, e.Payload.LogID = logged.GetLogIndex(), hex.EncodeToString(logged.GetLogId().GetKeyId())
	return e
}

// legacyAsBundle restates a legacy signature as a bundle of version 0.1, the one
// that takes a log's promise in place of a proof. It leaves out the
// signature's own chain: only the trusted root may vouch for a certificate.
func legacyAsBundle(payload []byte, sig legacySignature) (*bundle.Bundle, error) {
	block, _ := pem.Decode([]byte(sig.annotations[certificateAnnotation]))
	if block == nil {
		return nil, errNoCertificate
	}
	if sig.annotations[entryAnnotation] == "" {
		return nil, errNoEntry
	}
	var entry legacyEntry
	malformed := json.Unmarshal([]byte(sig.annotations[entryAnnotation]), &entry)
	logID, err := hex.DecodeString(entry.Payload.LogID)
	if malformed != nil || err != nil {
		return nil, errors.New("its log entry is malformed")
	}
	b := &protobundle.Bundle{
		MediaType: bundleTypePrefix + "+json;version=0.1",
		VerificationMaterial: &protobundle.VerificationMaterial{
			Content: &protobundle.VerificationMaterial_X509CertificateChain{
				X509CertificateChain: &protocommon.X509CertificateChain{Certificates: []*protocommon.X509Certificate{{RawBytes: block.Bytes}}},
			},
			TlogEntries: []*protorekor.TransparencyLogEntry{{
				LogId: &protocommon.LogId{KeyId: logID}, LogIndex: entry.Payload.LogIndex,
				KindVersion:       &protorekor.KindVersion{Kind: "hashedrekord", Version: "0.0.1"},
				IntegratedTime:    entry.Payload.IntegratedTime,
				InclusionPromise:  &protorekor.InclusionPromise{SignedEntryTimestamp: entry.SignedEntryTimestamp},
				CanonicalizedBody: entry.Payload.Body,
			}},
		},
	}
	digest := sha256.Sum256(payload)
	(&sigstore.PlainData{Data: payload}).Bundle(b, sig.signature, digest[:], protocommon.HashAlgorithm_SHA2_256)
	return bundle.NewBundle(b)
}
