package e2e_test

import (
	"encoding/base64"
	"fmt"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

const (
	registryPassword = "hunter2-right"

	privatePublisher = `version: 1
registries: {%q: {%s}}
artifacts:
  - {name: base, url: %q, include: [{fromPath: deploy}]}
`
	privateConsumer = `version: 1
registries: {%q: {%s}}
sources:
  base: {oci: %q, semver: 1.x}
artifacts:
  - {name: app, include: [{source: base}]}
`
)

// registryAccess is how a user reaches a registry: its settings in the config,
// and the password that Docker has stored, if any.
type registryAccess struct{ settings, password string }

func (a registryAccess) workspace(t *testing.T, config, host, url string) rig.Workspace {
	w := env.NewWorkspace(t, rig.Files{
		"fluxpack.yaml": fmt.Sprintf(config, host, a.settings, url), "deploy/cm.yaml": configMap("base", "none"),
	})
	if a.password != "" {
		auth := base64.StdEncoding.EncodeToString([]byte("ci:" + a.password))
		w.Write(t, rig.Files{"docker/config.json": fmt.Sprintf(`{"auths": {%q: {"auth": %q}}}`, host, auth)})
	}
	return w.WithEnv("DOCKER_CONFIG=" + w.Path("docker"))
}

func TestPrivateRegistry(t *testing.T) {
	t.Parallel()
	server, client, stranger := env.NewCertificate(t), env.NewCertificate(t), env.NewCertificate(t)
	ca := fmt.Sprintf("caFile: %q", server.CertFile)
	as := func(c rig.Certificate) registryAccess {
		return registryAccess{settings: fmt.Sprintf("%s, certFile: %q, keyFile: %q", ca, c.CertFile, c.KeyFile)}
	}
	for name, c := range map[string]struct {
		demands rig.Access
		allowed registryAccess
		// denied maps each way to fail to what the error must say.
		denied map[registryAccess]string
	}{
		"password": {
			rig.Access{User: "ci", Password: registryPassword}, registryAccess{ca, registryPassword},
			map[registryAccess]string{{ca, ""}: "docker login", {ca, "hunter2-wrong"}: "401", {"", registryPassword}: "caFile"},
		},
		"client certificate": {
			rig.Access{ClientCAFile: client.CertFile}, as(client),
			map[registryAccess]string{{ca, ""}: "certFile", as(stranger): "certFile"},
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			registry := env.NewPrivateRegistry(t, server, c.demands)
			url := registry.NewRepository(t)
			publisher, digests := c.allowed.workspace(t, privatePublisher, registry.Host, url), map[string]string{}
			for _, tag := range []string{"1.9.0", "1.10.0", "1.11.0-rc.1", "2.0.0"} {
				publisher.Write(t, rig.Files{"deploy/cm.yaml": configMap("base", tag)})
				digests[tag] = publisher.Push(t, "--tag", tag).Only(t).Digest
			}
			want := rig.Files{"cm.yaml": configMap("base", "1.10.0")}
			publisher.Fluxpack(t, "pull", url+":1.10.0", "pulled")
			equal(t, "pulled files", rig.ReadFiles(t, publisher.Path("pulled")), want)

			consumer := c.allowed.workspace(t, privateConsumer, registry.Host, url)
			built := consumer.Build(t, "--dir", "out").Only(t)
			equal(t, "sources", built.Sources, []rig.Source{{Name: "base", Revision: "1.10.0@" + digests["1.10.0"]}})
			equal(t, "built files", rig.ReadFiles(t, consumer.Path("out/app")), want)

			for access, says := range c.denied {
				w := access.workspace(t, privatePublisher, registry.Host, url)
				for _, result := range []rig.Result{
					w.TryFluxpack(t, "push"),
					w.TryFluxpack(t, "pull", url+":1.10.0", "pulled"),
					access.workspace(t, privateConsumer, registry.Host, url).TryFluxpack(t, "build"),
				} {
					if result.ExitCode != 3 || !strings.Contains(result.Stderr, says) || strings.Contains(result.Stdout+result.Stderr, "hunter2") {
						t.Errorf("want exit 3, %q and no password; got %s", says, result)
					}
				}
			}

			registry.Stop()
			equal(t, "digest when offline", consumer.Build(t, "--offline").Only(t).Digest, built.Digest)
		})
	}
}
