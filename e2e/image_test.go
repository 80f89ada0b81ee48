package e2e_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// The base images stand in for busybox and golang, so that nothing is pulled.
// The second gets its toolchain and its caches from the host, as mounts.
const baseImages = `FROM scratch AS runtime
COPY busybox /bin/
RUN ["/bin/busybox", "--install", "-s", "/bin"]
RUN mkdir -p -m 1777 /tmp && chmod 1777 /tmp
ENV PATH=/usr/local/bin:/bin

FROM runtime AS golang
COPY ca.pem /etc/ssl/certs/ca-certificates.crt
ENV PATH=/host/GOROOT/bin:/bin GOMODCACHE=/host/GOMODCACHE GOCACHE=/host/GOCACHE GOPROXY=off GOTOOLCHAIN=local
`

// imageStore is a buildah with storage of its own, which needs no container runtime.
type imageStore struct{ dir, tools string }

func (s imageStore) try(t *testing.T, args ...string) (string, error) {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), filepath.Join(s.tools, "buildah"), append([]string{
		"--root", filepath.Join(s.dir, "root"), "--runroot", filepath.Join(s.dir, "run"), "--storage-driver", "vfs",
	}, args...)...)
	var stderr bytes.Buffer
	cmd.Stderr = &stderr
	cmd.Env = []string{"PATH=" + os.Getenv("PATH"), "HOME=" + s.dir, "TMPDIR=" + s.dir, "BUILDAH_ISOLATION=chroot"}
	out, err := cmd.Output()
	if err != nil {
		return "", fmt.Errorf("%s: %w\n%s%s", cmd, err, out, &stderr)
	}
	return strings.TrimSpace(string(out)), nil
}

func (s imageStore) run(t *testing.T, args ...string) string {
	t.Helper()
	out, err := s.try(t, args...)
	if err != nil {
		t.Fatal(err)
	}
	return out
}

// newImageStore returns a store that holds localhost/runtime, and
// localhost/golang, whose only CA root is the one in caFile.
func newImageStore(t *testing.T, caFile string) imageStore {
	t.Helper()
	if os.Geteuid() != 0 {
		t.Skip("NOT TESTED: the Dockerfile: buildah needs root to run the image as its own user")
	}
	install := exec.CommandContext(t.Context(), "./install.sh", "buildah")
	install.Stderr = os.Stderr
	tools, err := install.Output()
	if err != nil {
		t.Skipf("NOT TESTED: the Dockerfile: buildah cannot be installed: %v", err)
	}
	s := imageStore{dir: t.TempDir(), tools: filepath.Join(strings.TrimSpace(string(tools)), "bin")}
	w := env.NewWorkspace(t, rig.Files{"Dockerfile": baseImages})
	w.WithEnv("BUSYBOX="+filepath.Join(s.tools, "busybox"), "CA="+caFile).
		Shell(t, env.Cluster, `cp "$BUSYBOX" . && install -m 644 "$CA" ca.pem`)
	if _, err := s.try(t, "build", "--pull-never", "--target", "runtime", "--tag", "localhost/runtime", w.Dir); err != nil {
		t.Skipf("NOT TESTED: the Dockerfile: buildah cannot run here: %v", err)
	}
	s.run(t, "build", "--pull-never", "--tag", "localhost/golang", w.Dir)
	return s
}

// TestImage is not parallel: the compiler would starve the other tests' servers.
func TestImage(t *testing.T) {
	cert := env.NewCertificate(t)
	s := newImageStore(t, cert.CertFile)
	build := []string{
		"build", "--pull-never", "--tag", "localhost/fluxpack", "--build-arg", "VERSION=v1.2.3",
		"--build-arg", "BUILD_IMAGE=localhost/golang", "--build-arg", "RUNTIME_IMAGE=localhost/runtime",
	}
	for name, mode := range map[string]string{"GOROOT": "ro", "GOMODCACHE": "ro", "GOCACHE": "rw"} {
		dir, err := exec.CommandContext(t.Context(), "go", "env", name).Output()
		if err != nil {
			t.Fatal(err)
		}
		build = append(build, "--volume", fmt.Sprintf("%s:/host/%s:%s", bytes.TrimSpace(dir), name, mode))
	}
	s.run(t, append(build, "..")...)
	equal(t, "user and entrypoint",
		s.run(t, "inspect", "--type", "image", "--format", "{{.OCIv1.Config.User}} {{.OCIv1.Config.Entrypoint}}", "localhost/fluxpack"),
		"65532:65532 [fluxpack]")

	// As GitLab's runner leaves it: owned by root, and made with a umask of 0.
	w := env.NewWorkspace(t, rig.ReadFiles(t, "../examples/quickstart"))
	commit := w.Commit(t, "Start")
	w.Shell(t, env.Cluster, "chmod -R a+rwX .")
	host := env.NewPrivateRegistry(t, cert, rig.Access{}).Host
	container := s.run(t, "from", "--pull-never", "localhost/fluxpack")
	inImage := func(script string) string {
		t.Helper()
		return s.run(t, "run", "--volume", w.Dir+":/workspace", "--env", "REGISTRY="+host, container, "sh", "-ec", script)
	}

	equal(t, "user", inImage("id -u | grep ."), "65532")
	equal(t, "version", inImage("fluxpack version"), fmt.Sprintf("fluxpack v1.2.3 (%s, linux/%s)", runtime.Version(), runtime.GOARCH))
	inImage(`mkdir -p "$HOME/.cache/fluxpack" && fluxpack build`)
	// The registry's certificate is trusted only through the roots of the build image.
	var pushed rig.Report
	if err := json.Unmarshal([]byte(inImage("fluxpack push --output json")), &pushed); err != nil {
		t.Fatal(err)
	}
	equal(t, "artifacts", len(pushed.Artifacts), 2)
	w = w.WithEnv("SSL_CERT_FILE=" + cert.CertFile)
	for _, a := range pushed.Artifacts {
		reference := host + "/deploy/" + a.Name + ":latest"
		equal(t, a.Name+" in the registry", strings.TrimSpace(w.Tool(t, "crane", "digest", reference)), a.Digest)
		equal(t, a.Name+" as the host builds it", w.Build(t, a.Name).Only(t).Digest, a.Digest)
		equal(t, a.Name+" names the commit", strings.Contains(w.Tool(t, "crane", "manifest", reference), commit), true)
	}
}
