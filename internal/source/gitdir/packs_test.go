package gitdir

import (
	"path/filepath"
	"strings"
	"testing"

	"github.com/go-git/go-git/v5/plumbing"

	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

func TestFindPackedAgreesWithGit(t *testing.T) {
	repo := sourcetest.InitRepo(t, t.TempDir())
	// Commits with long, similar messages are stored as deltas of each other.
	for i := range 6 {
		repo.Git("commit", "--allow-empty", "-m", strings.Repeat("A long message. ", 100+i))
	}
	for name, flag := range map[string]string{
		"deltas by offset": "--delta-base-offset",
		"deltas by id":     "--no-delta-base-offset",
		"64-bit offsets":   "--index-version=2,32",
	} {
		t.Run(name, func(t *testing.T) {
			objects := t.TempDir()
			// A damaged index, which is tried first, must not hide the sound one.
			sourcetest.Files{"pack/cut.idx": {Data: idxHeader}}.Write(t, objects)
			base := filepath.Join(objects, "pack", "sound")
			sum := repo.Git("pack-objects", "-q", "--all", flag, base)
			if !strings.Contains(repo.Git("verify-pack", "-s", base+"-"+sum+".idx"), "chain length") {
				t.Fatal("the pack has no delta to test")
			}
			for id := range strings.FieldsSeq(repo.Git("rev-list", "HEAD")) {
				found, ok := findPacked(objects, plumbing.NewHash(id))
				// The hash is computed from the type and the content that were read.
				if !ok || found.Hash().String() != id {
					t.Errorf("%s: got %v", id, found)
				}
			}
			if _, ok := findPacked(objects, plumbing.ZeroHash); ok {
				t.Error("an absent object was found")
			}
		})
	}
}
