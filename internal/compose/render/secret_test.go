package render

import (
	"crypto/ed25519"
	"encoding/pem"
	"fmt"
	"maps"
	"slices"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/ssh"
)

func TestGitSecret(t *testing.T) {
	key := ed25519.NewKeyFromSeed(make([]byte, ed25519.SeedSize))
	block, err := ssh.MarshalPrivateKey(key, "")
	if err != nil {
		t.Fatal(err)
	}
	lockedBlock, err := ssh.MarshalPrivateKeyWithPassphrase(key, "", []byte("hunter2"))
	if err != nil {
		t.Fatal(err)
	}
	signer, err := ssh.NewSignerFromKey(key)
	if err != nil {
		t.Fatal(err)
	}
	open, locked, public := pem.EncodeToMemory(block), pem.EncodeToMemory(lockedBlock), ssh.MarshalAuthorizedKey(signer.PublicKey())
	hosts := append([]byte("g.example.com "), public...)

	const overSSH, overHTTP = "git@g.example.com:a", "https://g.example.com/a"
	for i, tt := range []struct {
		secret Secret
		// want is the Secret's keys, or a part of the error.
		want string
	}{
		{Secret{URL: overSSH, PrivateKey: open, KnownHosts: hosts}, "[identity known_hosts]"},
		{Secret{URL: overSSH, PrivateKey: locked, KnownHosts: hosts, Password: "hunter2"}, "[identity known_hosts password]"},
		{Secret{URL: overSSH, PrivateKey: locked, KnownHosts: hosts}, "passphrase"},
		{Secret{URL: overSSH, PrivateKey: public, KnownHosts: hosts}, "no SSH private key"},
		{Secret{URL: overSSH, PrivateKey: open, KnownHosts: []byte{}}, "host's key"},
		{Secret{URL: overSSH, PrivateKey: open}, "--known-hosts-file"},
		{Secret{URL: overHTTP, BearerToken: "hunter2"}, "[bearerToken]"},
		{Secret{URL: overHTTP, BearerToken: "hunter2", Username: "u"}, "not both"},
		{Secret{URL: overHTTP, BearerToken: "hunter2\xff"}, "not text"},
		{Secret{URL: overHTTP, Password: "hunter2"}, "go together"},
		{Secret{URL: overHTTP, CA: open}, "no certificate"},
		{Secret{URL: overHTTP}, "empty"},
	} {
		tt.secret.Name, tt.secret.Namespace = "s", "ns"
		out, err := tt.secret.Git()
		got := fmt.Sprint(err)
		if err == nil {
			var s struct {
				Data map[string]string `yaml:"stringData"`
			}
			if err := yaml.Unmarshal(out, &s); err != nil || s.Data["identity"] != string(tt.secret.PrivateKey) {
				t.Errorf("case %d: the key did not survive: %v", i, err)
			}
			got = fmt.Sprint(slices.Sorted(maps.Keys(s.Data)))
		}
		if !strings.Contains(got, tt.want) || strings.Contains(got, "hunter2") {
			t.Errorf("case %d: got %q, want %q", i, got, tt.want)
		}
	}
}
