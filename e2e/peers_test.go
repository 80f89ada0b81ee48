package e2e_test

import (
	"archive/tar"
	"errors"
	"io"
	"strings"
	"testing"

	"github.com/fluxcd/pkg/oci"
	"github.com/google/go-containerregistry/pkg/authn"
	"github.com/google/go-containerregistry/pkg/crane"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// fluxClient is the library behind "flux push artifact" and "flux pull artifact".
// It is anonymous, so that it leaves the host's Docker credentials alone.
func fluxClient() *oci.Client {
	return oci.NewClient([]crane.Option{crane.WithAuth(authn.Anonymous)})
}

// pushWithFlux publishes files without fluxpack, and returns the manifest's digest.
func pushWithFlux(t *testing.T, reference string, files rig.Files) string {
	t.Helper()
	pinned, err := fluxClient().Push(t.Context(), bare(reference), env.NewWorkspace(t, files).Dir)
	if err != nil {
		t.Fatal(err)
	}
	_, digest, _ := strings.Cut(pinned, "@")
	return digest
}

func pullWithFlux(t *testing.T, reference string) rig.Files {
	t.Helper()
	dir := t.TempDir()
	if _, err := fluxClient().Pull(t.Context(), bare(reference), dir); err != nil {
		t.Fatal(err)
	}
	return rig.ReadFiles(t, dir)
}

func pullWithCrane(t *testing.T, reference string) rig.Files {
	t.Helper()
	exported := env.NewWorkspace(t, nil).Tool(t, "crane", "export", bare(reference), "-")
	files, archive := rig.Files{}, tar.NewReader(strings.NewReader(exported))
	for {
		header, err := archive.Next()
		if errors.Is(err, io.EOF) {
			return files
		}
		if err != nil {
			t.Fatal(err)
		}
		if header.Typeflag == tar.TypeDir {
			continue
		}
		content, err := io.ReadAll(archive)
		if err != nil {
			t.Fatal(err)
		}
		files[header.Name] = string(content)
	}
}
