package render

import (
	"cmp"
	"crypto/x509"
	"encoding/base64"
	"encoding/json"
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"
	"golang.org/x/crypto/ssh"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
)

// Secret is what a source needs to log in. Its errors name flags and never hold a value.
type Secret struct {
	Name, Namespace, URL string
	// Password is the passphrase of a PrivateKey that has one.
	Username, Password, BearerToken string
	CA, PrivateKey, KnownHosts      []byte
}

const secretNameRemedy = "use at most 253 lower-case letters, digits, '-' and '.'"

var secretNameRE = regexp.MustCompile(`^[a-z0-9]([a-z0-9-]*[a-z0-9])?(\.[a-z0-9]([a-z0-9-]*[a-z0-9])?)*$`)

func isSecretName(name string) bool { return len(name) <= 253 && secretNameRE.MatchString(name) }

// Git returns the Secret of a GitRepository.
func (s Secret) Git() ([]byte, error) {
	u, err := gitURL(s.URL)
	if err != nil {
		return nil, err
	}
	if u.Scheme == "ssh" {
		err = s.checkSSH()
	} else {
		err = s.checkHTTP()
	}
	if err != nil {
		return nil, err
	}
	return s.yaml("Opaque", mapping(
		field{"username", text(s.Username)},
		field{"password", text(s.Password)},
		field{"bearerToken", text(s.BearerToken)},
		field{"ca.crt", text(string(s.CA))},
		field{"identity", text(string(s.PrivateKey))},
		field{"known_hosts", text(string(s.KnownHosts))},
	))
}

func (s Secret) checkHTTP() error {
	switch basic := s.Username != "" || s.Password != ""; {
	case s.PrivateKey != nil || s.KnownHosts != nil:
		return invalidf("SSH files do not apply to an HTTP URL").Fix("leave them out, or give an ssh:// URL")
	case basic && s.BearerToken != "":
		return invalidf("Flux sends a user name and password or a bearer token, and not both").Fix("keep one")
	case basic && (s.Username == "" || s.Password == ""):
		return invalidf("--username and --password-env go together").
			Fix("give both; with a token as the password, most hosts take the user name git")
	case !basic && s.BearerToken == "" && s.CA == nil:
		return invalidf("the Secret would be empty").Fix("add --username and --password-env, --bearer-token-env or --ca-file")
	case s.CA != nil && !x509.NewCertPool().AppendCertsFromPEM(s.CA):
		return invalidf("--ca-file holds no certificate").Fix("give a file in PEM form")
	}
	return nil
}

func (s Secret) checkSSH() error {
	switch {
	case s.Username != "" || s.BearerToken != "" || s.CA != nil:
		return invalidf("--username, --bearer-token-env and --ca-file do not apply to an SSH URL").
			Fix("leave them out; the user name goes in the URL")
	case s.PrivateKey == nil || s.KnownHosts == nil:
		return invalidf("an SSH URL needs --private-key-file and --known-hosts-file").
			Fix("give both; `ssh-keyscan HOST` prints the host's keys, to compare with those that it publishes")
	}
	if _, _, _, _, _, err := ssh.ParseKnownHosts(s.KnownHosts); err != nil {
		return invalidf("--known-hosts-file does not start with a host's key").Fix("give a file in the form of ~/.ssh/known_hosts")
	}
	_, err := ssh.ParseRawPrivateKey(s.PrivateKey)
	_, locked := errors.AsType[*ssh.PassphraseMissingError](err)
	switch {
	case locked:
		if _, err := ssh.ParseRawPrivateKeyWithPassphrase(s.PrivateKey, []byte(s.Password)); err != nil {
			return invalidf("the passphrase of --private-key-file is missing or wrong").Fix("name the variable that holds it with --password-env")
		}
	case err != nil:
		return invalidf("--private-key-file holds no SSH private key").Fix("give the private key, and not the .pub file")
	case s.Password != "":
		return invalidf("--private-key-file has no passphrase").Fix("leave out --password-env")
	}
	return nil
}

// OCI returns the pull Secret of an OCIRepository. URL is a registry's host, or any address on it.
func (s Secret) OCI() ([]byte, error) {
	address := strings.TrimSuffix(strings.TrimPrefix(s.URL, ociref.Scheme), "/")
	host := strings.ToLower(address)
	if ociref.CheckHost(host) != nil {
		ref, err := ociref.Parse(ociref.Scheme + address)
		if err != nil {
			return nil, invalidf("--url is not the address of a registry").Fix("write HOST or oci://HOST/REPOSITORY, with no credentials")
		}
		host = ref.Host
	}
	if s.Username == "" || s.Password == "" {
		return nil, invalidf("a registry's Secret needs --username and --password-env").Fix("give both")
	}
	// Flux looks Docker Hub up under this name.
	host = cmp.Or(map[string]string{"docker.io": "index.docker.io"}[host], host)

	type login struct {
		Username string `json:"username"`
		Password string `json:"password"`
		Auth     string `json:"auth"`
	}
	auth := base64.StdEncoding.EncodeToString([]byte(s.Username + ":" + s.Password))
	config, err := json.Marshal(map[string]map[string]login{"auths": {host: {s.Username, s.Password, auth}}})
	if err != nil {
		return nil, err
	}
	return s.yaml("kubernetes.io/dockerconfigjson", mapping(field{".dockerconfigjson", text(string(config))}))
}

func (s Secret) yaml(secretType string, data *yaml.Node) ([]byte, error) {
	if !isSecretName(s.Name) {
		return nil, invalidf("NAME is not the name of a Secret").Fix(secretNameRemedy)
	}
	if err := checkNamespace(s.Namespace); err != nil {
		return nil, err
	}
	out, err := stream(object("v1", "Secret", s.Namespace, s.Name, field{"type", text(secretType)}, field{"stringData", data}))
	if err != nil {
		return nil, invalidf("a value of the Secret is not text").Fix("save the files and variables as UTF-8")
	}
	return out, nil
}
