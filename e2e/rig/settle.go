package rig

import (
	"crypto/rand"
	"fmt"
	"maps"
	"net/http"
	"path"
	"slices"
	"strings"
	"testing"
	"time"
)

// Collection is the objects of one kind.
type Collection struct {
	Kind string
	// Path is that of the API, with {namespace} for the namespace. It may have a query.
	Path string
}

var (
	kustomizations = Collection{"Kustomization", "/apis/kustomize.toolkit.fluxcd.io/v1/namespaces/{namespace}/kustomizations"}
	sources        = Collection{"OCIRepository", "/apis/source.toolkit.fluxcd.io/v1/namespaces/{namespace}/ocirepositories"}
)

func (c Collection) in(n Namespace) string { return strings.ReplaceAll(c.Path, "{namespace}", n.Name) }

// Snapshot maps "Kind/name" to the state of an object.
type Snapshot map[string]State

// Snapshot returns the namespace's Kustomizations and OCIRepositories, and the objects of more collections.
func (n Namespace) Snapshot(t testing.TB, more ...Collection) Snapshot {
	t.Helper()
	snapshot := Snapshot{}
	for _, c := range append([]Collection{kustomizations, sources}, more...) {
		for _, s := range n.cluster.api.list(t, c.in(n)) {
			snapshot[c.Kind+"/"+s.Metadata.Name] = s
		}
	}
	return snapshot
}

// Refetch makes Flux fetch an OCIRepository, and waits until it has.
func (n Namespace) Refetch(t testing.TB, name string) {
	t.Helper()
	request := rand.Text()
	n.request(t, sources, name, request)
	n.poll(t, nil, func(s Snapshot) bool {
		source := s[sources.Kind+"/"+name]
		return source.Status.LastHandledReconcileAt == request && source.ready()
	})
}

// Converge waits until every Kustomization is ready, and returns the snapshot. It suits a first deployment, where
// Flux deletes nothing, and costs less than Settle.
func (n Namespace) Converge(t testing.TB, more ...Collection) Snapshot {
	t.Helper()
	n.poll(t, nil, func(s Snapshot) bool {
		return s.isQuiet() && !slices.ContainsFunc(s.running(), func(k State) bool { return !k.ready() })
	})
	return n.Snapshot(t, more...)
}

// Settle waits until Flux has nothing left to do, and returns the snapshot. In place of their intervals, it has all
// Kustomizations reconcile, again and again until that changes nothing. They need not succeed.
func (n Namespace) Settle(t testing.TB, more ...Collection) Snapshot {
	t.Helper()
	const maxRounds = 20
	before := n.poll(t, more, Snapshot.isQuiet)
	for range maxRounds {
		request, asked := rand.Text(), map[string]bool{}
		for _, k := range before.running() {
			n.request(t, kustomizations, k.Metadata.Name, request)
			asked[k.Metadata.UID] = true
		}
		isBehind := func(k State) bool { return asked[k.Metadata.UID] && k.Status.LastHandledReconcileAt != request }
		after := n.poll(t, more, func(s Snapshot) bool { return s.isQuiet() && !slices.ContainsFunc(s.running(), isBehind) })
		if maps.EqualFunc(before, after, isUnchanged) {
			return after
		}
		before = after
	}
	t.Fatalf("namespace %s still changes after %d rounds:\n%s", n.Name, maxRounds, before)
	return nil
}

func (n Namespace) request(t testing.TB, c Collection, name, request string) {
	t.Helper()
	patch := fmt.Sprintf(`{"metadata": {"annotations": {"reconcile.fluxcd.io/requestedAt": %q}}}`, request)
	n.cluster.api.call(t, http.MethodPatch, path.Join(c.in(n), name), patch)
}

// poll takes snapshots until one is done. A deep tree takes many turns in the controller's queue, so each change renews
// its patience.
func (n Namespace) poll(t testing.TB, more []Collection, done func(Snapshot) bool) Snapshot {
	t.Helper()
	var last Snapshot
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Second) {
		s := n.Snapshot(t, more...)
		if done(s) {
			return s
		}
		if !maps.EqualFunc(last, s, hasSameSpecAndInventory) {
			last, deadline = s, time.Now().Add(patience)
		}
		if time.Now().After(deadline) {
			t.Fatalf("namespace %s made no progress within %s:\n%s", n.Name, patience, s)
		}
	}
}

// running returns the Kustomizations that are not suspended.
func (s Snapshot) running() []State {
	var running []State
	for name, state := range s {
		if strings.HasPrefix(name, kustomizations.Kind+"/") && !state.Spec.Suspend {
			running = append(running, state)
		}
	}
	return running
}

// isQuiet reports whether no deletion, fetch or reconciliation is seen to be under way or due.
func (s Snapshot) isQuiet() bool {
	for name, state := range s {
		if state.Metadata.DeletionTimestamp != "" || strings.HasPrefix(name, sources.Kind+"/") && !state.ready() {
			return false
		}
	}
	return !slices.ContainsFunc(s.running(), func(k State) bool {
		source, hasSource := s[sources.Kind+"/"+k.Spec.SourceRef.Name]
		return !k.settled() || k.ready() && hasSource && k.Status.LastAppliedRevision != source.Status.Artifact.Revision
	})
}

func isUnchanged(a, b State) bool {
	return hasSameSpecAndInventory(a, b) && a.verdict().Status == b.verdict().Status
}

func hasSameSpecAndInventory(a, b State) bool {
	return a.Metadata.UID == b.Metadata.UID && a.Metadata.Generation == b.Metadata.Generation && slices.Equal(a.Inventory(), b.Inventory())
}

// String gives a line to each object.
func (s Snapshot) String() string {
	var text strings.Builder
	for _, name := range slices.Sorted(maps.Keys(s)) {
		state := s[name]
		fmt.Fprintln(&text, name, state.Metadata.DeletionTimestamp, state.Inventory(), state.Failure())
	}
	return text.String()
}

// Failure returns the message of a Flux object that has failed with its current spec, and "" for any other.
func (s State) Failure() string {
	if verdict := s.verdict(); verdict.Status == "False" {
		return verdict.Message
	}
	return ""
}
