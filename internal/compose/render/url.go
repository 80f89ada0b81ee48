package render

import (
	"errors"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/Masterminds/semver/v3"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// Remote is a sync that flags describe. Its errors name those flags, and never
// repeat a URL, which may hold a credential.
type Remote struct {
	URL, Name, Namespace string
	// Path is the directory to apply, from CleanPath.
	Path    string
	Version string
	Ref     Ref
	// Interval is a duration, or a whole number of minutes.
	Interval, SecretRef        string
	Endpoint, Region, Provider string
	Insecure                   bool
}

var (
	scpRE     = regexp.MustCompile(`^([\w.-]+@[\w.-]+|[\w-]+\.[\w.-]+):/?([^@/][^@]*)$`)
	commitRE  = regexp.MustCompile(`^([0-9a-f]{40}|[0-9a-f]{64})$`)
	badRefRE  = regexp.MustCompile(`[[:cntrl:] ~^:?*\[\\]|\.\.|^/|/$`)
	minutesRE = regexp.MustCompile(`^\d+$`)
)

func invalidf(format string, args ...any) *report.Error {
	return report.Errorf(report.RuleRender, report.Place{}, format, args...)
}

// CleanPath returns a --target-path as a clean path from the source's root.
func CleanPath(dir string) (string, error) {
	clean := path.Clean(strings.TrimLeft(strings.ReplaceAll(dir, `\`, "/"), "/"))
	if tree.Escapes(clean) {
		return "", invalidf("--target-path %q leaves the source", dir).Fix("give a path from the source's root, such as clusters/production")
	}
	return clean, nil
}

// Sync returns one source and one Kustomization.
func (r Remote) Sync() (Sync, []report.Finding, error) {
	source := Source{
		Name: r.Name, Namespace: r.Namespace, Interval: r.Interval, SecretRef: r.SecretRef, Provider: r.Provider, Insecure: r.Insecure,
	}
	if minutesRE.MatchString(r.Interval) {
		source.Interval += "m"
	}
	errs := []error{checkNames(r.Name, r.Namespace)}
	if d, err := time.ParseDuration(source.Interval); r.Interval != "" && (err != nil || d <= 0 || !config.IsDuration(source.Interval)) {
		errs = append(errs, invalidf("--interval %q is not a time above zero", r.Interval).Fix("write it as in 30s, 5m or 1h"))
	}
	if r.SecretRef != "" && !isSecretName(r.SecretRef) {
		errs = append(errs, invalidf("--secret-ref is not the name of a Secret").Fix(secretNameRemedy))
	}
	if _, err := semver.NewConstraint(r.Ref.SemVer); r.Ref.SemVer != "" && err != nil {
		errs = append(errs, invalidf("--semver %q is not a range of versions", r.Ref.SemVer).Fix("write it as in 1.x or '>=1.2.0'"))
	}

	dir := r.Path
	switch scheme, _, _ := strings.Cut(r.URL, "://"); scheme {
	case "oci":
		errs = append(errs, r.oci(&source))
		host, _, _ := strings.Cut(strings.TrimPrefix(source.URL, "oci://"), "/")
		source.Insecure = source.Insecure || transport.IsLoopback(host)
	case "s3", "gs", "azblob":
		prefix, err := r.bucket(&source)
		// Flux filters by the prefix, but leaves it in every path.
		dir, errs = path.Join(prefix, dir), append(errs, err)
	default:
		errs = append(errs, r.git(&source))
	}
	if err := errors.Join(errs...); err != nil {
		return Sync{}, nil, err
	}
	var warnings []report.Finding
	if strings.HasPrefix(source.URL, "ssh://") && r.SecretRef == "" {
		warnings = append(warnings, report.Warningf(report.RuleRender, report.Place{}, "Flux cannot clone over SSH without a key").
			Fix("add --secret-ref NAME, and make that Secret with `fluxpack render secret git NAME`"))
	}
	return Sync{Version: r.Version, Source: source, Kustomizations: []Kustomization{{Name: r.Name, Path: dir}}}, warnings, nil
}

func checkNames(name, namespace string) error {
	var errs []error
	if !config.IsObjectName(name) {
		errs = append(errs, invalidf("--name %q cannot name a Flux object", name).Fix(config.ObjectNameRemedy))
	}
	return errors.Join(append(errs, checkNamespace(namespace))...)
}

func checkNamespace(namespace string) error {
	if !config.IsNamespace(namespace) {
		return invalidf("--namespace %q cannot name a namespace", namespace).Fix(config.NamespaceRemedy)
	}
	return nil
}

// given returns those of flags that have a value.
func (r Remote) given(flags ...string) []string {
	set := map[string]bool{
		"--branch": r.Ref.Branch != "", "--tag": r.Ref.Tag != "", "--semver": r.Ref.SemVer != "", "--commit": r.Ref.Commit != "",
		"--digest": r.Ref.Digest != "", "--endpoint": r.Endpoint != "", "--region": r.Region != "", "--insecure": r.Insecure,
	}
	return slices.DeleteFunc(flags, func(flag string) bool { return !set[flag] })
}

// suits refuses the flags that kind has no field for, and a provider that it lacks.
func (r Remote) suits(kind string, providers []string, foreign ...string) error {
	var errs []error
	for _, flag := range r.given(foreign...) {
		errs = append(errs, invalidf("%s does not apply to the %s that this URL makes", flag, kind).Fix("leave it out"))
	}
	if r.Provider != "" && !slices.Contains(providers, r.Provider) {
		errs = append(errs, invalidf("--provider cannot be %q for this URL", r.Provider).Fix("use one of %s", strings.Join(providers, ", ")))
	}
	return errors.Join(errs...)
}

func oneRef(selectors []string) error {
	if len(selectors) > 1 {
		return invalidf("%s each choose a revision", strings.Join(selectors, " and ")).Fix("keep one")
	}
	return nil
}

func (r Remote) git(s *Source) error {
	u, err := gitURL(r.URL)
	if err != nil {
		return err
	}
	s.Kind, s.URL, s.Ref = KindGit, u.String(), r.Ref
	if r.Ref == (Ref{}) {
		s.Ref.Branch = "main"
	}
	errs := []error{r.suits(KindGit, []string{"generic", "aws", "azure", "github"}, "--digest", "--endpoint", "--region", "--insecure")}
	// Flux looks for a commit on the branch, which saves it a full clone.
	if selectors := r.given("--branch", "--tag", "--semver", "--commit"); !slices.Equal(selectors, []string{"--branch", "--commit"}) {
		errs = append(errs, oneRef(selectors))
	}
	if r.Ref.Commit != "" && !commitRE.MatchString(r.Ref.Commit) {
		errs = append(errs, invalidf("--commit %q is not a whole commit hash", r.Ref.Commit).Fix("give what `git rev-parse` prints for it"))
	}
	for _, name := range []string{r.Ref.Branch, r.Ref.Tag} {
		if badRefRE.MatchString(name) {
			errs = append(errs, invalidf("%q cannot name a Git branch or tag", name).Fix("give its exact name; a range goes in --semver"))
		}
	}
	return errors.Join(errs...)
}

// gitURL returns an address that a GitRepository takes, which the scp form is not.
func gitURL(raw string) (*url.URL, error) {
	if m := scpRE.FindStringSubmatch(raw); m != nil {
		raw = "ssh://" + m[1] + "/" + m[2]
	}
	u, err := parseURL("--url", raw)
	if err != nil {
		return nil, err
	}
	if !slices.Contains([]string{"https", "http", "ssh"}, u.Scheme) {
		return nil, invalidf("--url is not an address that Flux can clone").
			Fix("start it with https://, http:// or ssh://; a sync also takes oci://, s3://, gs:// and azblob://")
	}
	return u, nil
}

// parseURL refuses whatever could be a credential. Only SSH has a user name that is none.
func parseURL(flag, raw string) (*url.URL, error) {
	u, err := url.Parse(raw)
	if err != nil || u.Hostname() == "" {
		return nil, invalidf("%s is not a URL with a scheme and a host", flag).
			Fix("write it as in https://HOST/PATH, ssh://git@HOST/PATH or oci://HOST/PATH")
	}
	_, hasPassword := u.User.Password()
	// A slash in a password ends the host early, and leaves the @ in the path.
	if hasPassword || u.User != nil && u.Scheme != "ssh" || strings.Contains(u.Host, ":") && strings.Contains(u.Path, "@") {
		return nil, invalidf("%s holds credentials, which anyone who can read the manifest would see", flag).
			Fix("leave them out, put them in a Secret with `fluxpack render secret`, and name it with --secret-ref")
	}
	if strings.ContainsAny(raw, "?#") {
		return nil, invalidf("%s cannot hold a query or a fragment", flag).Fix("leave it out, and give options as flags")
	}
	return u, nil
}

func (r Remote) oci(s *Source) error {
	ref, err := ociref.Parse(r.URL)
	if err != nil {
		return invalidf("--url: %w", err)
	}
	errs := []error{r.suits(KindOCI, []string{"generic", "aws", "azure", "gcp"}, "--branch", "--commit", "--endpoint", "--region")}
	selectors := r.given("--tag", "--semver", "--digest")
	s.Kind, s.URL, s.Ref = KindOCI, ref.Repository.URL(), r.Ref
	if ref.Tag != "" || ref.Digest != "" {
		selectors = append(selectors, "the end of --url")
		s.Ref = Ref{Tag: ref.Tag, Digest: ref.Digest}
	} else if len(selectors) == 0 {
		s.Ref.Tag = "latest"
	}
	if err := ociref.CheckTag(r.Ref.Tag); r.Ref.Tag != "" && err != nil {
		errs = append(errs, invalidf("--tag: %w", err))
	}
	if err := ociref.CheckDigest(r.Ref.Digest); r.Ref.Digest != "" && err != nil {
		errs = append(errs, invalidf("--digest: %w", err))
	}
	return errors.Join(append(errs, oneRef(selectors))...)
}
