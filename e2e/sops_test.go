package e2e_test

import (
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"filippo.io/age"
	"github.com/getsops/sops/v3"
	"github.com/getsops/sops/v3/aes"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/config"
	"github.com/getsops/sops/v3/stores/dotenv"
	sopsyaml "github.com/getsops/sops/v3/stores/yaml"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

const sopsConfig = `version: 1
artifacts:
  - name: apps
    url: %s
    include: [{fromPath: apps, split: true}]
    sops: {recipients: [%s]}
`

// sopsEncrypt does what `sops encrypt` does, with none of fluxpack's code.
func sopsEncrypt(t *testing.T, store sops.Store, key *age.X25519Identity, regex, plain string) string {
	t.Helper()
	branches, loadErr := store.LoadPlainFile([]byte(plain))
	tree := sops.Tree{Branches: branches, Metadata: sops.Metadata{
		KeyGroups:      []sops.KeyGroup{{&sopsage.MasterKey{Recipient: key.Recipient().String()}}},
		EncryptedRegex: regex, LastModified: time.Now().UTC(), Version: "3.13.3",
	}}
	dataKey, cipher := make([]byte, 32), aes.NewCipher()
	rand.Read(dataKey)
	keysErr := errors.Join(tree.Metadata.UpdateMasterKeys(dataKey)...)
	mac, treeErr := tree.Encrypt(dataKey, cipher)
	mac, macErr := cipher.Encrypt(mac, dataKey, tree.Metadata.LastModified.Format(time.RFC3339))
	tree.Metadata.MessageAuthenticationCode = mac
	out, emitErr := store.EmitEncryptedFile(tree)
	if err := errors.Join(loadErr, keysErr, treeErr, macErr, emitErr); err != nil {
		t.Fatal(err)
	}
	return string(out)
}

func TestFluxDecryptsWhatWasSplitAndPushed(t *testing.T) {
	t.Parallel()
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	secret := func(name, field, value string) string {
		return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s}\nstringData: {%s: %s}\n", name, field, value)
	}
	stores := config.NewStoresConfig()
	secrets := sopsEncrypt(t, sopsyaml.NewStore(&stores.YAML), key, "^(data|stringData)$",
		secret("a", "password", "hunter2-a")+"---\n"+secret("b", "password", "hunter2-b"))
	envFile := sopsEncrypt(t, dotenv.NewStore(&stores.Dotenv), key, "", "password=hunter2-c\n")
	const generator = "secretGenerator: [{name: c, envs: [web.env], options: {disableNameSuffixHash: true}}]\n"

	url := env.Registry.NewRepository(t)
	pushed := env.NewWorkspace(t, rig.Files{
		"fluxpack.yaml": fmt.Sprintf(sopsConfig, url, key.Recipient()),
		"apps/db.yaml":  secrets, "apps/web/web.env": envFile, "apps/web/kustomization.yaml": generator,
	}).WithEnv("SOPS_AGE_KEY="+key.String()).TryFluxpack(t, "push", "-o", "json")
	if output := pushed.Stdout + pushed.Stderr; pushed.ExitCode != 0 || strings.Contains(output, "hunter2") ||
		strings.Contains(output, "sops-mac") {
		t.Fatal(pushed)
	}
	equal(t, "files", pullWithFlux(t, url+":latest"),
		rig.Files{"db/db.yaml": secrets, "web/web.env": envFile, "web/kustomization.yaml": generator})

	ns := env.Cluster.NewNamespace(t)
	ns.Apply(t, secret("sops-age", "identity.agekey", key.String()))
	source := ns.OCIRepository(t, "apps", url, "latest")
	for _, app := range []string{"db", "web"} {
		ns.Kustomization(t, app, rig.KustomizationSpec{
			Source: source, Path: app, TargetNamespace: ns.Name, More: "decryption: {provider: sops, secretRef: {name: sops-age}}",
		}).WaitReady(t)
	}
	for _, name := range []string{"a", "b", "c"} {
		want := map[string]string{"password": base64.StdEncoding.EncodeToString([]byte("hunter2-" + name))}
		equal(t, "data of Secret "+name, ns.Object("Secret", name).Get(t).Data, want)
	}
}

func TestAWhollyEncryptedResourceOnlyWarns(t *testing.T) {
	t.Parallel()
	key, err := age.GenerateX25519Identity()
	if err != nil {
		t.Fatal(err)
	}
	ns, url := env.Cluster.NewNamespace(t), env.Registry.NewRepository(t)
	pushed := env.NewWorkspace(t, rig.Files{
		"fluxpack.yaml": fmt.Sprintf(sopsConfig, url, key.Recipient()),
		"apps/db.yaml": sopsEncrypt(t, sopsyaml.NewStore(&config.YAMLStoreConfig{}), key, "",
			"apiVersion: v1\nkind: Secret\nmetadata: {name: db, namespace: "+ns.Name+"}\nstringData: {password: hunter2}\n"),
	}).TryFluxpack(t, "push", "-o", "json")
	if pushed.ExitCode != 0 || !strings.Contains(pushed.Stdout, "apiVersion is encrypted") {
		t.Fatal(pushed)
	}

	ns.Apply(t, "apiVersion: v1\nkind: Secret\nmetadata: {name: sops-age}\nstringData: {identity.agekey: "+key.String()+"}\n")
	spec := rig.KustomizationSpec{
		Source: ns.OCIRepository(t, "apps", url, "latest"), Path: "db", More: "decryption: {provider: sops, secretRef: {name: sops-age}}",
	}
	equal(t, "inventory", ns.Kustomization(t, "untouched", spec).WaitReady(t).Inventory(), []string{"Secret/db"})
	spec.TargetNamespace = ns.Name
	if message := ns.Kustomization(t, "moved", spec).WaitFailed(t); !strings.Contains(message, "decrypt") {
		t.Errorf("Flux failed for another reason: %s", message)
	}
}
