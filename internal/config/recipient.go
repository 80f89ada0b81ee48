package config

import (
	"strings"

	"filippo.io/age"
	"filippo.io/age/agessh"
	"filippo.io/age/plugin"
	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/report"
)

// recipient refuses what no SOPS file can be encrypted to. It parses age and SSH
// keys as SOPS does, and passes the other kinds, whose IDs have no one form.
// No message repeats the text, which may be a damaged private key.
func (d *decoder) recipient(n *yaml.Node, text string, f field) {
	const remedy = "copy the whole key, and give each key an entry of its own"
	at := d.place(n)
	text = strings.TrimSpace(text)
	switch {
	case text == "":
		d.failf(at, "%s is empty", f.key).Fix("give it a value, or remove it")
	case sops.IsPrivateKey(text):
		err := d.failf(at, "%s is a private key", f.key)
		err.Rule = report.RuleSOPSRecipient
		err.Fix("list the public key, and replace the pair if the config was shared")
	case strings.HasPrefix(strings.TrimSpace(n.Value), "${"):
		d.failf(at, "%s is a variable, which is not expanded here", f.key).Fix("write the public key itself")
	case len(pattern.NamesIn(n.Value)) > 0: // captures hold samples while the config is loaded
	case strings.HasPrefix(strings.ToLower(text), "age1") && !isAgeRecipient(text):
		d.failf(at, "%s is not a valid age public key", f.key).Fix(remedy)
	case strings.HasPrefix(text, "ssh-"):
		if _, err := agessh.ParseRecipient(text); err != nil {
			d.failf(at, "%s is not a valid SSH public key of type ssh-ed25519 or ssh-rsa", f.key).Fix(remedy)
		}
	}
}

func isAgeRecipient(text string) bool {
	var err error
	switch {
	case strings.HasPrefix(text, "age1pq1"):
		_, err = age.ParseHybridRecipient(text)
	case strings.Count(text, "1") > 1: // age1PLUGIN1KEY: a key itself never has that digit
		_, _, err = plugin.ParseRecipient(text)
	default:
		_, err = age.ParseX25519Recipient(text)
	}
	return err == nil
}
