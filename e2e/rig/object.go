package rig

import (
	"bytes"
	"context"
	"crypto/rand"
	"encoding/json"
	"io"
	"testing"
)

// Object refers to an object in a cluster.
type Object struct {
	namespace  Namespace
	kind, name string
}

func (o Object) String() string {
	return o.kind + "/" + o.namespace.Name + "/" + o.name
}

func (o Object) kubectl(t testing.TB, verb string, args ...string) string {
	t.Helper()
	return o.namespace.cluster.Kubectl(t, append([]string{verb, o.kind, o.name, "--namespace", o.namespace.Name}, args...)...)
}

// Get returns the object as it is now.
func (o Object) Get(t testing.TB) State {
	t.Helper()
	var s State
	must(t, json.Unmarshal([]byte(o.kubectl(t, "get", "--output=json")), &s))
	return s
}

// Field returns the value at a JSONPath, such as ".spec.replicas". It must exist.
func (o Object) Field(t testing.TB, path string) string {
	t.Helper()
	return o.kubectl(t, "get", "--allow-missing-template-keys=false", "--output=jsonpath={"+path+"}")
}

// WaitReady waits until Flux has reconciled the object's spec with success. To
// see the effect of a push on an object that is already ready, use Reconcile.
func (o Object) WaitReady(t testing.TB) State {
	t.Helper()
	return o.wait(t, "become ready", State.ready)
}

// WaitFailed waits for Flux's verdict, which must be a failure, and returns its message.
func (o Object) WaitFailed(t testing.TB) string {
	t.Helper()
	verdict := o.wait(t, "settle", State.settled).verdict()
	if verdict.Status != "False" {
		t.Fatalf("%s should have failed, but is ready: %s", o, verdict.Message)
	}
	return verdict.Message
}

// Reconcile makes Flux reconcile the object now, and waits until it has, whether
// with success or not.
func (o Object) Reconcile(t testing.TB) State {
	t.Helper()
	request := rand.Text()
	o.kubectl(t, "annotate", "--overwrite", "reconcile.fluxcd.io/requestedAt="+request)
	return o.wait(t, "reconcile", func(s State) bool {
		return s.Status.LastHandledReconcileAt == request && s.settled()
	})
}

// wait watches the object, from before it exists if need be, until done holds.
func (o Object) wait(t testing.TB, goal string, done func(State) bool) State {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	var stderr bytes.Buffer
	updates, stdout := io.Pipe()
	defer updates.Close()
	watch := o.namespace.cluster.kubectlCommand(ctx, "get", o.kind, "--namespace", o.namespace.Name,
		"--field-selector=metadata.name="+o.name, "--watch", "--output=json")
	watch.Stdout, watch.Stderr = stdout, &stderr
	go func() { stdout.CloseWithError(run(watch)) }()

	var last State
	for decoder := json.NewDecoder(updates); !done(last); {
		var next State
		if err := decoder.Decode(&next); err != nil {
			t.Fatalf("%s did not %s within %s; its conditions are %+v\nkubectl: %v\n%s",
				o, goal, patience, last.Status.Conditions, err, &stderr)
		}
		last = next
	}
	return last
}
