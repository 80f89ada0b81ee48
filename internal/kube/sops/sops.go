// Package sops keeps readable secrets out of artifacts, and tells whether Flux
// can open the encrypted ones. It needs no key, makes no network call and starts
// no program.
//
// Errors of the SOPS library and of the YAML parser quote their input, so their
// text never leaves this package.
package sops

import (
	"bytes"
	"io"

	"github.com/getsops/sops/v3/logging"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// The library logs to stderr, and quotes the comments of the files it decrypts.
func init() {
	for _, logger := range logging.Loggers {
		logger.SetOutput(io.Discard)
	}
}

// IsEncrypted reports whether data is a SOPS file of any format: whether one of
// its documents has SOPS metadata. Some of its values may still be readable.
func IsEncrypted(parser *yamldoc.Parser, data []byte) bool {
	if !hasCiphertext(data) {
		return false
	}
	// A document that is unsafe to read, such as one past a limit, is judged by its text.
	f := parse(parser, data)
	return f.encrypted() || f.fault != nil && f.fault.Hazard != nil && yamlMAC().Match(data)
}

func hasCiphertext(data []byte) bool {
	return bytes.Contains(data, []byte("ENC["))
}
