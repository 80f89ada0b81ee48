package check

import (
	"encoding/base64"
	"strings"
	"testing"

	"filippo.io/age"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/sops"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

func TestAsApplied(t *testing.T) {
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	identity, err := age.GenerateX25519Identity()
	check(err)
	keys, err := sops.LoadKeys(func(name string) string { return map[string]string{"SOPS_AGE_KEY": identity.String()}[name] })
	check(err)
	encrypt := func(text string) string {
		data, err := sops.Encrypt([]byte(text), []string{identity.Recipient().String()})
		check(err)
		return string(data)
	}
	secret := func(name, rest string) string {
		return "apiVersion: v1\nkind: Secret\nmetadata: {name: " + name + "}\n" + rest
	}
	var files []tree.File
	for name, text := range map[string]string{
		"root/ks.yaml": "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: app, namespace: flux-system}\n" +
			"spec: {path: app, sourceRef: {kind: OCIRepository, name: a}, decryption: {provider: sops}, postBuild: {substitute: {HOST: db}}}",
		"app/kustomization.yaml": "resources: [own.yaml, patched.yaml, off.yaml, plain.yaml]\npatches: [{path: patch.yaml}]\n" +
			"secretGenerator: [{name: generated, files: [values.yaml], options: {disableNameSuffixHash: true}}]",
		"app/own.yaml":     encrypt(secret("own", "stringData: {p: 'hunter2@${HOST}'}")),
		"app/patched.yaml": secret("patched", ""),
		"app/patch.yaml":   encrypt(secret("patched", "stringData: {p: hunter3}")),
		"app/off.yaml":     encrypt(secret("'off', annotations: {kustomize.toolkit.fluxcd.io/decrypt: Disabled}", "stringData: {p: hunter4}")),
		"app/plain.yaml":   secret("plain", "stringData: {p: '${HOST}'}"),
		"app/values.yaml":  encrypt("data: hunter5"),
	} {
		files = append(files, tree.File{Path: name, Data: []byte(text)})
	}
	content := &compose.Result{Parser: yamldoc.NewParser(limit.Limits{}), Paths: []config.ResolvedPath{{Dir: "root"}}}
	content.Files, err = tree.New(files)
	check(err)
	spec := config.Artifact{Name: "a"}
	spec.Flux.Name, spec.Flux.Namespace = "a", "flux-system"
	set, err := cluster.Evaluate(t.Context(), cluster.NewArtifact(spec, content), cluster.Options{})
	check(err)

	want := map[string]string{
		"own": "hunter2@db", "patched": "hunter3", "off": "ENC[", "plain": "db",
		"generated": base64.StdEncoding.EncodeToString([]byte("data: hunter5\n")),
	}
	objects := set.Owners[len(set.Owners)-1].Objects
	if len(objects) != len(want) {
		t.Fatalf("built %v", objects)
	}
	for _, o := range objects {
		for _, with := range []*sops.Keys{keys, nil} {
			node, wasEncrypted := asApplied(o, with)
			prefix := want[o.Name]
			if with == nil && o.Name != "plain" {
				prefix = "ENC["
			}
			got := yamldoc.Scalar(node, "stringData", "p") + yamldoc.Scalar(node, "data", "values.yaml")
			if !strings.HasPrefix(got, prefix) || wasEncrypted == (o.Name == "plain") || yamldoc.Field(node, "sops") != nil ||
				yamldoc.Scalar(node, "metadata", "labels", "kustomize.toolkit.fluxcd.io/name") != "app" {
				t.Errorf("%s, key %t: got %q and %t, want %q", o, with != nil, got, wasEncrypted, prefix)
			}
		}
		if text := yamldoc.Scalar(o.Node, "stringData", "p"); strings.Contains(text, "hunter") {
			t.Errorf("%s now holds plain text", o)
		}
	}
}
