package config

// ociRepositorySchema and its parts validate a SourceSpec, as the types of fluxschema.go do a KustomizationSpec.
type ociRepositorySchema struct {
	Pos
	CertSecretRef      localRef      `key:"certSecretRef"`
	Ignore             string        `key:"ignore"`
	Insecure           bool          `key:"insecure"`
	Interval           string        `key:"interval" text:"duration"`
	LayerSelector      layerSelector `key:"layerSelector"`
	Provider           string        `key:"provider" enum:"generic,aws,azure,gcp"`
	ProxySecretRef     localRef      `key:"proxySecretRef"`
	Ref                ociRef        `key:"ref"`
	SecretRef          localRef      `key:"secretRef"`
	ServiceAccountName string        `key:"serviceAccountName"`
	Suspend            bool          `key:"suspend"`
	Timeout            string        `key:"timeout" text:"duration"`
	Verify             verification  `key:"verify"`
}

type layerSelector struct {
	Pos
	MediaType string `key:"mediaType"`
	Operation string `key:"operation" enum:"extract,copy"`
}

type ociRef struct {
	Pos
	Tag          string `key:"tag"`
	SemVer       string `key:"semver"`
	SemverFilter string `key:"semverFilter"`
	Digest       string `key:"digest"`
}

type verification struct {
	Pos
	Provider             string     `key:"provider" enum:"cosign,notation"`
	SecretRef            localRef   `key:"secretRef"`
	TrustedRootSecretRef localRef   `key:"trustedRootSecretRef"`
	MatchOIDCIdentity    []identity `key:"matchOIDCIdentity"`
}

type identity struct {
	Pos
	Issuer  string `key:"issuer" required:"true"`
	Subject string `key:"subject" required:"true"`
}
