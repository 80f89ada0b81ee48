package cli

import (
	"context"
	"crypto/sha256"
	"encoding/json"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/compose/render"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	// formatTerraform is the flat map of strings that Terraform's external data source reads.
	formatTerraform = "terraform"
	// formatCloudInit is the user data of a machine that starts Flux at its first boot.
	formatCloudInit = "cloud-init"
)

func (a *app) renderCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "render",
		Short: "Print Flux's own manifests",
		Long: `Print the manifests that install Flux and point it at a source. No command
here needs a cluster or makes a commit.`,
		Args: cobra.NoArgs,
		// A script that redirects stdout must not take the help text for manifests.
		RunE: func(*cobra.Command, []string) error {
			return report.Usagef("render needs to know what to print").Fix("add install, sync, bootstrap or secret")
		},
	}
	cmd.AddCommand(a.renderInstallCommand(), a.renderSyncCommand(), a.renderBootstrapCommand(), a.renderSecretCommand())
	return cmd
}

// flatFields returns r in the form of formatTerraform.
func flatFields(r pipeline.Manifests) map[string]string {
	fields := map[string]string{
		"id":      fmt.Sprintf("%x", sha256.Sum256([]byte(r.Path+r.Content))),
		"path":    r.Path,
		"content": r.Content,
	}
	if r.KustomizePath != "" {
		fields["kustomize_path"], fields["kustomize_content"] = r.KustomizePath, r.KustomizeContent
	}
	for name, file := range r.PatchPaths {
		fields["patch_file_paths."+name] = file
	}
	if r.UserData != "" {
		fields["user_data"] = r.UserData
	} else if r.UserDataError != "" {
		fields["user_data_error"] = r.UserDataError
	}
	return fields
}

// emit prints r, and nothing else, on stdout. If there is an error, in err or
// among r's findings, the command fails and none of r is printed.
func (a *app) emit(ctx context.Context, r pipeline.Manifests, err error) error {
	if err != nil {
		return err
	}
	rep := report.New()
	rep.Add("", r.Findings...)
	if rep.Failed() {
		a.finish(ctx, rep, nil)
		return nil
	}
	a.progress.stop()
	a.printFindings(rep.Findings)

	if a.format == formatTerraform {
		line, err := json.Marshal(flatFields(r))
		if err == nil {
			_, err = fmt.Fprintln(a.Out, a.job.Env.LogSafe(string(line), ci.DefuseJSON))
		}
		return stdoutFailure(err)
	}
	if a.format == formatCloudInit {
		return a.printYAML(r.UserData, nil)
	}
	document := map[string]any{"findings": report.Tidy(rep.Findings)}
	for key, value := range flatFields(r) {
		document[key] = value
	}
	return a.printYAML(r.Content, document)
}

func (a *app) renderSecretCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "secret",
		Short: "Print the Secret with which Flux reads a source",
		Args:  cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error {
			return report.Usagef("render secret needs the kind of source").Fix("add git or oci, and a name")
		},
	}
	var f pipeline.SecretOptions
	git := a.secretCommand(&f, render.Secret.Git, &cobra.Command{
		Use:   "git NAME --url URL",
		Short: "Print the Secret of a GitRepository",
		Example: `  fluxpack render secret git flux-system --url https://git.example.com/fleet.git --username git --password-env TOKEN
  fluxpack render secret git flux-system --url ssh://git@git.example.com/fleet.git --private-key-file id --known-hosts-file known_hosts`,
	})
	flags := git.Flags()
	flags.StringVar(&f.BearerTokenEnv, "bearer-token-env", "", "`variable` that holds a bearer token, in place of a user name and password")
	flags.StringVar(&f.CAFile, "ca-file", "", "PEM `file` of the authorities that sign the server's certificate")
	flags.StringVar(&f.PrivateKeyFile, "private-key-file", "", "`file` of the SSH private key; --password-env gives its passphrase")
	flags.StringVar(&f.KnownHostsFile, "known-hosts-file", "", "`file` of the SSH server's public keys")

	cmd.AddCommand(git, a.secretCommand(&f, render.Secret.OCI, &cobra.Command{
		Use:     "oci NAME --url URL",
		Short:   "Print the pull Secret of an OCIRepository",
		Example: `  fluxpack render secret oci registry --url registry.example.com --username flux --password-env PULL_TOKEN`,
	}))
	return cmd
}

func (a *app) secretCommand(f *pipeline.SecretOptions, manifest func(render.Secret) ([]byte, error), cmd *cobra.Command) *cobra.Command {
	cmd.Args = cobra.ExactArgs(1)
	cmd.Annotations = map[string]string{extraFormats: formatTerraform}
	cmd.RunE = a.action(func(ctx context.Context, args []string) error {
		// An empty list would print the Secret unencrypted, as when a CI variable is unset.
		if cmd.Flags().Changed("sops-age") && len(f.Recipients) == 0 {
			return report.Usagef("--sops-age is empty").Fix("give an age public key")
		}
		f.Secret.Name = args[0]
		r, err := untilStopped(a, func() (pipeline.Manifests, error) { return pipeline.SecretManifests(*f, manifest, a.job.Env) })
		return a.emit(ctx, r, err)
	})
	flags := cmd.Flags()
	flags.StringVar(&f.Secret.URL, "url", "", "`address` of the source")
	flags.StringVarP(&f.Secret.Namespace, "namespace", "n", config.DefaultNamespace, "`namespace` of the Secret")
	flags.StringVarP(&f.Secret.Username, "username", "u", "", "user `name`")
	flags.StringVar(&f.PasswordEnv, "password-env", "", "`variable` that holds the password or token")
	flags.StringSliceVar(&f.Recipients, "sops-age", nil, "encrypt the Secret with SOPS to this age public `key`; repeatable")
	must(cmd.MarkFlagRequired("url"))
	return cmd
}
