package e2e_test

import (
	"encoding/json"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

const modulePath = "github.com/fluxpack/fluxpack"

func TestReleaseArchives(t *testing.T) {
	goreleaser := filepath.Join(hostRun(t, ".", nil, "./install.sh", "goreleaser"), "bin", "goreleaser")
	origin, commit := commitCheckout(t)
	clone := t.TempDir()
	hostRun(t, clone, nil, "git", "clone", "--quiet", origin, ".")
	hostRun(t, clone, nil, "git", "tag", "v1.2.3")
	local := []string{"GIT_ALLOW_PROTOCOL=file"}
	hostRun(t, clone, local, goreleaser, "check")

	// Each further platform would cost minutes.
	config, err := os.ReadFile(filepath.Join(clone, ".goreleaser.yaml"))
	if err != nil {
		t.Fatal(err)
	}
	config = regexp.MustCompile(`goos: \[.*\]`).ReplaceAll(config, []byte("goos: ["+runtime.GOOS+"]"))
	config = regexp.MustCompile(`goarch: \[.*\]`).ReplaceAll(config, []byte("goarch: ["+runtime.GOARCH+"]"))
	narrowed := env.NewWorkspace(t, rig.Files{"goreleaser.yaml": string(config)}).Path("goreleaser.yaml")
	hostRun(t, clone, local, goreleaser, "release", "--snapshot", "--config", narrowed)

	version := "1.2.3-SNAPSHOT-" + hostRun(t, clone, nil, "git", "rev-parse", "--short", commit)
	for binary, command := range map[string]string{"fluxpack": "fluxpack", "flux-pack": "flux pack"} {
		t.Run(binary, func(t *testing.T) {
			dist, dir := filepath.Join(clone, "dist"), t.TempDir()
			archive := strings.Join([]string{binary, version, runtime.GOOS, runtime.GOARCH}, "_") + ".tar.gz"
			contains := func(what, text, want string) {
				t.Helper()
				if !strings.Contains(text, want) {
					t.Errorf("%s lacks %q:\n%.2000s", what, want, text)
				}
			}
			contains("the verdict", hostRun(t, dist, []string{"LC_ALL=C"}, "sha256sum", "--check", binary+"_"+version+"_checksums.txt"),
				archive+": OK")
			hostRun(t, dir, nil, "tar", "-xzf", filepath.Join(dist, archive))
			files := rig.ReadFiles(t, dir)
			contains("LICENSE", files["LICENSE"], "Apache License")
			contains("THIRD_PARTY_LICENSES", files["THIRD_PARTY_LICENSES"], "==== github.com/getsops/sops/v3@")
			contains("THIRD_PARTY_LICENSES", files["THIRD_PARTY_LICENSES"], "==== Flux's CustomResourceDefinitions")

			w := pushQuickstartWith(t, filepath.Join(dir, binary))
			contains("the version", w.Fluxpack(t, "version"), " v"+version+" ")
			contains("the help", w.Fluxpack(t, "--help"), command+" [command]")
		})
	}
}

// "go install MODULE@COMMIT" would leave the commit in the user's module cache, or
// fill a new one with every dependency. So its two halves run apart: Go fetches the
// module from Git into a cache of the test's, and installs from what it fetched.
func TestInstallFromGit(t *testing.T) {
	origin, commit := commitCheckout(t)
	download := hostRun(t, t.TempDir(), []string{
		"GOMODCACHE=" + t.TempDir(), "GOFLAGS=-modcacherw", "GOPRIVATE=" + modulePath, "GIT_ALLOW_PROTOCOL=file",
		"GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=url." + origin + ".insteadOf", "GIT_CONFIG_VALUE_0=https://" + modulePath,
	}, "go", "mod", "download", "-json", modulePath+"@"+commit)
	var module struct {
		Dir              string
		Replace, Exclude []struct{}
	}
	if err := json.Unmarshal([]byte(download), &module); err != nil {
		t.Fatal(err)
	}
	if err := json.Unmarshal([]byte(hostRun(t, module.Dir, nil, "go", "mod", "edit", "-json")), &module); err != nil {
		t.Fatal(err)
	}
	equal(t, "directives of go.mod that go install refuses", len(module.Replace)+len(module.Exclude), 0)

	bin := t.TempDir()
	hostRun(t, module.Dir, []string{"GOBIN=" + bin}, "go", "install", "-trimpath", "./cmd/fluxpack")
	pushQuickstartWith(t, filepath.Join(bin, "fluxpack"))
}

// commitCheckout commits the checkout, as it is now, to a new repository.
func commitCheckout(t *testing.T) (url, commit string) {
	t.Helper()
	dir := t.TempDir()
	hostRun(t, dir, nil, "git", "init", "--quiet", "--bare", "--initial-branch=main")
	variables := []string{"GIT_DIR=" + dir, "GIT_WORK_TREE=.", "GIT_CONFIG_GLOBAL=" + os.DevNull}
	hostRun(t, "..", variables, "git", "add", "--all")
	hostRun(t, "..", variables, "git", "-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "--quiet", "--message=Release")
	return "file://" + dir, hostRun(t, "..", variables, "git", "rev-parse", "HEAD")
}

// pushQuickstartWith proves that binary publishes a copy of the example, and returns a workspace that runs it.
func pushQuickstartWith(t *testing.T, binary string) rig.Workspace {
	t.Helper()
	prefix := bare(env.Registry.NewRepository(t))
	example := rig.ReadFiles(t, "../examples/quickstart")
	w := env.NewWorkspace(t, example).WithEnv("REGISTRY=" + prefix).WithBinary(binary)
	report := w.Push(t)
	equal(t, "artifacts", len(report.Artifacts), 2)
	for _, a := range report.Artifacts {
		equal(t, "status of "+a.Name, a.Status, "pushed")
		equal(t, "digest of "+a.Name, strings.TrimSpace(w.Tool(t, "crane", "digest", prefix+"/deploy/"+a.Name+":latest")), a.Digest)
	}
	equal(t, "billing.yaml", pull(t, "oci://"+prefix+"/deploy/legacy:latest")["billing/billing.yaml"], example["legacy/billing.yaml"])
	return w
}

// hostRun runs a build tool with the host's environment, and so with its Go caches.
func hostRun(t *testing.T, dir string, variables []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	var stderr strings.Builder
	cmd.Dir, cmd.Stderr = dir, &stderr
	cmd.Env = append(cmd.Environ(), variables...)
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out))
}
