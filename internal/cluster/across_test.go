package cluster

import (
	"fmt"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/fluxpack/fluxpack/internal/compose"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

type files map[string]string

// artifactOf returns an artifact that Kustomizations know as the OCIRepository ns/NAME.
func artifactOf(t *testing.T, name string, in files, paths ...string) *Artifact {
	t.Helper()
	var list []tree.File
	for file, data := range in {
		list = append(list, tree.File{Path: file, Data: []byte(data)})
	}
	all, err := tree.New(list)
	if err != nil {
		t.Fatal(err)
	}
	content := &compose.Result{Files: all, Parser: yamldoc.NewParser(limit.Limits{})}
	for _, dir := range paths {
		content.Paths = append(content.Paths, compose.Path{Dir: dir})
	}
	return NewArtifact(config.Artifact{Name: name, Flux: config.Flux{Name: name, Namespace: "ns"}}, content)
}

// evaluateAll evaluates each artifact with the others in sight, at oci://r/NAME.
func evaluateAll(t *testing.T, artifacts ...*Artifact) []*Set {
	t.Helper()
	resolve := func(source flux.OCIRepository) *Artifact {
		for _, a := range artifacts {
			if source.Reads(a.Config.Name, "latest", "") {
				return a
			}
		}
		return nil
	}
	var sets []*Set
	for _, a := range artifacts {
		set, err := Evaluate(t.Context(), a, Options{Resolve: resolve})
		if err != nil {
			t.Fatal(err)
		}
		sets = append(sets, set)
	}
	return sets
}

func kustomization(name, source, path, more string) string {
	return fmt.Sprintf("---\napiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: %s, namespace: ns}\n"+
		"spec: {sourceRef: {kind: OCIRepository, name: %s}, path: %s, %s}\n", name, source, path, more)
}

func repository(name, artifact string) string {
	return fmt.Sprintf("---\napiVersion: source.toolkit.fluxcd.io/v1\nkind: OCIRepository\nmetadata: {name: %s, namespace: ns}\n"+
		"spec: {url: 'oci://r/%s'}\n", name, artifact)
}

func configMap(name, value string) string {
	return fmt.Sprintf("---\napiVersion: v1\nkind: ConfigMap\nmetadata: {name: %s, namespace: ns}\ndata: {V: %q}\n", name, value)
}

const fromVars = "postBuild: {substituteFrom: [{kind: ConfigMap, name: vars}]}"

// expect compares owners with lines of the form "NAME ARTIFACT:DIR CONFIGMAP=VALUE…", or "NAME unknown".
func expect(t *testing.T, owners []*Owner, want ...string) {
	t.Helper()
	var got []string
	for _, o := range owners {
		if o.State == UnknownSource {
			got = append(got, o.ID.Name+" unknown")
			continue
		}
		words := []string{o.ID.Name, o.Artifact.Config.Name + ":" + o.Dir}
		for _, object := range o.Objects {
			if object.Kind == "ConfigMap" {
				words = append(words, object.Name+"="+yamldoc.Scalar(object.Node, "data", "V"))
			}
		}
		got = append(got, strings.Join(words, " "))
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("owners (-want +got):\n%s", diff)
	}
}

func TestEvaluationCrossesArtifacts(t *testing.T) {
	root := artifactOf(t, "root", files{
		"c/a.yaml": configMap("vars", "eu") + kustomization("web", "shop", "web", fromVars) +
			kustomization("sources", "root", "sources", "") + kustomization("far", "elsewhere", "x", ""),
		// The source is applied a level below the Kustomization that reads it.
		"sources/a.yaml": repository("shop", "app") + repository("elsewhere", "other"),
	}, "c")
	app := artifactOf(t, "app", files{
		"web/a.yaml":  configMap("web", "${V}") + kustomization("db", "shop", "db", ""),
		"db/a.yaml":   configMap("db", "1"),
		"tool/a.yaml": configMap("tool", "2"),
	}, "tool", "web")
	sets := evaluateAll(t, root, app)
	reached := []string{"root-c root:c vars=eu", "web app:web web=eu", "sources root:sources", "far unknown", "db app:db db=1"}
	expect(t, sets[0].Owners, reached...)
	expect(t, sets[0].Own(), "root-c root:c vars=eu", "sources root:sources")
	// The path that the root applies is listed with the root's spec alone, and the other one stays.
	expect(t, NewFleet(sets).Owners, append(reached, "app-tool app:tool tool=2")...)

	alone, err := Evaluate(t.Context(), root, Options{})
	if err != nil {
		t.Fatal(err)
	}
	expect(t, alone.Owners, "root-c root:c vars=eu", "web unknown", "sources root:sources", "far unknown")
}

func TestArtifactsThatReadEachOther(t *testing.T) {
	a := artifactOf(t, "a", files{"p/a.yaml": configMap("a", "1") + repository("to-b", "b") + kustomization("kb", "to-b", "p", "")}, "p")
	b := artifactOf(t, "b", files{"p/a.yaml": configMap("b", "2") + repository("to-a", "a") + kustomization("ka", "to-a", "p", "")}, "p")
	expect(t, NewFleet(evaluateAll(t, a, b)).Owners, "ka a:p a=1", "kb b:p b=2")
}

func TestEachTreeIsACluster(t *testing.T) {
	shared := kustomization("apps", "fleet", "apps", fromVars) + kustomization("infra", "fleet", "infra", "")
	sets := evaluateAll(t, artifactOf(t, "fleet", files{
		"staging/a.yaml":    shared + configMap("vars", "s"),
		"production/a.yaml": shared + configMap("vars", "p"),
		"apps/a.yaml":       configMap("app", "${V}"),
		"infra/a.yaml":      configMap("infra", "i"),
	}, "production", "staging"))
	clusters := sets[0].Clusters
	if len(clusters) != 2 {
		t.Fatalf("got %d clusters", len(clusters))
	}
	for i, name := range []string{"production", "staging"} {
		c, value := clusters[i], name[:1]
		expect(t, c.Owners, fmt.Sprintf("fleet-%s fleet:%[1]s vars=%s", name, value), "apps fleet:apps app="+value, "infra fleet:infra infra=i")
		found := c.Find(kube.Header{APIVersion: "v1", Kind: "ConfigMap", Namespace: "ns", Name: "app"}.ID())
		if c.Name != name || len(found) != 1 || found[0].Owner != c.Owner(flux.Ref{Kind: flux.KindKustomization, Namespace: "ns", Name: "apps"}) {
			t.Errorf("cluster %q has the ConfigMap as %v", c.Name, found)
		}
	}
	expect(t, NewFleet(sets).Owners, "fleet-production fleet:production vars=p", "fleet-staging fleet:staging vars=s",
		"apps fleet:apps app=p", "infra fleet:infra infra=i", "apps fleet:apps app=s")
}

func TestAClusterDoesNotReadAnothersInputs(t *testing.T) {
	shared := kustomization("apps", "fleet", "apps", fromVars) + kustomization("web", "shop", "web", "")
	sets := evaluateAll(t, artifactOf(t, "fleet", files{
		"production/a.yaml": shared + configMap("vars", "p") + repository("shop", "app"),
		"staging/a.yaml":    shared,
		"apps/a.yaml":       configMap("app", "${V}"),
	}, "production", "staging"), artifactOf(t, "app", files{"web/a.yaml": configMap("web", "1")}, "web"))
	expect(t, sets[0].Clusters[0].Owners, "fleet-production fleet:production vars=p", "apps fleet:apps app=p", "web app:web web=1")
	expect(t, sets[0].Clusters[1].Owners, "fleet-staging fleet:staging", "apps fleet:apps app=${V}", "web unknown")
}
