package check

import (
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// decryptOptOutSince is the minor version from which Flux heeds flux.DecryptOptOut.
const decryptOptOutSince = 8

// asApplied returns an object as the API server gets it: without its SOPS metadata, and with each value that Flux
// decrypts and that keys open in plain text, substituted. Each other encrypted value is a string that starts with "ENC[".
// Where wasEncrypted is set, no value of node may reach a finding. keys may be nil.
func asApplied(o *cluster.Object, keys *sops.Keys) (node *yaml.Node, wasEncrypted bool) {
	if o.Rendered != nil {
		return o.Sent(), false
	}
	decryption := decryptorOf(o.Owner, keys, o.Owner.Build.Decrypted).Decrypt(o.Unsubstituted(), isDecrypted(o))
	if len(decryption.Values) == 0 && decryption.Node == o.Unsubstituted() {
		return o.Sent(), false
	}
	node = decryption.Node
	if o.Owner.Variables.Active {
		node = yamldoc.InOrderOf(node, flux.Substitute(node, o.Owner.Variables.Values).Node)
	}
	return flux.WithMetadata(flux.WithMetadata(node, o.Owner.Spec.CommonMetadata), flux.OwnerLabels(o.Owner.ID)), true
}

// decryptorOf returns the decryptor of an owner that was built, which knows the named files.
func decryptorOf(o *cluster.Owner, keys *sops.Keys, names []string) *sops.Decryptor {
	source := o.Files()
	d := sops.NewDecryptor(source.Parser, keys)
	for _, name := range names {
		f, _ := source.Files.File(name)
		d.Add(f.Data, slices.Contains(o.Build.Decrypted, name))
	}
	return d
}

// isDecrypted reports whether Flux hands an object to its decryptor after the build.
func isDecrypted(o *cluster.Object) bool {
	return o.Owner.Spec.Decryption != nil && !optsOutOfDecryption(o)
}

func optsOutOfDecryption(o *cluster.Object) bool {
	return strings.EqualFold(yamldoc.Scalar(o.Unsubstituted(), "metadata", "annotations", flux.DecryptOptOut), "disabled") &&
		!config.FluxBefore(o.Owner.Artifact.Config.Flux.Version, decryptOptOutSince)
}
