package sops

import (
	"regexp"
	"slices"
	"time"

	getsops "github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// encrypted checks the documents of f that have SOPS metadata, whatever they hold.
func (s scope) encrypted(f file) {
	var first *document
	var key []byte
	for _, doc := range f.docs {
		if !doc.sealed {
			continue
		}
		if opened := s.sealed(doc); first == nil {
			first, key = &doc, opened
		}
	}
	// Whatever caused an error has broken the MAC too, so the warning would only repeat it.
	if key != nil && !report.HasErrors(s.found.findings) && !macMatches(f, key) {
		s.warnf(report.RuleSOPSMAC, first.line, "if the change is yours, decrypt it with --ignore-mac and encrypt it again",
			"the file was edited, cut or joined after it was encrypted: Flux accepts it, but sops does not")
	}
}

// sealed checks one document, and returns its data key if a key at hand opens it.
func (s scope) sealed(doc document) []byte {
	m := doc.metadata
	if m == nil {
		s.errorf(report.RuleSOPSDecrypt, doc.line, remedyEdit, "the SOPS metadata or the lines around it are damaged")
		return nil
	}
	s.recipients(doc)
	// A rule meant for other files can leave every value as it was.
	missedAll := yamldoc.FieldFold(doc.node,
		"kind") == nil && !slices.ContainsFunc(doc.values, func(v value) bool { return isCiphertext(v.text) })
	byComment := isByComment(m)
	key := s.Keys.open(m)
	for _, v := range doc.values {
		covered := !byComment && covers(m, v.path)
		switch encrypted := isCiphertext(v.text); {
		case covered && isVariable(v.text):
			s.errorf(report.RuleSOPSDecrypt, v.line, remedyEdit,
				"%s is a variable where the SOPS metadata promises ciphertext, so Flux fails to decrypt the file", v.name())
		case covered && !encrypted:
			s.unencrypted(v)
		case missedAll && s.exposesValue(v):
			s.plain(v, remedyInput)
		case encrypted && !covered && !byComment:
			s.errorf(report.RuleSOPSDecrypt, v.line, remedyEdit,
				"%s is ciphertext where the SOPS metadata promises plain text, so Flux does not decrypt it", v.name())
		case encrypted && key != nil && decryptValue(v.text, v.path, key) == nil:
			s.errorf(report.RuleSOPSDecrypt, v.line, remedyEdit,
				"%s does not decrypt: it was renamed, changed, or copied from another file", v.name())
		}
	}
	return key
}

// unencrypted reports a plain value where the metadata promises ciphertext. Flux fails on it, even if it is no secret.
func (s scope) unencrypted(v value) {
	s.undecryptable[fileOf(s.place(v.line))] = true
	if s.exposesValue(v) {
		s.plain(v, remedyEdit)
		return
	}
	f := report.Errorf(report.RuleSOPSDecrypt, s.place(v.line),
		"%s is plain text where the SOPS metadata promises ciphertext, so Flux fails to decrypt the file", v.name()).Fix(remedyEdit).Finding
	f.Formerly = report.RulePlainSecret
	s.add(f)
}

// isByComment reports whether comments, which a build drops, say which values are encrypted.
func isByComment(m *getsops.Metadata) bool {
	return m.EncryptedCommentRegex != "" || m.UnencryptedCommentRegex != ""
}

// rules has the patterns by which files are encrypted. A repository has few, and each value is held against one.
var rules memo.Map[string, *regexp.Regexp]

// covers reports whether SOPS encrypts the value at path. A file has one rule.
func covers(m *getsops.Metadata, path []string) bool {
	matches := func(pattern string) bool {
		re, err := rules.Get(pattern, func() (*regexp.Regexp, error) { return regexp.Compile(pattern) })
		return err == nil && slices.ContainsFunc(path, re.MatchString)
	}
	switch {
	case m.EncryptedRegex != "":
		return matches(m.EncryptedRegex)
	case m.UnencryptedRegex != "":
		return !matches(m.UnencryptedRegex)
	case m.EncryptedSuffix != "":
		return matches(regexp.QuoteMeta(m.EncryptedSuffix) + "$")
	default:
		return m.UnencryptedSuffix == "" || !matches(regexp.QuoteMeta(m.UnencryptedSuffix)+"$")
	}
}

func macMatches(f file, key []byte) (ok bool) {
	defer func() { ok = recover() == nil && ok }()
	t, loaded := load(f.data, f.format)
	if !loaded {
		return false
	}
	got, opened := decryptTree(&t, key)
	if !opened {
		return false
	}
	want, err := aes.NewCipher().Decrypt(t.Metadata.MessageAuthenticationCode, key, t.Metadata.LastModified.Format(time.RFC3339))
	return err == nil && want == got
}
