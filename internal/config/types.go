// Package config reads fluxpack.yaml into validated values that remember where
// they were written.
//
// Struct tags drive the decoder. `key` is the YAML key. `text` says how a
// string is read: "env" expands ${NAME}, "repository" puts what variables add to
// an OCI repository's path in lower case, "name" does so to captures under
// each.lowerNames, "pattern" marks the pattern language,
// in which a captured value must stay literal, and "empty" allows "".
// `enum` lists the allowed values, and `required` demands the key.
package config

import (
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Pos is where a mapping and each of its values were written.
type Pos struct {
	At     report.Place
	values map[string]report.Place
}

// Of returns the place of key's value, or of the mapping when key is absent.
func (p Pos) Of(key string) report.Place {
	if at, ok := p.values[key]; ok {
		return at
	}
	return p.At
}

// Has reports whether key was written.
func (p Pos) Has(key string) bool {
	_, ok := p.values[key]
	return ok
}

// Config is one fluxpack.yaml.
type Config struct {
	Pos
	// File is the config's absolute path; it is empty when flags stand in for one.
	File string
	// Dir is the absolute directory at which relative paths start.
	Dir string

	Version    int                 `key:"version"`
	Sources    map[string]Source   `key:"sources"`
	Registries map[string]Registry `key:"registries"`
	Mirrors    Mirrors             `key:"mirrors" text:"env"`
	// History is the default of each artifact.
	History   *bool      `key:"history"`
	Artifacts []Template `key:"artifacts"`
}

// Registry holds the settings for every request to one host. Its files are
// absolute once loaded.
type Registry struct {
	Pos
	PlainHTTP bool   `key:"plainHTTP"`
	CAFile    string `key:"caFile"`
	CertFile  string `key:"certFile"`
	KeyFile   string `key:"keyFile"`
	// Provider names the cloud whose ambient credentials log in.
	Provider string `key:"provider" enum:"generic,aws,azure,gcp"`
}

// Source has exactly one of Path, Git, OCI, Bucket and HTTP. Local paths in it are
// absolute once loaded.
type Source struct {
	Pos
	// Name is the key under `sources`, or "" for the config's own directory.
	Name string
	// AnyRef and Download have no keys: they describe a kustomization's remotes.
	// AnyRef is a branch, tag or commit of Git. Download, in place of a kind, is
	// the URL of one file.
	AnyRef, Download string
	// IsPacked, which has no key either, leaves the layer of an oci source as one file.
	IsPacked bool
	// HasVariableURL says that the address was written with ${NAME}.
	HasVariableURL bool

	Path   string `key:"path"`
	Git    string `key:"git" text:"env"`
	OCI    string `key:"oci" text:"env,repository"`
	Bucket string `key:"bucket" text:"env"`
	HTTP   string `key:"http" text:"env"`

	Branch       string `key:"branch" text:"env"`
	Tag          string `key:"tag" text:"env"`
	Commit       string `key:"commit" text:"env"`
	Digest       string `key:"digest" text:"env"`
	Ref          string `key:"ref" text:"env"`
	SemVer       string `key:"semver" text:"env"`
	SemverFilter string `key:"semverFilter"`
	// SHA256 is 64 lower-case hex digits once loaded.
	SHA256 string `key:"sha256" text:"env"`

	Verify         *Verify `key:"verify"`
	Submodules     bool    `key:"submodules"`
	LayerMediaType string  `key:"layerMediaType"`
	Endpoint       string  `key:"endpoint" text:"env"`
	Region         string  `key:"region" text:"env"`
	CAFile         string  `key:"caFile"`
	Auth           Auth    `key:"auth"`
}

// Verify demands a signature: by Key, a public key file, or else by an identity.
type Verify struct {
	Pos
	Key string `key:"key"`
	// Issuer and Subject are regular expressions, as in Flux.
	Issuer  string `key:"issuer"`
	Subject string `key:"subject"`
	// TrustedRoot is a file that replaces the public Sigstore's trust root.
	TrustedRoot string `key:"trustedRoot"`
}

// Auth names the variables and files that hold a source's credentials.
type Auth struct {
	Pos
	Username        string `key:"username"`
	PasswordEnv     string `key:"passwordEnv"`
	SSHKeyFile      string `key:"sshKeyFile"`
	SSHKeyEnv       string `key:"sshKeyEnv"`
	KnownHostsFile  string `key:"knownHostsFile"`
	AccessKeyEnv    string `key:"accessKeyEnv"`
	SecretKeyEnv    string `key:"secretKeyEnv"`
	SessionTokenEnv string `key:"sessionTokenEnv"`
}

// Artifact is one artifact to build, with captures filled and defaults set.
type Artifact struct {
	Pos
	// Repository is the parsed URL; it is zero when there is none.
	Repository ociref.Repository
	// Defaults are those of the config's version.
	Defaults Defaults
	// HasRoot says that the settings which follow from a cluster include have been filled in.
	HasRoot bool

	Name        string            `key:"name" text:"name"`
	URL         string            `key:"url" text:"env,repository,name"`
	Tags        []string          `key:"tags" text:"env"`
	Each        *Each             `key:"each"`
	Include     []Include         `key:"include"`
	Paths       []Path            `key:"paths"`
	Flux        Flux              `key:"flux"`
	Check       Check             `key:"check"`
	SOPS        SOPS              `key:"sops"`
	Vendor      bool              `key:"vendor"`
	Annotations map[string]string `key:"annotations" text:"env,empty"`
	ContentTag  *bool             `key:"contentTag"`
	History     *bool             `key:"history"`
	// MediaTypes is "flux" or, for a registry that refuses Flux's types, "oci".
	MediaTypes string `key:"mediaTypes" enum:"flux,oci"`
}

// Each makes one artifact per match in a source.
type Each struct {
	Pos
	Source  string   `key:"source"`
	Match   string   `key:"match"`
	Exclude []string `key:"exclude"`
	// LowerNames puts captures in lower case in the fields that are tagged "name".
	LowerNames bool `key:"lowerNames"`
}

// Include is one of fromPath, overlay, cluster, sync and bootstrap.
type Include struct {
	Pos
	Source string `key:"source"`
	// Overlay is the literal pattern of a directory that holds a kustomization.
	// With it, only Source and ToPath apply.
	Overlay string `key:"overlay" text:"pattern"`
	// Cluster is the literal pattern of the directory that a cluster's first Kustomization applies. With it, only Source applies.
	Cluster string `key:"cluster" text:"pattern"`
	// Sync and Bootstrap render Flux objects in place of reading a source.
	Sync      Globs      `key:"sync"`
	Pin       string     `key:"pin" enum:"digest,tag"`
	Bootstrap *Bootstrap `key:"bootstrap"`
	// FromPath is a pattern, which may be literal. It does not leave the source.
	FromPath string `key:"fromPath" text:"pattern"`
	// ToPath is clean, and "." for the root.
	ToPath     string   `key:"toPath"`
	As         string   `key:"as"`
	Ignore     []string `key:"ignore" text:"pattern"`
	Split      Split    `key:"split"`
	Extract    bool     `key:"extract"`
	Optional   bool     `key:"optional"`
	OnConflict Conflict `key:"onConflict" enum:"error,overwrite,keep,merge"`

	// FromFlags says that --path and its flags stand in for a config, so no hint may name a key.
	FromFlags bool
}

// Conflict says what happens when a file lands on a different, earlier one.
type Conflict string

// The values of onConflict. The empty value means ConflictError.
const (
	ConflictError     Conflict = "error"
	ConflictOverwrite Conflict = "overwrite"
	ConflictKeep      Conflict = "keep"
	ConflictMerge     Conflict = "merge"
)

// Split gives one-file apps a directory each. From and To are set together or not at all.
type Split struct {
	Pos
	Enabled bool
	From    string `key:"from" text:"pattern"`
	To      string `key:"to"`
}

// Path is a directory, or a pattern of directories, that Flux Kustomizations point at.
type Path struct {
	Pos
	Path string `key:"path" text:"pattern"`
	// Name and Spec are those of the Flux Kustomization. Path's captures fill them.
	Name string            `key:"name" text:"name"`
	Spec KustomizationSpec `key:"spec"`
	// Namespace has no key. It is that of the Kustomization where a cluster include has found it, and otherwise "" for the source's.
	Namespace string
}
