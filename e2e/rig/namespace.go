package rig

import (
	"fmt"
	"slices"
	"strings"
	"testing"
)

// Namespace is a namespace of a cluster.
type Namespace struct {
	Name    string
	cluster *Cluster
}

// NewNamespace creates a namespace for one test.
func (c *Cluster) NewNamespace(t testing.TB) Namespace {
	t.Helper()
	name := uniqueName(t)
	c.Kubectl(t, "create", "namespace", name)
	return c.Namespace(t, name)
}

// Namespace refers to a namespace that something else creates. If the test
// fails, it shows what the controllers logged about that namespace.
func (c *Cluster) Namespace(t testing.TB, name string) Namespace {
	t.Cleanup(func() {
		if !t.Failed() {
			return
		}
		for _, p := range c.controllers {
			t.Logf("%s on namespace %s:\n%s", p.name, name, p.tail(fmt.Sprintf(`"namespace":%q`, name)))
		}
	})
	return Namespace{Name: name, cluster: c}
}

// Apply applies YAML documents, server-side.
func (n Namespace) Apply(t testing.TB, manifests string) {
	t.Helper()
	_, err := n.cluster.kubectl(t.Context(), manifests, "apply", "--server-side", "--namespace", n.Name, "--filename=-")
	must(t, err)
}

// Object refers to an object, which need not exist yet.
func (n Namespace) Object(kind, name string) Object {
	return Object{namespace: n, kind: kind, name: name}
}

// List returns the objects of the given kinds as sorted "Kind/name" strings.
func (n Namespace) List(t testing.TB, kinds ...string) []string {
	t.Helper()
	names := strings.Fields(n.cluster.Kubectl(t, "get", strings.Join(kinds, ","), "--namespace", n.Name,
		`--output=jsonpath={range .items[*]}{.kind}/{.metadata.name} {end}`))
	slices.Sort(names)
	return names
}

// The intervals are long, so that nothing happens unless a test causes it.
const (
	ociRepository = `apiVersion: source.toolkit.fluxcd.io/v1
kind: OCIRepository
metadata: {name: %q}
spec: {interval: 1h, insecure: true, url: %q, ref: {tag: %q}}
`
	kustomization = `apiVersion: kustomize.toolkit.fluxcd.io/v1
kind: Kustomization
metadata: {name: %q}
spec: {interval: 1h, prune: true, sourceRef: {kind: %q, name: %q}, path: %q%s}
`
)

// OCIRepository makes Flux follow a tag of the repository at an oci:// URL.
func (n Namespace) OCIRepository(t testing.TB, name, url, tag string) Object {
	t.Helper()
	n.Apply(t, fmt.Sprintf(ociRepository, name, url, tag))
	return n.Object("OCIRepository", name)
}

// KustomizationSpec is what varies between the tests' Flux Kustomizations.
type KustomizationSpec struct {
	Source          Object
	Path            string
	TargetNamespace string
	// More holds further fields as the inside of a YAML flow map, such as "force: true".
	More string
}

// Kustomization makes Flux apply and prune a path of a source. It first waits
// for the source, so that a failure is never just the lack of an artifact.
func (n Namespace) Kustomization(t testing.TB, name string, spec KustomizationSpec) Object {
	t.Helper()
	spec.Source.WaitReady(t)
	var optional string
	if spec.TargetNamespace != "" {
		optional += ", targetNamespace: " + spec.TargetNamespace
	}
	if spec.More != "" {
		optional += ", " + spec.More
	}
	n.Apply(t, fmt.Sprintf(kustomization, name, spec.Source.kind, spec.Source.name, spec.Path, optional))
	return n.Object("Kustomization", name)
}

// Deploy has Flux apply a path of a repository's "latest" tag into the namespace,
// and returns the Kustomization without waiting for it.
func (n Namespace) Deploy(t testing.TB, url, path string) Object {
	t.Helper()
	source := n.OCIRepository(t, "app", url, "latest")
	return n.Kustomization(t, "app", KustomizationSpec{Source: source, Path: path, TargetNamespace: n.Name})
}
