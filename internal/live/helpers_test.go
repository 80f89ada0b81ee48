package live

import (
	"context"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	oldDigest, newDigest = "sha256:0ld", "sha256:new"
	oldRev, newRev       = "latest@" + oldDigest, "latest@" + newDigest
)

type edit func(*object)

// build returns an object of the namespace "ns" that is Ready in its first generation, after edits.
func build(kind, name string, edits ...edit) *object {
	o := &object{Kind: kind}
	o.Metadata.Name, o.Metadata.Namespace, o.Metadata.Generation, o.Status.ObservedGeneration = name, "ns", 1, 1
	has("Ready", "True", "Succeeded", "")(o)
	for _, e := range edits {
		e(o)
	}
	return o
}

func source(name, revision string, edits ...edit) *object {
	return build(flux.KindOCIRepository, name, append([]edit{func(o *object) {
		o.Spec.URL, o.Status.Artifact.Revision = "oci://registry.test/deploy/"+name, revision
	}}, edits...)...)
}

func kustomization(name, source, applied string, edits ...edit) *object {
	return build(flux.KindKustomization, name, append([]edit{func(o *object) {
		o.Spec.SourceRef = flux.Ref{Kind: flux.KindOCIRepository, Name: source}
		o.Status.LastAppliedRevision, o.Status.LastAttemptedRevision = applied, applied
	}}, edits...)...)
}

func release(edits ...edit) *object { return build(flux.KindHelmRelease, "web", edits...) }

func has(name, status, reason, message string) edit {
	return func(o *object) {
		c := condition{Type: name, Status: status, Reason: reason, Message: message, ObservedGeneration: o.Metadata.Generation}
		o.Status.Conditions = append([]condition{c}, o.Status.Conditions...)
	}
}

// with sets the fields that a JSON document has.
func with(format string, args ...any) edit {
	return func(o *object) {
		if err := json.Unmarshal(fmt.Appendf(nil, format, args...), o); err != nil {
			panic(err)
		}
	}
}

func fails(reason, message string) edit { return has("Ready", "False", reason, message) }

// failsWith is a Kustomization's failure to build a revision.
func failsWith(revision string) edit {
	return func(o *object) {
		o.Status.LastAttemptedRevision = revision
		fails("BuildFailed", "no such file")(o)
		has("Reconciling", "True", "ProgressingWithRetry", "Building manifests for revision "+revision+" with a timeout of 1m")(o)
	}
}

func ownedBy(name string) edit {
	return func(o *object) { o.Metadata.Labels = map[string]string{ownerName: name, ownerNamespace: "ns"} }
}

func applies(kind, name string) edit {
	return func(o *object) {
		id := "ns_" + name + "_" + resources[kind].group + "_" + kind
		o.Status.Inventory.Entries = append(o.Status.Inventory.Entries, struct{ ID string }{id})
	}
}

var (
	edited    = with(`{"metadata": {"generation": 2}}`)
	suspended = with(`{"metadata": {"generation": 2}, "spec": {"suspend": true}}`)
	answers   = with(`{"status": {"lastHandledReconcileAt": "now"}}`)
	hasValues = with(`{"spec": {"valuesFrom": [{"kind": "ConfigMap", "name": "values"}]}}`)
	stalls    = has("Stalled", "True", "RetriesExceeded", "")
)

func goal(name string, role Role) *Goal {
	return &Goal{
		Name: name, Role: role, Repositories: []ociref.Repository{{Host: "registry.test", Path: "deploy/" + name}},
		Versions: []Version{{"latest", newDigest}},
	}
}

// trial is a waiter that is shown snapshots.
type trial struct {
	waiter
	now      time.Time
	readOnly bool
	woken    []string
	last     *walk
}

func newTrial(goals ...*Goal) *trial {
	if len(goals) == 0 {
		goals = []*Goal{goal("shop", Named)}
	}
	tr := &trial{now: time.Unix(1e9, 0)}
	tr.goals, tr.records, tr.resolved = goals, map[attempt]*record{}, map[lag]time.Time{}
	tr.Resolve = func(context.Context, ociref.Ref) (string, error) { return newDigest, nil }
	return tr
}

// see returns "pending", "ready", or the errors that end the wait.
func (tr *trial) see(objects ...*object) string {
	s := &snapshot{objects: map[flux.Ref]*object{}, collections: map[collection]sight{}}
	for kind := range resources {
		s.collections[collection{kind, ""}] = seen
	}
	for _, o := range objects {
		s.objects[o.ref()] = o
	}
	for again := true; again; {
		tr.last = newWalk(s, tr.goals)
		wake := tr.review(tr.last, tr.now)
		for _, n := range wake {
			tr.record(n).refused, tr.woken = tr.readOnly, append(tr.woken, n.ref.Kind+"/"+n.ref.Name)
		}
		again = tr.checkTags(context.Background(), tr.last) || len(wake) > 0
	}
	if !tr.last.over() {
		return "pending"
	}
	var failures []string
	for _, f := range tr.last.outcome(true).Findings {
		if f.Severity == report.SeverityError {
			failures = append(failures, f.Message)
		}
	}
	if len(failures) == 0 {
		return "ready"
	}
	return strings.Join(failures, "\n")
}

func (tr *trial) expect(t *testing.T, want string, objects ...*object) {
	t.Helper()
	if got := tr.see(objects...); !strings.Contains(got, want) {
		t.Fatalf("got %q, want %q; the objects are %+v", got, want, tr.last.outcome(false).Objects)
	}
}

func (tr *trial) expectWoken(t *testing.T, want ...string) {
	t.Helper()
	if diff := cmp.Diff(want, tr.woken); diff != "" {
		t.Errorf("woken (-want +got):\n%s", diff)
	}
}
