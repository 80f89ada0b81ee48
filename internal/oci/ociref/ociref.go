// Package ociref parses the addresses of OCI artifacts.
//
// Unlike Docker's rules, the first segment is always the host: a reference
// never falls back to a default registry.
package ociref

import (
	"crypto/sha256"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Scheme starts every reference that users type or read.
const Scheme = "oci://"

var (
	hostRE    = regexp.MustCompile(`^([a-zA-Z0-9]([a-zA-Z0-9._-]*[a-zA-Z0-9])?|\[[0-9a-fA-F:.]+\])(:[0-9]{1,5})?$`)
	segmentRE = regexp.MustCompile(`^[a-z0-9]+((\.|_|__|-+)[a-z0-9]+)*$`)
	tagRE     = regexp.MustCompile(`^\w[\w.-]*$`)
	digestRE  = regexp.MustCompile(`^sha256:[0-9a-f]{64}$`)

	contentTagRE = regexp.MustCompile(`^content-[0-9a-f]{16}$`)
)

// Repository is a repository on a registry.
type Repository struct {
	// Host is lower case and may have a port.
	Host string
	Path string
}

// String gives HOST/PATH.
func (r Repository) String() string { return r.Host + "/" + r.Path }

// URL gives oci://HOST/PATH.
func (r Repository) URL() string { return Scheme + r.String() }

// WithTag addresses a tag of r.
func (r Repository) WithTag(tag string) Ref { return Ref{Repository: r, Tag: tag} }

// WithDigest addresses a manifest of r.
func (r Repository) WithDigest(digest string) Ref { return Ref{Repository: r, Digest: digest} }

// Ref is a repository with a tag, a digest, both or neither.
type Ref struct {
	Repository
	Tag    string
	Digest string
}

// String gives HOST/PATH[:TAG][@DIGEST].
func (r Ref) String() string {
	s := r.Repository.String()
	if r.Tag != "" {
		s += ":" + r.Tag
	}
	if r.Digest != "" {
		s += "@" + r.Digest
	}
	return s
}

// URL gives String with the scheme.
func (r Ref) URL() string { return Scheme + r.String() }

// Identifier is what to ask the registry for: the digest, else the tag, else "latest".
func (r Ref) Identifier() string {
	switch {
	case r.Digest != "":
		return r.Digest
	case r.Tag != "":
		return r.Tag
	}
	return "latest"
}

// Parse reads oci://HOST/PATH[:TAG][@DIGEST]. Its errors never repeat user info or a query.
func Parse(s string) (Ref, error) {
	rest, hasScheme := strings.CutPrefix(s, Scheme)
	if holdsCredentials(s) {
		return Ref{}, errors.New("an OCI address cannot hold credentials; log in to the registry instead")
	}
	if strings.ContainsAny(rest, "?#") {
		return Ref{}, errors.New("an OCI address cannot hold a query or a fragment")
	}
	if !hasScheme {
		return Ref{}, fmt.Errorf("%q must start with %s", s, Scheme)
	}
	host, rest, _ := strings.Cut(rest, "/")
	if err := CheckHost(host); err != nil {
		return Ref{}, fmt.Errorf("%q: %w", s, err)
	}
	rest, digest, hasDigest := strings.Cut(rest, "@")
	repo, tag, hasTag := strings.Cut(rest, ":")
	ref := Ref{Repository{strings.ToLower(host), strings.TrimSuffix(repo, "/")}, tag, digest}

	err := checkPath(ref.Path)
	if err == nil && hasTag {
		err = CheckTag(tag)
	}
	if err == nil && hasDigest {
		err = CheckDigest(digest)
	}
	if err != nil {
		return Ref{}, fmt.Errorf("%q: %w", s, err)
	}
	return ref, nil
}

// holdsCredentials tells the @ that ends user info from the one that starts a
// digest, whatever the scheme, and even when a password holds a slash.
func holdsCredentials(s string) bool {
	if _, rest, found := strings.Cut(s, "://"); found {
		s = rest
	}
	before, after, found := strings.Cut(s, "@")
	if !found {
		return false
	}
	if strings.ContainsAny(after, "/@") {
		return true
	}
	host, _, hasPath := strings.Cut(before, "/")
	return !hostRE.MatchString(host) || !hasPath && !strings.HasPrefix(after, "sha256:")
}

// CheckHost returns an error unless host is a name or address with an optional port.
func CheckHost(host string) error {
	if !hostRE.MatchString(host) {
		return fmt.Errorf("%q is not a registry host such as registry.example.com:5000", host)
	}
	return nil
}

func checkPath(repo string) error {
	if repo == "" {
		return errors.New("a repository must follow the host")
	}
	if lower := strings.ToLower(repo); lower != repo {
		return fmt.Errorf("a repository name must be lower case, as in %q", lower)
	}
	for segment := range strings.SplitSeq(repo, "/") {
		if !segmentRE.MatchString(segment) {
			return fmt.Errorf("%q cannot be part of a repository name, which has letters and digits joined by '.', '_' or '-'", segment)
		}
	}
	return nil
}

// CheckTag returns an error unless registries accept tag.
func CheckTag(tag string) error {
	switch {
	case len(tag) <= 128 && tagRE.MatchString(tag):
		return nil
	case strings.Contains(tag, "+"):
		return fmt.Errorf("tag %q holds a '+', which registries refuse; leave out the build metadata (with '_' in its place, "+
			"Flux's semver would not see the tag)", tag)
	}
	return fmt.Errorf("tag %q is not 1 to 128 letters, digits, '_', '.' and '-' that start with neither '.' nor '-'", tag)
}

// CheckDigest returns an error unless digest is a whole SHA-256 digest.
func CheckDigest(digest string) error {
	if !digestRE.MatchString(digest) {
		return fmt.Errorf("digest %q is not sha256: and 64 hex digits", digest)
	}
	return nil
}

// DigestOf returns the SHA-256 digest of data, in the form that CheckDigest accepts.
func DigestOf(data []byte) string { return fmt.Sprintf("sha256:%x", sha256.Sum256(data)) }

// ContentTag returns the tag that keeps the content with this digest, and never moves.
func ContentTag(digest string) string { return "content-" + strings.TrimPrefix(digest, "sha256:")[:16] }

// IsContentTag reports whether tag has the form that ContentTag gives.
func IsContentTag(tag string) bool { return contentTagRE.MatchString(tag) }
