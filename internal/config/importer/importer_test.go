package importer_test

import (
	"fmt"
	"os"
	"path/filepath"
	"reflect"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/config/importer"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/textfile/texttest"
)

const secret = "hunter2"

func importText(objects string) (importer.Result, error) {
	return importer.Import([]importer.File{{Name: "in.yaml", Data: []byte(objects)}}, config.DefaultURLPrefix, limit.Limits{})
}

func whole(kind, spec string) string {
	return object(kind, "s", spec) + generator(kind, "artifacts: [{name: out, copy: [{from: '@s/**', to: '@artifact/'}]}]")
}

func kustomization(name, source, spec string) string {
	return strings.Replace(object("Kustomization", name, "sourceRef: {kind: ExternalArtifact, name: "+source+"}, "+spec),
		"source.", "kustomize.", 1)
}

func TestConfig(t *testing.T) {
	const git = "url: 'https://example.com/r.git', "
	each := object("GitRepository", "s", git) + generator("GitRepository",
		"pathPattern: '@s/apps/{app}', artifacts: [{name: 'x-{app}', copy: [{from: '@s/apps/{app}/**', to: '@artifact/'}]}]")
	// Each line of want is in the config, whatever its indentation and line breaks.
	for name, tc := range map[string]struct{ objects, want string }{
		"default branch": {whole("GitRepository", git), "branch: master\nreplaces: - ExternalArtifact/out\nhas no paths"},
		"tag over semver": {whole("GitRepository",
			git+"ref: {semver: 1.x, tag: 1.10, branch: b}, recurseSubmodules: true"), "tag: \"1.10\" submodules: true\nspec.ref.semver is left out"},
		"name over tag": {whole("GitRepository", git+"ref: {name: refs/pull/1/head, tag: v1}"), "ref: refs/pull/1/head"},
		"commit first":  {whole("GitRepository", git+"ref: {name: refs/x, commit: "+strings.Repeat("a", 40)+"}"), "commit: aaaa"},
		"variable":      {whole("GitRepository", git+"ref: {branch: '${B}'}"), "branch: $${B}\nholds a variable"},
		"credentials": {
			whole("GitRepository", "url: 'https://me:"+secret+"@example.com/r?t="+secret+"', secretRef: {name: k}, verify: {mode: "+
				"HEAD}, \"odd\\nx: \": "+secret) +
				"---\n{apiVersion: v1, kind: Secret, metadata: {name: k}, stringData: {password: " + secret + "}}",
			"git: https://example.com/r branch\npasswordEnv: S_PASSWORD\nin.yaml:5: spec.verify is not carried over\nspec.odd x: is not",
		},
		"slash in a password": {whole("GitRepository", "url: 'https://me:a/"+secret+"@example.com/r'"), "git: https://example.com/r branch"},
		"@ after a port":      {whole("GitRepository", "url: 'https://example.com:8443/a@b'"), "git: https://example.com:8443/a@b branch"},
		"ssh": {
			whole("GitRepository", "url: 'ssh://git@example.com/r', secretRef: {name: k}"), "git: ssh://git@example.com/r\nsshKeyEnv: S_SSH_KEY",
		},
		"oci": {
			whole("OCIRepository", "url: 'oci://r.example.com:5000/a', insecure: true, provider: aws, ref: {tag: t, semver: 1.x, semverFilter: "+
				"rc}, layerSelector: {mediaType: a/b, operation: copy}"),
			"semver: 1.x semverFilter: rc layerMediaType: a/b\nr.example.com:5000: plainHTTP: true provider: aws\noperation is not carried over",
		},
		"digest in a tag": {
			whole("OCIRepository", "url: 'oci://r.example.com/a', ref: {tag: 'v1@sha256:"+strings.Repeat("a", 64)+"'}"),
			"digest: sha256:aaaa\nspec.ref.tag holds a digest\n`tag: v1`",
		},
		"gcs with HMAC keys": {
			whole("Bucket", "bucketName: b, endpoint: storage.googleapis.com"), "bucket: s3://b endpoint: https://storage.googleapis.com",
		},
		"amazon": {whole("Bucket", "provider: aws, bucketName: b, endpoint: s3.amazonaws.com"), "bucket: s3://b artifacts"},
		"gcs": {whole("Bucket",
			"provider: gcp, bucketName: b, endpoint: storage.googleapis.com, prefix: a/b/"), "bucket: gs://b/a/b artifacts\ntoPath: a/b"},
		"azure": {whole("Bucket",
			"provider: azure, bucketName: b, endpoint: 'https://x.example.com'"), "bucket: azblob://b endpoint: https://x.example.com"},
		"chart": {whole("HelmChart", "chart: c"), "path: imported/s\nHelmChart flux-system/s is not carried over"},
		"pattern characters": {
			object("GitRepository", "s", git) + object("GitRepository", "r", git+"include: [{repository: {name: s}, fromPath: 'a*/{b}'}]"),
			`fromPath: a\*/\{b` + "\ntoPath: s\nreplaces: - GitRepository/r",
		},
		"paths": {
			whole("GitRepository", git) + kustomization("live", "out",
				"path: ./a/, interval: &i 1h, timeout: *i, validation: client, patches: [{target: {kind: Secret}, "+
					"patch: 'stringData: {a: "+secret+"}'}]") +
				kustomization("twin", "out", "path: a"),
			"- path: a name: live spec: interval: 1h timeout: 1h prune: false\nspec.validation is not\na patch of a Secret\n" +
				"flux-system/twin is not carried over",
		},
		"matches agree": {
			each + kustomization("x-a", "x-a", "prune: true") + kustomization("x-b", "x-b", "prune: true"), "- path: . name: x-{app} spec",
		},
		"matches differ": {
			each + kustomization("x-a", "x-a", "path: a") + kustomization("x-b", "x-b", "path: b"), "flux-system/x-b is not carried over",
		},
	} {
		t.Run(name, func(t *testing.T) {
			result, err := importText(tc.objects)
			must(t, err)
			file := filepath.Join(t.TempDir(), config.DefaultFile)
			must(t, os.WriteFile(file, []byte(result.Content), 0o600))
			_, err = config.Load(file, func(string) (string, bool) { return "", false }, limit.Limits{})
			must(t, err)
			flat := func(text string) string { return strings.Join(strings.Fields(text), " ") }
			want := strings.Split(tc.want, "\n")
			for _, f := range result.Findings {
				want = append(want, flat(f.Place.String()+": "+f.Message))
			}
			for _, text := range want {
				if !strings.Contains(flat(result.Content), text) {
					t.Errorf("no %q in\n%s", text, result.Content)
				}
			}
			if strings.Contains(result.Content, secret) {
				t.Errorf("a secret is in\n%s", result.Content)
			}
		})
	}
}

