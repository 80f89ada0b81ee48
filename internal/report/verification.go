package report

// Verification is the signature that `verify` accepted.
type Verification struct {
	// Formats holds legacy, bundle or both.
	Formats []string `json:"formats"`
	// Issuer and Subject are those of a keyless signature.
	Issuer  string `json:"issuer,omitempty"`
	Subject string `json:"subject,omitempty"`
}
