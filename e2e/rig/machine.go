package rig

import (
	"compress/gzip"
	"encoding/base64"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.yaml.in/yaml/v3"
)

// CloudInitSchema runs cloud-init's own schema check on user data, and nothing else of cloud-init.
func (r *Rig) CloudInitSchema(t testing.TB, userData string) Result {
	t.Helper()
	w := r.NewWorkspace(t, Files{"user-data": userData})
	return w.exec(t, r.groupWith(t, "cloudinit").rig.program("cloud-init-schema"), []string{"user-data"})
}

// Boot stands in for cloud-init's modules write_files and runcmd on a machine of the cluster, which has
// kubectl and no fluxpack. The workspace is that machine's root directory. The commands may fail.
func (w Workspace) Boot(t testing.TB, c *Cluster, userData string) Result {
	t.Helper()
	var config struct {
		Files    []struct{ Path, Encoding, Content string } `yaml:"write_files"`
		Commands []yaml.Node                                `yaml:"runcmd"`
	}
	must(t, yaml.Unmarshal([]byte(userData), &config))
	written := map[string]bool{}
	for _, f := range config.Files {
		if f.Encoding != "gz+b64" {
			t.Fatalf("%s has the encoding %q, which the stand-in for cloud-init does not read", f.Path, f.Encoding)
		}
		unpacked, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, strings.NewReader(f.Content)))
		must(t, err)
		content, err := io.ReadAll(unpacked)
		must(t, err)
		w.Write(t, Files{f.Path: string(content)})
		written[f.Path] = true
	}

	// As in cloud-init, a string is a line of one script, and a list is a command's words.
	var script strings.Builder
	for _, command := range config.Commands {
		script.WriteString(command.Value)
		for _, word := range command.Content {
			text := word.Value
			if written[text] {
				text = w.Path(text)
			}
			script.WriteString("'" + strings.ReplaceAll(text, "'", `'\''`) + "' ")
		}
		script.WriteString("\n")
	}
	bin := t.TempDir()
	must(t, os.Symlink(w.rig.program("kubectl"), filepath.Join(bin, "kubectl")))
	w = w.WithEnv("PATH="+bin+":/usr/bin:/bin", c.kubeconfigVariable(),
		"FLUX_BOOTSTRAP_SECRETS="+w.Path("run/flux-bootstrap"), "FLUX_BOOTSTRAP_SECONDS=120")
	return w.exec(t, "/bin/sh", []string{"-c", script.String()})
}