func TestErrors(t *testing.T) {
	including := func(name, other string) string {
		return object("GitRepository", name, "url: u, include: [{repository: {name: "+other+"}}]")
	}
	copying := func(op string) string {
		return object("GitRepository", "s", "url: u, sparseCheckout: [a]") +
			generator("GitRepository", "artifacts: [{name: o, copy: [{"+op+"}]}]")
	}
	for want, objects := range map[string]string{
		"nothing to import":                  "# comment\n---\n---\n- a\n" + object("GitRepository", "s", "url: u"),
		"names GitRepository flux-system/b,": including("a", "b"),
		"includes itself":                    including("a", "b") + including("b", "a"),
		"differs from the one at in.yaml:5":  including("a", "b") + including("a", "c"),
		"spec.include must be a list":        object("Bundle", "a", "include: b"),
		"not valid YAML":                     including("a", "b") + "---\npassword: *" + secret,
		"names no source":                    copying("from: '@t/a', to: '@artifact/'"),
		"not a path in the artifact":         copying("from: '@s/a', to: '@artifact/../x'"),
		"outside its source's":               copying("from: '@s/b', to: '@artifact/'"),
		"is unknown":                         copying("from: '@s/a', to: '@artifact/', strategy: Zip"),
		"nothing captures {x}":               copying("from: '@s/a', to: '@artifact/{x}'"),
	} {
		if _, err := importText(objects); err == nil || !strings.Contains(err.Error(), want) || strings.Contains(err.Error(), secret) {
			t.Errorf("got %v, want %q", err, want)
		}
	}
}

func TestObjectsAsTheyWereSaved(t *testing.T) {
	text := whole("GitRepository", "url: 'https://example.com/r.git', ref: {tag: 1.10}")
	want, err := importText(text)
	if err != nil || !strings.Contains(fmt.Sprintf("%s", want), "1.10") {
		t.Fatalf("got %s, %v", want, err)
	}
	for form, saved := range texttest.Saved(text) {
		if got, err := importText(saved); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("%s: got %s, %v", form, got, err)
		}
	}
	if _, err := importText("# caf\xe9\n" + text); err == nil || !strings.Contains(err.Error(), "not UTF-8") {
		t.Errorf("got %v", err)
	}
}

func TestBracesAreBounded(t *testing.T) {
	for _, from := range []string{"a/**", "a/b.yaml"} {
		for exclude, refused := range map[string]bool{
			strings.Repeat("{a,b}", 8):            false,
			strings.Repeat("{a,b}", 9):            true,
			"[{]" + strings.Repeat("{a,b}", 9):    true,
			strings.Repeat("{a}", 2000):           true,
			strings.Repeat(`\{a,b\}[{]`, 9):       false,
			"{" + strings.Repeat("a,", 256) + "}": true,
		} {
			_, err := importText(object("GitRepository", "s", "url: 'https://example.com/r.git'") +
				generator("GitRepository", "artifacts: [{name: o, copy: [{from: '@s/"+from+"', to: '@artifact/', exclude: ['"+exclude+"']}]}]"))
			if (err != nil) != refused || refused && !strings.Contains(err.Error(), "more than 256") {
				t.Errorf("%.50s from %s: got %v", exclude, from, err)
			}
		}
	}
}
