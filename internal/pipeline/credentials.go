package pipeline

import (
	"cmp"
	"path/filepath"

	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/source/git"
)

// credentialFiles maps each file from which the run may read a credential to what it is, within a sentence.
// It does not ask which of them this run needs, so that all commands pack the same files. Most do not exist.
func (req Request) credentialFiles() map[string]string {
	files := map[string]string{}
	add := func(what string, names ...string) {
		for _, name := range names {
			if name != "" {
				files[name] = what
			}
		}
	}
	add("the key that this run signs with", req.SignKey)
	for _, r := range req.Config.Registries {
		add("the key of a TLS client certificate", r.KeyFile)
	}
	for _, s := range req.Config.Sources {
		add("a private SSH key", s.Auth.SSHKeyFile)
	}
	env := req.Remotes.Getenv
	if env == nil {
		return files
	}
	add("a private SSH key", git.DefaultKeyFiles(env)...)
	add("a file of private age keys", sops.KeyFiles(env)...)

	// The libraries of the registries and the clouds choose these files, and do not say which.
	home := cmp.Or(env("HOME"), env("USERPROFILE"))
	add("a file of registry logins", env("REGISTRY_AUTH_FILE"), below(env("DOCKER_CONFIG"), "config.json"), below(home, ".docker/config.json"),
		below(env("XDG_RUNTIME_DIR"), "containers/auth.json"),
		below(cmp.Or(env("XDG_CONFIG_HOME"), below(home, ".config")), "containers/auth.json"))
	add("a login for AWS", env("AWS_SHARED_CREDENTIALS_FILE"), env("AWS_CONFIG_FILE"), env("AWS_WEB_IDENTITY_TOKEN_FILE"),
		env("AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE"), below(home, ".aws/credentials"), below(home, ".aws/config"))
	const gcloudLogin = "gcloud/application_default_credentials.json"
	add("a login for Google Cloud", env("GOOGLE_APPLICATION_CREDENTIALS"), below(home, ".config/"+gcloudLogin),
		below(env("APPDATA"), gcloudLogin),
		below(env("CLOUDSDK_CONFIG"), filepath.Base(gcloudLogin)))
	azure := cmp.Or(env("AZURE_CONFIG_DIR"), below(home, ".azure"))
	add("a login for Azure", env("AZURE_FEDERATED_TOKEN_FILE"), env("AZURE_CLIENT_CERTIFICATE_PATH"),
		below(azure, "msal_token_cache.json"), below(azure, "service_principal_entries.json"))
	return files
}

// below returns "" if dir is.
func below(dir, name string) string {
	if dir == "" {
		return ""
	}
	return filepath.Join(dir, filepath.FromSlash(name))
}
