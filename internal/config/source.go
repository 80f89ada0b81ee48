package config

import (
	"net/url"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// sourceKind lists the keys that go with one kind of source.
type sourceKind struct {
	key       string
	selectors []string // at most one of these, or else tag and hash
	hash      string   // the selector that names one version for good
	options   []string
	auth      []string
}

var sourceKinds = []sourceKind{
	{key: "path"},
	{
		key:       "git",
		selectors: []string{"branch", "tag", "semver", "commit", "ref"},
		hash:      "commit",
		options:   []string{"submodules", "caFile", "auth"},
		auth:      []string{"username", "passwordEnv", "sshKeyFile", "sshKeyEnv", "knownHostsFile"},
	},
	{
		key:       "oci",
		selectors: []string{"tag", "semver", "digest"},
		hash:      "digest",
		options:   []string{"semverFilter", "layerMediaType", "verify"},
	},
	{
		key:     "bucket",
		options: []string{"endpoint", "region", "caFile", "auth"},
		auth:    []string{"accessKeyEnv", "secretKeyEnv", "sessionTokenEnv"},
	},
	{
		key:     "http",
		options: []string{"sha256", "caFile", "auth"},
		auth:    []string{"username", "passwordEnv"},
	},
}

var (
	nameRE    = regexp.MustCompile(`^[A-Za-z0-9]([A-Za-z0-9._-]*[A-Za-z0-9])?$`)
	bucketRE  = regexp.MustCompile(`^(s3|gs|azblob)://[^/]`)
	commitRE  = regexp.MustCompile(`^[0-9a-fA-F]{40}$`)
	envNameRE = regexp.MustCompile(`^[A-Za-z_][A-Za-z0-9_]*$`)
	// scpRE is Git's [user@]host:path. A one-letter host is a Windows drive.
	scpRE = regexp.MustCompile(`^[^/\\:]{2,}:`)
)

const nameRemedy = "use letters and digits, joined by '-', '_' or '.'"

// IsPinned reports whether the source names its commit, digest or checksum, and so needs no lock.
func (s Source) IsPinned() bool {
	return s.Commit+s.Digest+s.SHA256 != "" || strings.Contains(s.OCI, "@")
}

// written returns those of keys that p has.
func (p Pos) written(keys ...string) []string {
	return slices.DeleteFunc(slices.Clone(keys), func(key string) bool { return !p.Has(key) })
}

func (d *decoder) source(s *Source) {
	if !isName(s.Name) {
		d.failf(s.At, "%q cannot name a source", s.Name).Fix(nameRemedy)
	}
	kind, ok := d.sourceKind(s)
	if !ok {
		return
	}
	d.sourceKeys(s, kind)
	d.absolute(&s.Path, &s.CAFile, &s.Auth.SSHKeyFile, &s.Auth.KnownHostsFile)
	d.semver(s)
	switch kind.key {
	case "git":
		d.gitSource(s)
	case "oci":
		d.ociSource(s)
		d.verify(s.Verify)
	case "bucket":
		d.bucketSource(s)
	case "http":
		d.httpSource(s)
	}
}

func (d *decoder) sourceKind(s *Source) (sourceKind, bool) {
	var all []string
	for _, kind := range sourceKinds {
		all = append(all, kind.key)
	}
	switch given := s.written(all...); len(given) {
	case 0:
		d.failf(s.At, "source %s has no kind", s.Name).Fix("give it one of %s", strings.Join(all, ", "))
	case 1:
		return sourceKinds[slices.Index(all, given[0])], true
	default:
		d.failf(s.Of(given[1]), "source %s has both %s and %s", s.Name, given[0], given[1]).
			Fix("keep one; an include's fromPath chooses a directory inside a source")
	}
	return sourceKind{}, false
}

func (d *decoder) sourceKeys(s *Source, kind sourceKind) {
	allowed := slices.Concat([]string{kind.key}, kind.selectors, kind.options)
	for _, key := range s.written(keysOf(reflect.TypeFor[Source]())...) {
		if slices.Contains(allowed, key) {
			continue
		}
		err := d.failf(s.Of(key), "%s does not apply to a source of kind %s", key, kind.key)
		err.Fix("remove it")
		if kind.key == "oci" && (key == "caFile" || key == "auth") {
			err.Fix("set TLS under `registries`, and log in to the registry for credentials")
		}
	}
	given := s.written(kind.selectors...)
	if s.Has("tag") {
		given = slices.DeleteFunc(given, func(key string) bool { return key == kind.hash })
	}
	if len(given) > 1 {
		d.failf(s.Of(given[1]), "source %s selects by both %s and %s", s.Name, given[0], given[1]).
			Fix("keep one; only tag and %s go together", kind.hash)
	}
	for _, key := range s.Auth.written(keysOf(reflect.TypeFor[Auth]())...) {
		f, _ := fieldByKey(reflect.TypeFor[Auth](), key)
		switch value := reflect.ValueOf(s.Auth).FieldByIndex(f.Index).String(); {
		case kind.auth != nil && !slices.Contains(kind.auth, key):
			d.failf(s.Auth.Of(key), "%s does not apply to a source of kind %s", key, kind.key).Fix("use %s", strings.Join(kind.auth, ", "))
		case strings.HasSuffix(key, "Env") && !envNameRE.MatchString(value):
			d.failf(s.Auth.Of(key), "%s takes the name of an environment variable, not its value", key).
				Fix("write the bare name, with no $ or braces")
		}
	}
}

func (d *decoder) gitSource(s *Source) {
	if !strings.Contains(s.Git, "://") && !scpRE.MatchString(s.Git) {
		d.absolute(&s.Git)
	}
	if s.Commit != "" && !commitRE.MatchString(s.Commit) {
		d.failf(s.Of("commit"), "commit %q is not 40 hex digits", s.Commit).Fix("give the whole hash: servers do not expand short ones")
	}
	s.Commit = strings.ToLower(s.Commit)
	if s.Has("ref") && !strings.HasPrefix(s.Ref, "refs/") {
		d.failf(s.Of("ref"), "ref takes a full name, such as refs/pull/7/head").Fix("use branch or tag for a short one")
	}
	if s.Auth.Has("sshKeyFile") && s.Auth.Has("sshKeyEnv") {
		d.failf(s.Auth.Of("sshKeyEnv"), "source %s has two SSH keys", s.Name).Fix("keep sshKeyFile or sshKeyEnv")
	}
}

func (d *decoder) ociSource(s *Source) {
	ref, err := ociref.Parse(s.OCI)
	if err != nil {
		d.failf(s.Of("oci"), "%w", err)
	}
	if given := s.written("tag", "semver", "digest"); len(given) > 0 && ref.Tag+ref.Digest != "" {
		d.failf(s.Of(given[0]), "source %s selects both in its URL and by %s", s.Name, given[0]).Fix("keep one")
	}
	if err := ociref.CheckTag(s.Tag); s.Has("tag") && err != nil {
		d.failf(s.Of("tag"), "%w", err)
	}
	if err := ociref.CheckDigest(s.Digest); s.Has("digest") && err != nil {
		d.failf(s.Of("digest"), "%w", err)
	}
}

func (d *decoder) verify(v *Verify) {
	if v == nil {
		return
	}
	if v.Has("key") == v.Has("issuer") || v.Has("issuer") != v.Has("subject") || v.Has("key") && v.Has("trustedRoot") {
		d.failf(v.At, "verify takes either a key, or an issuer and a subject").Fix("write {key: cosign.pub} or {issuer: …, subject: …}")
	}
	d.regexp("issuer", v.Issuer, v.Of("issuer"))
	d.regexp("subject", v.Subject, v.Of("subject"))
	if !strings.HasPrefix(v.Key, "env://") {
		d.absolute(&v.Key, &v.TrustedRoot)
	}
}

func (d *decoder) bucketSource(s *Source) {
	if !bucketRE.MatchString(s.Bucket) {
		d.failf(s.Of("bucket"), "the bucket of source %s is not an s3://, gs:// or azblob:// address", s.Name).
			Fix("write it as s3://BUCKET/PREFIX, and put a server's URL in endpoint")
	}
	if s.Has("endpoint") && !isWebURL(s.Endpoint) {
		d.failf(s.Of("endpoint"), "the endpoint of source %s is not a URL", s.Name).Fix("write it as https://HOST")
	}
	scheme, _, _ := strings.Cut(s.Bucket, "://")
	if s.Has("region") && (scheme == "gs" || scheme == "azblob") {
		d.failf(s.Of("region"), "region does not apply to %s:// buckets", scheme).Fix("remove it")
	}
	switch {
	case scheme == "gs" && s.Has("auth"):
		d.failf(s.Of("auth"), "auth does not apply to gs:// buckets").
			Fix("remove it and set GOOGLE_APPLICATION_CREDENTIALS; for HMAC keys, write s3:// with endpoint https://storage.googleapis.com")
	case scheme == "azblob" && s.Auth.Has("sessionTokenEnv"):
		d.failf(s.Auth.Of("sessionTokenEnv"), "sessionTokenEnv does not apply to azblob:// buckets").
			Fix("remove it; a SAS token goes in AZURE_STORAGE_SAS_TOKEN")
	case s.Auth.Has("accessKeyEnv") != s.Auth.Has("secretKeyEnv") || s.Auth.Has("sessionTokenEnv") && !s.Auth.Has("accessKeyEnv"):
		d.failf(s.Of("auth"), "a bucket's auth needs both accessKeyEnv and secretKeyEnv").
			Fix("give both, or remove auth to use the cloud's usual credentials")
	}
}

func (d *decoder) httpSource(s *Source) {
	if !isWebURL(s.HTTP) {
		d.failf(s.Of("http"), "the address of source %s is not an http:// or https:// URL", s.Name).Fix("write it as https://HOST/FILE")
	}
	s.SHA256 = strings.ToLower(strings.TrimPrefix(s.SHA256, "sha256:"))
	if s.Has("sha256") && ociref.CheckDigest("sha256:"+s.SHA256) != nil {
		d.failf(s.Of("sha256"), "sha256 is not 64 hex digits").Fix("give what sha256sum prints for the file")
	}
}

func isWebURL(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Host != "" && (u.Scheme == "https" || u.Scheme == "http")
}

func (d *decoder) semver(s *Source) {
	if _, err := semver.NewConstraint(s.SemVer); s.Has("semver") && err != nil {
		d.failf(s.Of("semver"), "%q is not a range of versions", s.SemVer).Fix(`write it as in 1.x or ">=1.2.0 <2.0.0"`)
	}
	if d.regexp("semverFilter", s.SemverFilter, s.Of("semverFilter")) && s.Has("semverFilter") && !s.Has("semver") {
		d.failf(s.Of("semverFilter"), "semverFilter has no effect without semver").Fix("add a range, or remove the filter")
	}
}

// regexp reports whether text is a regular expression, and records why if not.
func (d *decoder) regexp(key, text string, at report.Place) bool {
	_, err := regexp.Compile(text)
	if err != nil {
		d.failf(at, "%s: %w", key, err)
	}
	return err == nil
}

// isName counts the length apart, since a counted pattern is slow to compile.
func isName(name string) bool { return len(name) <= 253 && nameRE.MatchString(name) }
