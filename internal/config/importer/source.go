package importer

import (
	"cmp"
	"path"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// source is an entry of the config's sources.
type source struct {
	name   string
	origin *object
	keys   *yaml.Node
	notes  notes
}

type registry struct {
	plainHTTP bool
	provider  string
}

// source adds o to the config, and returns the files that o itself fetches.
func (im *importer) source(o *object) (*source, []layer) {
	taken := map[string]bool{}
	for _, s := range im.sources {
		taken[s.name] = true
	}
	s := &source{name: freeName(o.id, taken), origin: o, keys: mapping()}
	im.sources = append(im.sources, s)
	layers := []layer{{source: s.name}}
	switch o.Kind {
	case flux.KindGitRepository:
		layers = s.git()
	case flux.KindOCIRepository:
		im.oci(s)
	case flux.KindBucket:
		layers = s.bucket()
	default:
		// A directory that is not there stops the build, where a missing include would not.
		dir := "imported/" + s.name
		set(s.keys, "path", dir)
		s.notes.add(o.spec.at, "put its files in "+dir+", or make this an oci or http source",
			"%s is not carried over: fluxpack has no such kind of source", o.id)
		return s, layers
	}
	// These fields need no warning of their own: the config's heading says that sources are not polled.
	o.spec.get("interval")
	o.spec.get("timeout")
	return s, layers
}

// expanded sets a key in which the config reads variables.
func (s *source) expanded(key, text string) {
	set(s.keys, key, strings.ReplaceAll(text, "${", "$${"))
	if strings.Contains(text, "${") {
		s.notes.add(s.origin.spec.at, "write ${NAME} in place of $${NAME} to read it from the environment",
			"the %s of %s holds a variable, which is kept as text", key, s.origin.id)
	}
}

var notInVariableRE = regexp.MustCompile(`[^A-Z0-9]|^\d`)

// address returns a URL without what may be a credential. SSH keeps its user's name.
func (s *source) address(v value) string {
	written := v.required()
	parts := transport.SplitAddress(written)
	user, _, hasPassword := strings.Cut(strings.TrimSuffix(parts.UserInfo, "@"), ":")
	isSSH := parts.Scheme == "ssh://" || parts.Scheme == "" && !hasPassword
	address := parts.Scheme + parts.Location
	if isSSH && user != "" {
		address = parts.Scheme + user + "@" + parts.Location
	}
	if address != written {
		s.notes.add(v.at, "name variables that hold the credentials under auth", "the credentials or query in %s are left out", v.path)
	}
	return address
}

// auth names a variable for each pair of a key and a suffix, if the object has a Secret.
func (s *source) auth(advice string, pairs ...[2]string) {
	ref := s.origin.spec.get("secretRef")
	if !ref.exists() {
		return
	}
	auth, variables := mapping(), []string{}
	for _, pair := range pairs {
		variable := notInVariableRE.ReplaceAllString(strings.ToUpper(s.name), "_") + "_" + pair[1]
		set(auth, pair[0], variable)
		variables = append(variables, variable)
	}
	if len(pairs) > 0 {
		put(s.keys, "auth", auth)
		advice = "set " + strings.Join(variables, " and ") + " " + advice
	}
	s.notes.add(ref.at, advice, "the Secret %s of %s is not carried over", ref.get("name").text(), s.origin.id)
}

// selector carries over the first field of spec.ref that is set, as Flux would
// obey it, and returns its key in the config.
func (s *source) selector(fields ...string) (chosen string) {
	ref := s.origin.spec.get("ref")
	for _, field := range fields {
		switch v := ref.get(field); {
		case v.text() == "":
		case chosen != "":
			s.notes.add(v.at, "check that this is the revision you mean", "%s is left out, because Flux puts %s first", v.path, chosen)
		case field == "tag" && s.origin.Kind == flux.KindOCIRepository && strings.Contains(v.text(), "@"):
			chosen = "digest"
			tag, digest, _ := strings.Cut(v.text(), "@")
			s.expanded(chosen, digest)
			s.notes.add(v.at, "to follow the tag, write `tag: "+tag+"` in place of the digest",
				"%s holds a digest, so the source is pinned to that, and the tag before it is left out", v.path)
		case field == "name":
			chosen = "ref"
			s.expanded(chosen, v.text())
		default:
			chosen = field
			s.expanded(chosen, v.text())
		}
	}
	return chosen
}

func (s *source) git() []layer {
	spec := s.origin.spec
	address := s.address(spec.get("url"))
	s.expanded("git", address)
	if s.selector("commit", "name", "tag", "semver", "branch") == "" {
		set(s.keys, "branch", "master")
	}
	spec.get("ref").reportRest(&s.notes)
	enable(s.keys, "submodules", spec.get("recurseSubmodules").flag())
	if strings.HasPrefix(address, "http") {
		s.auth("to its password or token, and add auth.username if the server needs one", [2]string{"passwordEnv", "PASSWORD"})
	} else {
		s.auth("to its private key, and add the server to your known hosts", [2]string{"sshKeyEnv", "SSH_KEY"})
	}
	if spec.peek("provider").text() == "generic" {
		spec.get("provider")
	}
	var layers []layer
	for _, dir := range spec.get("sparseCheckout").items() {
		layers = append(layers, startingWith(s.name, strings.TrimPrefix(dir.text(), "./")))
	}
	if layers == nil {
		return []layer{{source: s.name}}
	}
	return layers
}

// startingWith selects paths by a string prefix, so that app takes apps too.
func startingWith(source, prefix string) layer {
	dir, stem := path.Split(prefix)
	l := layer{source: source, from: segments(dir), to: segments(dir)}
	if stem != "" && stem != "." {
		l.glob = []string{pattern.Escape(stem) + "*"}
	}
	return l
}

func (im *importer) oci(s *source) {
	spec := s.origin.spec
	address := s.address(spec.get("url"))
	if _, err := ociref.Parse(address); err != nil {
		im.fail(spec.get("url").at, "correct it, or fill in its variables first", "spec.url of %s: %w", s.origin.id, err)
	}
	s.expanded("oci", address)
	if s.selector("digest", "semver", "tag") == "semver" {
		set(s.keys, "semverFilter", spec.get("ref").get("semverFilter").text())
	}
	spec.get("ref").reportRest(&s.notes)
	selector := spec.get("layerSelector")
	set(s.keys, "layerMediaType", selector.get("mediaType").text())
	if operation := selector.get("operation"); operation.text() == "copy" {
		s.notes.add(operation.at, "check the files that a build gives",
			"%s is not carried over: the layer is unpacked and filtered", operation.path)
	}
	selector.reportRest(&s.notes)

	host, _, _ := strings.Cut(strings.TrimPrefix(address, ociref.Scheme), "/")
	host = strings.ToLower(host)
	s.auth("log in to " + host + " where fluxpack runs")
	r := cmp.Or(im.registries[host], &registry{})
	r.plainHTTP = spec.get("insecure").flag() || r.plainHTTP
	if provider := spec.get("provider").text(); provider != "" && provider != "generic" {
		r.provider = provider
	}
	if *r != (registry{}) {
		im.registries[host] = r
	}
}

func (s *source) bucket() []layer {
	spec := s.origin.spec
	provider, prefix := spec.get("provider").text(), spec.get("prefix")
	scheme := cmp.Or(map[string]string{"gcp": "gs", "azure": "azblob"}[provider], "s3")
	// The config strips the directory that Flux keeps, so the layer puts it back.
	l := startingWith(s.name, prefix.text())
	l.from = nil
	s.expanded("bucket", scheme+"://"+path.Join(spec.get("bucketName").required(), join(l.to)))
	if len(l.to) > 0 {
		s.notes.add(prefix.at, "if there is one, copy its rules to the includes' ignore",
			"a .sourceignore at the bucket's root is outside %s, and is no longer read", prefix.path)
	}

	endpoint, insecure := s.address(spec.get("endpoint")), spec.get("insecure").flag()
	// Only the scheme's own server goes without saying: s3:// at Google's is GCS with HMAC keys.
	if usual := map[string]string{"s3": "s3.amazonaws.com", "gs": "storage.googleapis.com"}; endpoint != usual[scheme] {
		if !strings.Contains(endpoint, "://") {
			protocol := "https://"
			if insecure {
				protocol = "http://"
			}
			endpoint = protocol + endpoint
		}
		s.expanded("endpoint", endpoint)
	}
	if scheme != "s3" {
		s.auth("give the job that runs fluxpack the cloud's usual credentials")
		return []layer{l}
	}
	s.expanded("region", spec.get("region").text())
	s.auth("to its accesskey and secretkey", [2]string{"accessKeyEnv", "ACCESS_KEY"}, [2]string{"secretKeyEnv", "SECRET_KEY"})
	return []layer{l}
}
