package cli

import (
	"errors"
	"os"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/artifact/pack"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
)

func TestAnnotationsThatCannotBeRead(t *testing.T) {
	t.Chdir(t.TempDir())
	t.Setenv("DOCKER_CONFIG", t.TempDir())
	const object = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, namespace: a}}\n"
	files, err := tree.New([]tree.File{{Path: "earlier.yaml", Data: []byte(object)}})
	if err != nil {
		t.Fatal(err)
	}
	packed, err := pack.Pack(files, pack.Metadata{})
	if err := errors.Join(err, os.WriteFile("a.yaml", []byte(object), 0o600)); err != nil {
		t.Fatal(err)
	}
	reg, layer := registrytest.Start(t), registrytest.Layer{MediaType: registrytest.FluxContent, Data: packed.Layer.Data}
	for _, tag := range []string{"bad", "also-bad"} {
		reg.Publish("root", tag, map[string]string{pack.PinnedAnnotation: `["` + reg.Host + `/app@sha256:short"]`, pack.PathsAnnotation: "."},
			layer)
	}
	reg.Publish("root", "good", nil, layer)

	for _, c := range []struct {
		args, says string
		code       int
	}{
		{"promote ROOT:bad --tag production", "cannot tell all that", exitInvalid},
		{"inspect ROOT:bad --images", "cannot tell all that", exitInvalid},
		{"inspect ROOT:bad", "cannot tell all that", exitOK},
		{"inspect ROOT:bad", "are guessed", exitOK},
		{"promote ROOT:good --tag also-bad", "are guessed", exitOK},
		{"push ROOT:bad --path a.yaml", "are guessed", exitOK},
	} {
		reg.Reset()
		args := strings.Fields("fluxpack " + strings.ReplaceAll(c.args, "ROOT", reg.Repository("root").URL()))
		code, out := run(t, nil, args...)
		if code != c.code || !strings.Contains(out, c.says) || c.code != exitOK && reg.Writes() > 0 {
			t.Errorf("%s: exit code %d after %d writes:\n%s", c.args, code, reg.Writes(), out)
		}
	}
}
