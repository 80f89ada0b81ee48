//go:build unix

package render

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// standInKubectl logs its calls. Files in the machine's root decide its answers. The end-to-end tests use the real one.
const standInKubectl = `#!/bin/sh
echo "${0##*/} $* with ${KUBECONFIG#"$ROOT"}" >>"$ROOT/calls"
case "$*" in
*readyz*) if [ -s "$ROOT/starting" ]; then : >"$ROOT/starting"; echo refused; exit 1; fi ;;
*"get deployment"*) if [ -e "$ROOT/owners" ]; then read -r line <"$ROOT/owners"; echo "$line"; fi ;;
*broken.yaml*) echo 'invalid value: hunter2' >&2; exit 1 ;;
esac
`

func TestBootScript(t *testing.T) {
	const kubectl, k3s = "usr/local/bin/kubectl", "etc/rancher/k3s/k3s.yaml"
	_, generated, _ := userDataOf(t, "")
	for name, c := range map[string]struct {
		// A file is its path, and then its content if that matters.
		files         []string
		fails         bool
		output, calls string
	}{
		"k3s":     {files: []string{"usr/local/bin/k3s", k3s}, calls: `k3s kubectl apply .*sync.yaml .* with /etc/rancher/k3s/k3s.yaml`},
		"kubeadm": {files: []string{"bin/kubectl", "etc/kubernetes/admin.conf"}, calls: `kubectl apply .* with /etc/kubernetes/admin.conf`},
		"RKE2":    {files: []string{"var/lib/rancher/rke2/bin/kubectl", "etc/rancher/rke2/rke2.yaml"}, calls: `apply .*rke2.yaml`},
		"k0s":     {files: []string{"usr/local/bin/k0s", "var/lib/k0s/pki/admin.conf"}, calls: `k0s kubectl apply .*k0s/pki`},
		"MicroK8s": {
			files: []string{"snap/bin/microk8s", "var/snap/microk8s/current/credentials/client.config"}, calls: `microk8s kubectl apply`,
		},
		"in order, once the server answers": {
			files: []string{kubectl, k3s, "starting yes", "run/flux-bootstrap/a b.yaml"},
			calls: `(?s)readyz.*readyz.*install\.yaml.*/a b\.yaml.*wait .* crd buckets.*sync\.yaml`,
		},
		"no kubeconfig": {files: []string{kubectl}, fails: true, output: "Found no kubeconfig", calls: `^$`},
		"no kubectl":    {files: []string{k3s}, fails: true, output: "Found no kubectl", calls: `^$`},
		"a broken Secret": {
			files: []string{kubectl, k3s, "run/flux-bootstrap/broken.yaml"}, fails: true, output: "cannot apply", calls: `broken.yaml.*\n$`,
		},
		"a Flux from Helm": {files: []string{kubectl, k3s, "owners 1-2 helm k3s"}, output: "Something else", calls: `get deployment.*\n$`},
	} {
		t.Run(name, func(t *testing.T) {
			root := t.TempDir()
			write := func(name, content string) {
				name = filepath.Join(root, name)
				if err := os.MkdirAll(filepath.Dir(name), 0o700); err != nil {
					t.Fatal(err)
				}
				if err := os.WriteFile(name, []byte(content), 0o700); err != nil {
					t.Fatal(err)
				}
			}
			for _, file := range c.files {
				if name, content, ok := strings.Cut(file, " "); ok && !strings.Contains(name, "/") {
					write(name, content+"\n")
				} else {
					write(file, standInKubectl)
				}
			}
			// The script's paths are moved into the root, so that it finds nothing of this machine's. Its clock ticks once per call.
			write("bootstrap.sh", regexp.MustCompile(`([ :-])/(etc|var|usr|opt|snap|run)/`).
				ReplaceAllString(generated["bootstrap.sh"], "${1}$$ROOT/$2/"))
			write("bin/date", "#!/bin/sh\nread -r now <\"$ROOT/now\"; echo $((now + 400)) >\"$ROOT/now\"; echo \"$now\"\n")
			write("bin/sleep", "#!/bin/sh\n")
			write("bin/dirname", "#!/bin/sh\necho \"${1%/*}\"\n")
			write("now", "0\n")
			write("calls", "")

			cmd := exec.CommandContext(t.Context(), "/bin/sh", filepath.Join(root, "bootstrap.sh"))
			cmd.Env = []string{"ROOT=" + root, "HOME=" + root, "PATH=" + filepath.Join(root, "bin")}
			output, err := cmd.CombinedOutput()
			if (err != nil) != c.fails || !strings.Contains(string(output), c.output) || strings.Contains(string(output), "hunter2") {
				t.Errorf("the script ended with %v, and printed:\n%s", err, output)
			}
			if calls, _ := os.ReadFile(filepath.Join(root, "calls")); !regexp.MustCompile(c.calls).Match(calls) {
				t.Errorf("the calls do not match %s:\n%s", c.calls, calls)
			}
		})
	}
}
