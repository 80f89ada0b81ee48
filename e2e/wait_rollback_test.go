package e2e_test

import (
	"os"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

func TestWaitFailsAndARollbackMendsIt(t *testing.T) {
	t.Parallel()
	w, ns, _ := waitingWorkspace(t, shopConfig, rig.Files{"shop/cm.yaml": configMap("shop", "good")})
	commit := func(day string) { w.WithEnv("GIT_COMMITTER_DATE="+day+"T12:00:00Z").Commit(t, "Release of "+day) }
	commit("2026-01-05")
	good := w.Push(t).Only(t).Digest
	ns.Apply(t, w.Fluxpack(t, "render", "sync", "shop"))
	exits(t, w, 0, "wait")
	valueIs(t, ns, "shop", "good")

	w.Write(t, rig.Files{"shop/widget.yaml": unservedKind})
	commit("2026-01-06")
	bad := w.Push(t).Only(t).Digest
	exits(t, w, 2, "wait", "Kustomization/"+ns.Name+"/shop failed", `no matches for kind "Widget"`)

	exits(t, w, 0, "rollback")
	exits(t, w, 0, "wait")
	equal(t, "the revision after the rollback", ns.Object("Kustomization", "shop").Get(t).Status.LastAppliedRevision, "latest@"+good)

	if err := os.Remove(w.Path("shop/widget.yaml")); err != nil {
		t.Fatal(err)
	}
	w.Write(t, rig.Files{"shop/cm.yaml": configMap("shop", "mended")})
	commit("2026-01-07")
	exits(t, w, 2, "push", "resume")
	exits(t, w, 0, "wait")
	valueIs(t, ns, "shop", "good")

	exits(t, w, 0, "resume")
	mended := w.Push(t).Only(t).Digest
	exits(t, w, 0, "wait")
	valueIs(t, ns, "shop", "mended")

	type move struct{ Action, Digest, PreviousDigest string }
	var story struct{ History []move }
	decodeJSON(t, w.Fluxpack(t, "history", "-o", "json"), &story)
	var moves []move
	for _, m := range story.History {
		if m.Action != "resume" {
			moves = append(moves, m)
		}
	}
	equal(t, "the moves", moves, []move{{"push", mended, good}, {"rollback", good, bad}, {"push", bad, good}, {"push", good, ""}})
}
