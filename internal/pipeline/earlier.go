package pipeline

import (
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"slices"
	"sync"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/apiserver"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize/builder"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/cache"
)

// Any edit outdates the verdict on the fleet, and that on each root above the edit. Nearly all the cost of judging them
// again is in two pure functions, so their results are kept between runs: kustomize's output for each owner, and that
// the API server accepts an object. The rules, the guards and the diff still run on whole clusters, as in a cold run.

// earlierWork returns the bundle of those results, and hands it to the builds. It is nil if the run must not use one.
func earlierWork(req Request) *cache.Bundle {
	if req.Checks.Program == "" || req.Remotes.Cache == nil || len(req.Config.Artifacts) == 0 {
		return nil
	}
	// The first artifact and the names only keep unrelated runs from pushing each other's entries out.
	first := req.Config.Artifacts[0]
	bundle := req.Remotes.Cache.Bundle(fmt.Sprintf("%q %q %q %q", req.Checks.Program, first.NamePattern, first.URL, req.Names))
	builder.UseEarlier(req.Parser, bundle.Get)
	return bundle
}

// fleetWork is what one check of the fleet takes from the bundle, and may add to it.
type fleetWork struct {
	bundle    *cache.Bundle
	artifacts map[*cluster.Artifact]*checkedArtifact
	salts     memo.Map[*cluster.Owner, []byte]
	authored  memo.Map[*checkedArtifact, string]

	mu sync.Mutex
	// accepted has the keys of the requests that were newly found valid.
	accepted map[*cluster.Owner][][sha256.Size]byte
}

func (r *run) newFleetWork() *fleetWork {
	w := &fleetWork{
		bundle: r.earlier, artifacts: map[*cluster.Artifact]*checkedArtifact{}, accepted: map[*cluster.Owner][][sha256.Size]byte{},
	}
	for _, a := range r.checked {
		w.artifacts[a.consumed] = a
	}
	return w
}

// create is server.Create, but for a request that an earlier run has found valid.
func (w *fleetWork) create(o *cluster.Object, server apiserver.Server, request apiserver.Object) []apiserver.Fault {
	salt, _ := w.salts.Get(o.Owner, func() ([]byte, error) { return w.saltOf(o.Owner), nil })
	if salt == nil {
		return server.Create(request)
	}
	question := server.Digest(request)
	key := sha256.Sum256(slices.Concat(salt, question[:]))
	if _, isAccepted := w.bundle.Get(key); isAccepted {
		return nil
	}
	faults := server.Create(request)
	if len(faults) == 0 {
		w.mu.Lock()
		defer w.mu.Unlock()
		w.accepted[o.Owner] = append(w.accepted[o.Owner], key)
	}
	return faults
}

// saltOf returns a digest of what an owner's objects are made from, or nil if nothing may be kept about them.
// With it in each key, a value cannot be guessed from the rest of its own object, but only from all those inputs.
func (w *fleetWork) saltOf(o *cluster.Owner) []byte {
	a := w.artifacts[o.Artifact]
	switch {
	case w.bundle == nil || a == nil:
		return nil
	case o.Release != nil && o.Release.Input.HoldsSecrets():
		return nil
	case o.Release != nil:
		return w.saltOf(o.Parent)
	}
	key := o.Build.Key()
	inputs := string(key[:])
	if len(a.syncs) > 0 {
		inputs, _ = w.authored.Get(a, func() (string, error) { return authoredKey(a.composedArtifact), nil })
	}
	variables, _ := json.Marshal(o.Variables.Values) // they are strings
	salt := sha256.Sum256(fmt.Appendf(nil, "%q %s", inputs, variables))
	return salt[:]
}

// authoredKey is a digest of a root without its sync objects, which change with each digest that they pin.
func authoredKey(a *composedArtifact) string {
	isRendered := map[string]bool{}
	for _, rendered := range a.syncs {
		for _, f := range rendered.Files {
			isRendered[f.Path] = true
		}
	}
	authored, files := *a.content, slices.Collect(a.content.Files.Files())
	authored.Files, _ = tree.New(slices.DeleteFunc(files, func(f tree.File) bool { return isRendered[f.Path] })) // a part of a tree is valid
	return verdictKey("authored", a.consumed.Config, &authored, nil)
}

// keep adds the work on sets to the bundle. findings are those of the fleet's check, before any is skipped.
//
// As with verdicts, nothing is kept of an artifact that has an error or was not checked, since its keys could be hashes
// of a plain secret. The same goes for all below it, which it may patch, and for what a generator mixes from several.
func (w *fleetWork) keep(sets []*cluster.Set, findings []report.Finding) {
	if w.bundle == nil {
		return
	}
	about := byArtifact(findings)
	mayKeep := func(o *cluster.Owner) bool {
		for ; o != nil; o = o.Parent {
			if a := w.artifacts[o.Artifact]; a == nil || o.Generated != nil || !a.isSound || report.HasErrors(about[a.spec.Name]) {
				return false
			}
		}
		return true
	}
	kept := map[*builder.Result]bool{nil: true}
	for _, set := range sets {
		for _, o := range set.Owners {
			if !mayKeep(o) {
				continue
			}
			for _, key := range w.accepted[o] {
				w.bundle.Put(key, nil)
			}
			if !kept[o.Build] {
				kept[o.Build] = true
				for key, packed := range o.Build.Packed() {
					w.bundle.Put(key, packed)
				}
			}
		}
	}
}
