package cli

import (
	"cmp"
	"context"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/report"
)

// secretFlags name the variables and files that hold a Secret's values. No flag
// takes a value itself: other users and CI logs can see a command line.
type secretFlags struct {
	secret                                 render.Secret
	passwordEnv, bearerTokenEnv            string
	caFile, privateKeyFile, knownHostsFile string
	recipients                             []string
}

func (a *app) renderSecretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Print the Secret with which Flux reads a source",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return usagef("render secret needs the kind of source").Fix("add git or oci, and a name")
		},
	}
	var f secretFlags
	git := a.secretCommand(&f, render.Secret.Git, &cobra.Command{
		Use:   "git NAME --url URL",
		Short: "Print the Secret of a GitRepository",
		Example: `  fluxpack render secret git flux-system --url https://git.example.com/fleet.git --username git --password-env TOKEN
  fluxpack render secret git flux-system --url ssh://git@git.example.com/fleet.git --private-key-file id --known-hosts-file known_hosts`,
	})
	flags := git.Flags()
	flags.StringVar(&f.bearerTokenEnv, "bearer-token-env", "", "`variable` that holds a bearer token, in place of a user name and password")
	flags.StringVar(&f.caFile, "ca-file", "", "PEM `file` of the authorities that sign the server's certificate")
	flags.StringVar(&f.privateKeyFile, "private-key-file", "", "`file` of the SSH private key; --password-env gives its passphrase")
	flags.StringVar(&f.knownHostsFile, "known-hosts-file", "", "`file` of the SSH server's public keys")

	cmd.AddCommand(git, a.secretCommand(&f, render.Secret.OCI, &cobra.Command{
		Use:     "oci NAME --url URL",
		Short:   "Print the pull Secret of an OCIRepository",
		Example: `  fluxpack render secret oci registry --url registry.example.com --username flux --password-env PULL_TOKEN`,
	}))
	return cmd
}

func (a *app) secretCommand(f *secretFlags, manifest func(render.Secret) ([]byte, error), cmd *cobra.Command) *cobra.Command {
	cmd.Args = cobra.ExactArgs(1)
	cmd.Annotations = map[string]string{extraFormats: formatTerraform}
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		s, err := f.read(args[0])
		if err != nil {
			return err
		}
		content, err := manifest(s)
		if err == nil && len(f.recipients) > 0 {
			content, err = sops.Encrypt(content, f.recipients)
		}
		if err != nil {
			return err
		}
		return a.emit(ctx, rendered{Path: s.Namespace + "/" + s.Name + ".yaml", Content: string(content), Warnings: jobTokenWarnings(s)})
	})
	flags := cmd.Flags()
	flags.StringVar(&f.secret.URL, "url", "", "`address` of the source")
	flags.StringVarP(&f.secret.Namespace, "namespace", "n", config.DefaultNamespace, "`namespace` of the Secret")
	flags.StringVarP(&f.secret.Username, "username", "u", "", "user `name`")
	flags.StringVar(&f.passwordEnv, "password-env", "", "`variable` that holds the password or token")
	flags.StringSliceVar(&f.recipients, "sops-age", nil, "encrypt the Secret with SOPS to this age public `key`; repeatable")
	must(cmd.MarkFlagRequired("url"))
	// An empty list would print the Secret unencrypted, as when a CI variable is unset.
	cmd.PreRunE = func(*cobra.Command, []string) error {
		if flags.Changed("sops-age") && len(f.recipients) == 0 {
			return usagef("--sops-age is empty").Fix("give an age public key")
		}
		return nil
	}
	return cmd
}

var variableRE = regexp.MustCompile(`^[A-Z_][A-Z0-9_]*$`)

// read fetches the values. What is typed by mistake in place of a variable or a file may be the secret itself.
func (f *secretFlags) read(name string) (render.Secret, error) {
	var errs []error
	variable := func(flag, name string) string {
		// A secret stored from a file often keeps the file's last line break.
		value := strings.TrimRight(os.Getenv(name), "\r\n")
		switch {
		case name == "":
		case value == "" && variableRE.MatchString(name):
			errs = append(errs, usagef("%s: the variable %s is unset or empty", flag, name).Fix("export it"))
		case value == "":
			errs = append(errs, usagef("%s names no variable that is set", flag).Fix("give the variable's name, and not its value"))
		case strings.ContainsAny(value, "\r\n"):
			errs = append(errs, usagef("%s: the variable %s holds a line break", flag, name).Fix("remove it"))
		}
		return value
	}
	file := func(flag, name string) []byte {
		if name == "" {
			return nil
		}
		data, err := textfile.Read(os.ReadFile(name))
		if err != nil {
			errs = append(errs, usagef("cannot read %s: %w", flag, cmp.Or(errors.Unwrap(err), err)).Fix("give the path of a file"))
		}
		return data
	}
	s := f.secret
	s.Name = name
	s.Password, s.BearerToken = variable("--password-env", f.passwordEnv), variable("--bearer-token-env", f.bearerTokenEnv)
	s.CA, s.PrivateKey, s.KnownHosts = file("--ca-file", f.caFile), file("--private-key-file", f.privateKeyFile), file("--known-hosts-file", f.knownHostsFile)
	return s, errors.Join(errs...)
}

// jobTokenWarnings knows the job tokens of GitHub Actions, GitLab CI and Azure
// Pipelines by their prefixes, or by the variables that hold them.
func jobTokenWarnings(s render.Secret) []report.Finding {
	variables := []string{"CI_JOB_TOKEN", "CI_REGISTRY_PASSWORD", "CI_DEPENDENCY_PROXY_PASSWORD", "SYSTEM_ACCESSTOKEN"}
	for _, value := range []string{s.Password, s.BearerToken} {
		if strings.HasPrefix(value, "ghs_") || strings.HasPrefix(value, "glcbt-") ||
			value != "" && slices.ContainsFunc(variables, func(name string) bool { return os.Getenv(name) == value }) {
			return []report.Finding{report.Warningf(report.RuleJobToken, report.Place{}, "the Secret holds a CI job's token, which stops working when the job ends").
				Fix("give the cluster a credential of its own, such as a read-only deploy token")}
		}
	}
	return nil
}
