package git

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing/format/idxfile"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

func TestIndexIsGitsOwn(t *testing.T) {
	repo := sourcetest.InitRepo(t, t.TempDir())
	lines := make([]string, 400)
	for i := range lines {
		lines[i] = fmt.Sprintf("line %d of a file that changes little\n", i)
	}
	for i := range 8 {
		lines[i*40] = strings.Repeat(fmt.Sprintln("edit", i), 30)
		repo.Commit(sourcetest.Files{"a": {Data: strings.Join(lines, "")}, "empty": {}})
	}
	for _, deltas := range []string{"--delta-base-offset", "--no-delta-base-offset"} {
		base := filepath.Join(t.TempDir(), "p")
		base += "-" + repo.Git("pack-objects", "--all", "--quiet", deltas, base)
		if !strings.Contains(repo.Git("verify-pack", "--stat-only", base+".idx"), "chain length = 2") {
			t.Fatal("git made no chain of deltas")
		}
		pack, _ := os.ReadFile(base + ".pack")
		want, _ := os.ReadFile(base + ".idx")

		index, largest, err := indexPack(t.Context(), bytes.NewReader(pack), limit.Limits{})
		if err != nil {
			t.Fatal(err)
		}
		var got bytes.Buffer
		if _, err := idxfile.NewEncoder(&got).Encode(index); err != nil || !bytes.Equal(got.Bytes(), want) {
			t.Errorf("%s: the index differs from git's: %v", deltas, err)
		}
		if size := int64(len(strings.Join(lines, ""))); largest != size {
			t.Errorf("%s: the largest object has %d bytes, not %d", deltas, size, largest)
		}
		for _, low := range []limit.Limits{limit.Limits{}.With(limit.UnpackedSize, 1000), limit.Limits{}.With(limit.Files, 1)} {
			if _, _, err := indexPack(t.Context(), bytes.NewReader(pack), low); !report.IsLimit(err) {
				t.Errorf("%s under %v: %v", deltas, low, err)
			}
		}
		for size := 0; size < len(pack); size += 7 {
			if _, _, err := indexPack(t.Context(), bytes.NewReader(pack[:size]), limit.Limits{}); err == nil {
				t.Errorf("%s: accepted %d of %d bytes", deltas, size, len(pack))
			}
		}
	}
}

// cancelling ends a context at its nth read, and counts the reads after that.
type cancelling struct {
	io.ReadSeeker
	cancel func()
	n      int
}

func (c *cancelling) Read(p []byte) (int, error) {
	if c.n--; c.n == 0 {
		c.cancel()
	}
	return c.ReadSeeker.Read(p)
}

func TestIndexingStopsWithItsContext(t *testing.T) {
	repo, noise := sourcetest.InitRepo(t, t.TempDir()), make([]byte, 100<<10)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for i := range 3 {
		repo.Commit(sourcetest.Files{"a": {Data: fmt.Sprint(string(noise), i)}})
	}
	base := filepath.Join(t.TempDir(), "p")
	pack, err := os.ReadFile(base + "-" + repo.Git("pack-objects", "--all", "--quiet", base) + ".pack")
	if err != nil {
		t.Fatal(err)
	}
	for n := 1; ; n++ {
		ctx, cancel := context.WithCancel(t.Context())
		file := &cancelling{bytes.NewReader(pack), cancel, n}
		_, _, err := indexPack(ctx, file, limit.Limits{})
		cancel()
		if file.n > 0 && err == nil {
			return
		}
		if !errors.Is(err, context.Canceled) || file.n < 0 {
			t.Fatalf("cancelled at read %d: got %v after %d more", n, err, -file.n)
		}
	}
}
