package config

import (
	"crypto/ed25519"
	"fmt"
	"strings"
	"testing"

	"filippo.io/age"
	"filippo.io/age/plugin"
	"golang.org/x/crypto/ssh"

	"github.com/fluxpack/fluxpack/internal/report"
)

func TestRecipients(t *testing.T) {
	key, errKey := age.GenerateX25519Identity()
	hybrid, errHybrid := age.GenerateHybridIdentity()
	sshKey, errSSH := ssh.NewPublicKey(make(ed25519.PrivateKey, ed25519.PrivateKeySize).Public())
	if errKey != nil || errHybrid != nil || errSSH != nil {
		t.Fatal(errKey, errHybrid, errSSH)
	}
	public, token := key.Recipient().String(), plugin.EncodeRecipient("yubikey", []byte("a slot"))
	sshPublic := strings.TrimSpace(string(ssh.MarshalAuthorizedKey(sshKey)))
	const private, notAge = "is a private key", "is not a valid age public key"

	for _, tc := range [][2]string{
		{public}, {" " + public + "\n"}, {hybrid.Recipient().String()}, {token}, {plugin.EncodeRecipient("tag", []byte("a tag"))},
		{sshPublic}, {sshPublic + " me@example.com"},
		{"85D7 7543 B3D6 24B6 3CEA  9E6D BC17 301B 491B 3F21"}, {"85D77543B3D624B63CEA9E6DBC17301B491B3F21!"},
		{"arn:aws:kms:eu-west-1:111122223333:alias/flux+arn:aws:iam::111122223333:role/r"},
		{"arn:aws:kms:eu-west-1:111122223333:alias/age-secret-key-wrap"},
		{"projects/p/locations/global/keyRings/r/cryptoKeys/k"},
		{"https://v.vault.azure.net/keys/k/0123"}, {"https://vault.example.com:8200/v1/sops/keys/k"}, {"tr-west-1:0123-4567"},
		{"age1{key}"},

		{"", "is empty"}, {" \n", "is empty"}, {"${RECIPIENT}", "variable"},
		{key.String(), private}, {strings.ToLower(key.String()), private}, {hybrid.String(), private},
		{"# public key: " + public + "\n" + key.String(), private}, {public + " " + key.String(), private},
		{plugin.EncodeIdentity("yubikey", []byte("a slot")), private}, {"-----BEGIN OPENSSH PRIVATE KEY-----\nb3BlbnNzaC1rZXk", private},
		{"# created: today\n" + strings.ToLower(key.String()), private},
		{strings.ToLower(plugin.EncodeIdentity("yubikey", []byte("a slot"))), private},
		{public[:len(public)-1], notAge}, {public + "," + public, notAge}, {strings.ToUpper(public), notAge},
		{token + "q", notAge}, {hybrid.Recipient().String()[:80], notAge},
		{sshPublic[:40], "is not a valid SSH public key"},
	} {
		recipient, want := tc[0], tc[1]
		_, err := load(t, artifact+fmt.Sprintf("    sops: {recipients: [%q]}\n    each: '{key}/'\n", recipient)+included)
		found := report.Findings(err)
		switch {
		case want == "" && err == nil:
		case want == "" || len(found) != 1 || !strings.Contains(found[0].Message, want):
			t.Errorf("%.70q: got %v, want %q", recipient, err, want)
		case found[0].Line != 4 || found[0].Column != 25 || found[0].Remedy == "":
			t.Errorf("%.70q: no place or remedy in %+v", recipient, found[0])
		case len(recipient) > 20 && strings.Contains(fmt.Sprint(err, found), recipient[len(recipient)-12:]):
			t.Errorf("the entry is repeated in %+v", found)
		}
	}
}
