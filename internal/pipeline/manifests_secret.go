package pipeline

import (
	"cmp"
	"errors"
	"os"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/report"
)

// SecretOptions name the variables and files that hold a Secret's values. No flag
// takes a value itself: other users and CI logs can see a command line.
type SecretOptions struct {
	Secret                                 render.Secret
	PasswordEnv, BearerTokenEnv            string
	CAFile, PrivateKeyFile, KnownHostsFile string
	// Recipients are the age keys to encrypt to. With none, the Secret is plain.
	Recipients []string
}

// SecretManifests renders a Secret with kind, which is render.Secret.Git or render.Secret.OCI.
func SecretManifests(opts SecretOptions, kind func(render.Secret) ([]byte, error), env ci.Env) (Manifests, error) {
	s, err := opts.read(env)
	if err != nil {
		return Manifests{}, err
	}
	content, err := kind(s)
	if err == nil && len(opts.Recipients) > 0 {
		content, err = sops.Encrypt(content, opts.Recipients)
	}
	m := Manifests{Path: s.Namespace + "/" + s.Name + ".yaml", Content: string(content)}
	if env.IsJobToken(s.Password) || env.IsJobToken(s.BearerToken) {
		m.Findings = append(m.Findings, report.Warningf(report.RuleJobToken, report.Place{},
			"the Secret holds a CI job's token, which stops working when the job ends").
			Fix("give the cluster a credential of its own, such as a read-only deploy token"))
	}
	return m, err
}

var variableNameRE = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// read fetches the values. Its errors leave out a name that may be the secret itself, typed there by mistake.
func (o SecretOptions) read(env ci.Env) (render.Secret, error) {
	var errs []error
	variable := func(flag, name string) string {
		// A secret stored from a file often keeps the file's last line break.
		value := strings.TrimRight(env.Get(name), "\r\n")
		switch {
		case name == "":
		case value == "" && variableNameRE.MatchString(name):
			errs = append(errs, invalidUsage("%s: the variable %s is unset or empty", flag, name).Fix("export it"))
		case value == "":
			errs = append(errs, invalidUsage("%s names no variable that is set", flag).Fix("give the variable's name, and not its value"))
		case strings.ContainsAny(value, "\r\n"):
			errs = append(errs, invalidUsage("%s: the variable %s holds a line break", flag, name).Fix("remove it"))
		}
		return value
	}
	file := func(flag, name string) []byte {
		if name == "" {
			return nil
		}
		data, err := textfile.Read(os.ReadFile(name))
		if err != nil {
			errs = append(errs, invalidUsage("cannot read %s: %w", flag, cmp.Or(errors.Unwrap(err), err)).Fix("give the path of a file"))
		}
		return data
	}
	s := o.Secret
	s.Password, s.BearerToken = variable("--password-env", o.PasswordEnv), variable("--bearer-token-env", o.BearerTokenEnv)
	s.CA, s.PrivateKey = file("--ca-file", o.CAFile), file("--private-key-file", o.PrivateKeyFile)
	s.KnownHosts = file("--known-hosts-file", o.KnownHostsFile)
	return s, errors.Join(errs...)
}
