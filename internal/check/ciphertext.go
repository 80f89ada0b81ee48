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
	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	// byCommentSince is the minor version from which Flux decrypts a file whose comments say what is encrypted.
	byCommentSince = 10
	// sopsOperatorGroup has the kind SopsSecret, which its own operator decrypts in the cluster.
	sopsOperatorGroup = "isindir.github.com"

	decryptionRemedy = "add decryption: {provider: sops, secretRef: {name: sops-age}} to its spec"
)

// checkDecryption takes an owner's objects through Flux's decryptor, and reports what fails there or stays encrypted.
func (c *checker) checkDecryption(owner *cluster.Owner) {
	if owner.State != cluster.Built {
		c.checkUnbuiltDecryption(owner)
		return
	}
	var decryptor *sops.Decryptor
	var undecrypted []encryptedField
	for _, o := range owner.Objects {
		if !o.Is("", "Secret") && !mentionsCiphertext(o.Unsubstituted()) {
			continue
		}
		if decryptor == nil {
			decryptor = decryptorOf(owner, c.guard.Keys, owner.Build.Graph.Reads())
		}
		result := decryptor.Decrypt(o.Unsubstituted(), isDecrypted(o))
		c.checkDecrypts(o, result)
		c.checkDecryptedVariables(o, result)
		switch f, found := c.firstRemaining(o, result); {
		case !found:
		case owner.Spec.Decryption == nil && !optsOutOfDecryption(o):
			undecrypted = append(undecrypted, f)
		default:
			c.reportRemaining(f)
		}
	}
	c.reportNoDecryption(owner, undecrypted)
}

func mentionsCiphertext(n *yaml.Node) bool {
	return strings.Contains(n.Value, "ENC[") || slices.ContainsFunc(n.Content, mentionsCiphertext)
}

// checkUnbuiltDecryption only warns: without the objects, nothing tells whether the ciphertext reaches one.
func (c *checker) checkUnbuiltDecryption(o *cluster.Owner) {
	if o.Spec.Decryption != nil {
		return
	}
	if f, found := o.Artifact.FirstEncrypted(o.Reads()); found {
		c.add(report.Warningf(report.RuleSOPSDecryption, o.Place(), "Kustomization %s has no spec.decryption, but %s is encrypted", o.Declared(), f.Origin).
			Fix(decryptionRemedy))
	}
}

// checkDecrypts reports the first value of an object on which the decryptor fails.
func (c *checker) checkDecrypts(o *cluster.Object, result sops.Decryption) {
	for _, v := range result.Values {
		var problem, remedy string
		switch v.Fate {
		case sops.NotCiphertext:
			problem = "the build gives it a plain value, where the " + o.Kind + "'s SOPS metadata promises ciphertext"
			remedy = "put the value into the encrypted file with `sops edit`, or into an object of its own"
			if v.Field[0].Key == "metadata" {
				remedy = "decrypt the object's file, and encrypt it with --encrypted-regex '^(data|stringData)$'"
			}
		case sops.Foreign:
			problem = "it was encrypted for another file or field than the build leaves it in"
			remedy = "keep the encrypted values of one " + o.Kind + " in one file, and do not move or copy them with a patch"
		case sops.WrongFormat:
			problem = "the SOPS file in it does not fit the format that the key's extension names"
			remedy = "give the key the extension of the file's format, such as .yaml, .json, .env or .ini"
		default:
			continue
		}
		if at := o.Locate(v.Field).Place; !c.guard.HasUndecryptable(at) {
			c.fail(report.Errorf(report.RuleSOPSDecrypt, at, "Flux fails to decrypt %s: %s", sops.FieldName(v.Field), problem).Fix("%s", remedy))
		}
		return
	}
}

// checkDecryptedVariables reports each value that a key opens and that substitution then fails on. It names no
// variable, since that would be a part of the secret.
func (c *checker) checkDecryptedVariables(o *cluster.Object, result sops.Decryption) {
	vars := o.Owner.Variables
	if !vars.Active || flux.OptsOutOfSubstitution(result.Node) {
		return
	}
	for _, v := range result.Values {
		plain := v.Field.In(result.Node)
		if !v.Opened || !strings.Contains(yamldoc.Scalar(plain), "${") {
			continue
		}
		filled := flux.Substitute(yamldoc.With(nil, yamldoc.Keys("value"), plain), vars.Values)
		rule, fails, problem := report.RuleSubstitution, true, "a variable that is not defined"
		switch version := c.config.Flux.Version; {
		case filled.Err != nil:
			problem = "a ${…} expression that Flux's substitution fails on"
		case len(filled.Undefined) == 0:
			continue
		case len(vars.Unseen) > 0:
			rule, fails, problem = report.RuleUnchecked, false, "a variable that only the cluster can supply"
		case config.FluxBefore(version, strictSince):
			fails, problem = false, problem+", which Flux "+version+" leaves empty"
		}
		c.add(report.Findingf(fails, rule, o.Locate(v.Field).Place, "once it is decrypted, %s holds %s", sops.FieldName(v.Field), problem).Fix(escapeRemedy))
	}
}

