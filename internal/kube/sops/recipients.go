package sops

import (
	"slices"
	"strings"

	"github.com/getsops/sops/v3/keys"

	"github.com/fluxpack/fluxpack/internal/report"
)

// dropPrivateRecipients reports private keys among the recipients, and removes
// them so that no other finding shows one.
func (g *Guard) dropPrivateRecipients() (findings []report.Finding) {
	for i, recipient := range g.Recipients {
		if IsPrivateKey(recipient) {
			err := report.Errorf(report.RuleSOPSRecipient, report.Place{}, "entry %d of sops.recipients is a private key", i+1)
			findings = append(findings, err.Fix("list the public key, and replace the pair if the config was shared").Finding)
		}
	}
	g.Recipients = slices.DeleteFunc(slices.Clone(g.Recipients), IsPrivateKey)
	return findings
}

func (s scope) recipients(doc document) {
	all := slices.Concat(doc.metadata.KeyGroups...)
	for _, recipient := range s.Recipients {
		if slices.ContainsFunc(all, func(k keys.MasterKey) bool { return isKey(k, recipient) }) {
			continue
		}
		// The documents of a file repeat its metadata.
		message := "the file is not encrypted to " + recipient
		if !slices.ContainsFunc(s.found.findings, func(f report.Finding) bool { return f.Message == message }) {
			s.errorf(report.RuleSOPSRecipient, doc.line, "add the key to .sops.yaml, and run `sops updatekeys` on the file", "%s", message)
		}
	}
}

func isKey(k keys.MasterKey, recipient string) bool {
	id, recipient := k.ToString(), strings.TrimSpace(recipient)
	switch k.TypeToIdentifier() {
	case "pgp":
		bare := strings.NewReplacer(" ", "", "!", "")
		return strings.EqualFold(bare.Replace(id), bare.Replace(recipient))
	case "kms":
		// A role, a context and a profile follow the ARN.
		return id == recipient || strings.HasPrefix(id, recipient+"+") || strings.HasPrefix(id, recipient+"|")
	default:
		return id == recipient
	}
}
