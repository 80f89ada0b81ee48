package sops

import (
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"

	"filippo.io/age"
	getsops "github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/config"
	yamlstore "github.com/getsops/sops/v3/stores/yaml"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// formatVersion is the release of sops whose format Encrypt writes.
const formatVersion = "3.13.3"

// Encrypt encrypts the data and stringData of the YAML documents in manifest to
// each of the age public keys. The result differs on every call.
func Encrypt(manifest []byte, ageRecipients []string) ([]byte, error) {
	group, err := ageGroup(ageRecipients)
	if err != nil {
		return nil, err
	}
	if IsEncrypted(yamldoc.NewParser(limit.Limits{}), manifest) {
		return nil, errors.New("cannot encrypt a manifest that is already encrypted")
	}
	store := yamlstore.NewStore(&config.YAMLStoreConfig{Indent: 2})
	branches, err := store.LoadPlainFile(manifest)
	if err != nil || len(branches) == 0 {
		return nil, errors.New("cannot encrypt a manifest that is not a YAML map")
	}
	t := getsops.Tree{Branches: branches, Metadata: getsops.Metadata{
		KeyGroups: []getsops.KeyGroup{group}, EncryptedRegex: "^(data|stringData)$",
	}}
	if err := seal(&t); err != nil {
		return nil, err
	}
	return store.EmitEncryptedFile(t)
}

func ageGroup(recipients []string) (getsops.KeyGroup, error) {
	const remedy = "give a public key, as `age-keygen -y` prints it"
	if len(recipients) == 0 {
		return nil, report.Errorf(report.RuleSOPSRecipient, report.Place{}, "there is no recipient to encrypt to").Fix(remedy)
	}
	var group getsops.KeyGroup
	for i, recipient := range recipients {
		// This parser, unlike that of sops, refuses recipients that need a plugin.
		if parsed, err := age.ParseRecipients(strings.NewReader(strings.TrimSpace(recipient))); err != nil || len(parsed) != 1 {
			return nil, report.Errorf(report.RuleSOPSRecipient, report.Place{}, "recipient %d is not an age public key", i+1).Fix(remedy)
		}
		group = append(group, &sopsage.MasterKey{Recipient: strings.TrimSpace(recipient)})
	}
	return group, nil
}

// seal encrypts t in place, under a new data key.
func seal(t *getsops.Tree) error {
	key := make([]byte, 32)
	rand.Read(key)
	if err := errors.Join(t.Metadata.UpdateMasterKeys(key)...); err != nil {
		return fmt.Errorf("encrypting the data key: %w", err)
	}
	cipher := aes.NewCipher()
	mac, err := t.Encrypt(key, cipher)
	if err != nil {
		return errors.New("cannot encrypt a manifest with a key or value of a type that SOPS does not know")
	}
	t.Metadata.Version, t.Metadata.LastModified = formatVersion, time.Now().UTC()
	t.Metadata.MessageAuthenticationCode, err = cipher.Encrypt(mac, key, t.Metadata.LastModified.Format(time.RFC3339))
	return err
}