// encryptedField is one whose ciphertext Flux sends to the API server.
type encryptedField struct {
	object *cluster.Object
	field  yamldoc.Path
	at     report.Place
	// isRefused says that the API server needs base64 there.
	isRefused bool
	// byComment says that only a newer Flux would decrypt it.
	byComment bool
}

// firstRemaining returns the first value of an object that stays encrypted, unless that is meant or is reported already.
func (c *checker) firstRemaining(o *cluster.Object, result sops.Decryption) (encryptedField, bool) {
	isMeant := o.Group() == sopsOperatorGroup || optsOutOfDecryption(o) && o.Group() != ""
	if isMeant || !o.IsApplied() {
		return encryptedField{}, false
	}
	for _, v := range result.Values {
		text := yamldoc.Scalar(v.Field.In(o.Unsubstituted()))
		isBare := strings.HasPrefix(text, "ENC[")
		byComment := v.Fate == sops.Decrypted && result.ByComment && config.FluxBefore(c.config.Flux.Version, byCommentSince)
		// An encrypted patch in a Flux Kustomization is judged in the objects that it patches.
		isPatch := flux.IsKustomization(o.Header) && !isBare
		if v.Fate != sops.Stays && !byComment || isPatch || c.guard.HasRefused(text) {
			continue
		}
		at := o.Locate(v.Field).Place
		isRefused := isBare && (o.Is("", "Secret") && v.Field[0].Key == "data" || v.Field[0].Key == "binaryData")
		return encryptedField{o, v.Field, at, isRefused, byComment}, !c.guard.HasUndecryptable(at)
	}
	return encryptedField{}, false
}

// reportRemaining reports ciphertext that a spec.decryption does not help with.
func (c *checker) reportRemaining(f encryptedField) {
	o, fails := f.object, c.config.Defaults.WrongResultFails
	var reason, remedy string
	switch {
	case optsOutOfDecryption(o):
		// Someone asked for this, and another controller may decrypt the object.
		fails, reason = false, "the annotation "+flux.DecryptOptOut+" switches decryption off"
		remedy = "remove the annotation, unless something else decrypts the " + o.Kind
	case f.byComment:
		reason = "Flux " + c.config.Flux.Version + " cannot decrypt a file whose comments say what is encrypted"
		remedy = "encrypt it with --encrypted-regex '^(data|stringData)$', or use Flux 2.10"
	case o.Is("", "ConfigMap"):
		reason = "Flux does not decrypt a file or a value that is put into a ConfigMap"
		remedy = "use a secretGenerator, or write the whole ConfigMap in a file and encrypt that"
	case o.Is("", "Secret"):
		reason = "Flux does not decrypt its file before the build"
		remedy = "list the file under `envs` or `files` of a secretGenerator, in a kustomization that `resources` or `components` leads to"
	default:
		reason = "Flux decrypts only the values that an object's own SOPS metadata covers"
		remedy = "encrypt the object's own file, or list the encrypted patch under `patches` with a path"
	}
	finding := report.Findingf(fails || f.isRefused, report.RuleCiphertext, f.at, "%s would be applied as ciphertext: %s", sops.FieldName(f.field), reason)
	if o.Owner.Spec.Decryption == nil {
		finding.Formerly = report.RuleSOPSDecryption
	}
	c.add(finding.Fix("%s", remedy))
}

// reportNoDecryption gives one finding for all that an owner leaves encrypted for want of a spec.decryption.
func (c *checker) reportNoDecryption(owner *cluster.Owner, fields []encryptedField) {
	if len(fields) == 0 {
		return
	}
	// Where the path above may have any spec, a patch in that may switch decryption on.
	isRefused := !owner.Root.Unspecified && slices.ContainsFunc(fields, func(f encryptedField) bool { return f.isRefused })
	finding := report.Findingf(c.config.Defaults.WrongResultFails || isRefused, report.RuleCiphertext, owner.Place(),
		"Kustomization %s has no spec.decryption, but %s is encrypted", owner.Declared(), report.Place{Source: fields[0].at.Source, File: fields[0].at.File})
	finding.Formerly = report.RuleSOPSDecryption
	c.add(finding.Fix(decryptionRemedy))
}
