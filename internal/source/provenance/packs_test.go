package provenance

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"
)

func TestReadPackedAgreesWithGit(t *testing.T) {
	dir, _ := newCheckout(t)
	// Commits with long, similar messages are stored as deltas of each other.
	for i := range 6 {
		git(t, dir, "commit", "--allow-empty", "-m", strings.Repeat("A long message. ", 100+i))
	}
	want := map[string]string{}
	for id := range strings.FieldsSeq(git(t, dir, "rev-list", "HEAD")) {
		want[id] = git(t, dir, "cat-file", "commit", id)
	}

	for name, flag := range map[string]string{
		"deltas by offset": "--delta-base-offset",
		"deltas by id":     "--no-delta-base-offset",
		"64-bit offsets":   "--index-version=2,32",
	} {
		t.Run(name, func(t *testing.T) {
			store := tempDir(t)
			must(t, os.Mkdir(filepath.Join(store, "pack"), 0o755))
			sum := git(t, dir, "pack-objects", "-q", "--all", flag, filepath.Join(store, "pack", "loose"))
			index := filepath.Join(store, "pack", fmt.Sprintf("loose-%s.idx", sum))
			if !strings.Contains(git(t, dir, "verify-pack", "-s", index), "chain length") {
				t.Fatal("the pack has no delta to test")
			}
			for id, content := range want {
				if got, err := readPacked(store, plumbing.NewHash(id)); err != nil || strings.TrimSpace(string(got)) != content {
					t.Errorf("%s: got %q, %v", id, got, err)
				}
			}
			if _, err := readPacked(store, plumbing.ZeroHash); !errors.Is(err, plumbing.ErrObjectNotFound) {
				t.Errorf("an absent object gives %v", err)
			}
			write(t, store, "pack/cut.idx", idxHeader)
			if _, err := readPacked(store, plumbing.ZeroHash); err == nil || !strings.Contains(err.Error(), "cut: not a pack index") {
				t.Errorf("a damaged index gives %v", err)
			}
		})
	}
}
