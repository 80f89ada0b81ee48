package differential_test

import (
	"fmt"
	"strings"
	"testing"

	fluxkustomize "github.com/fluxcd/pkg/kustomize"
	"github.com/google/go-cmp/cmp"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"pgregory.net/rapid"
	"sigs.k8s.io/kustomize/api/provider"
	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
)

func TestGeneratedSubstitutions(t *testing.T) {
	factory := provider.NewDefaultDepProvider().GetResourceFactory()
	var cases, filled int
	rapid.Check(t, func(t *rapid.T) {
		// Substitution is cheap beside a build, so each check takes several objects.
		for _, in := range rapid.SliceOfN(rapid.Custom(drawSubstitution), 1, 30).Draw(t, "inputs") {
			cases++
			res, err := factory.FromBytes([]byte(in.Manifest))
			must(t, err)
			result := flux.Substitute(res.Copy().YNode(), in.Vars)

			kustomization := unstructured.Unstructured{Object: object{}}
			must(t, unstructured.SetNestedStringMap(kustomization.Object, in.Vars, "spec", "postBuild", "substitute"))
			// With no substituteFrom, Flux needs no client.
			out, fluxErr := fluxkustomize.SubstituteVariables(t.Context(), nil, kustomization, res,
				fluxkustomize.SubstituteWithStrict(true), fluxkustomize.SubstituteWithAlways(true))
			if failed := result.Err != nil || len(result.Undefined) > 0; failed != (fluxErr != nil) {
				t.Fatalf("only one substitution failed\nFlux: %v\nfluxpack: %v, undefined %q", fluxErr, result.Err, result.Undefined)
			}
			if fluxErr != nil {
				continue
			}
			filled++
			if out != nil { // nil means that the object opted out
				res = out
			}
			want, err := decode(&res.RNode)
			must(t, err)
			got, err := decode(kyaml.NewRNode(result.Node))
			must(t, err)
			if diff := cmp.Diff(want, got); diff != "" {
				t.Fatalf("object (-Flux +fluxpack):\n%s", diff)
			}
			if retyped := len(result.Retyped) > 0; retyped == holdsOnlyText(want["data"]) {
				t.Fatalf("Flux gives the data %#v, and fluxpack reports as retyped %+v", want["data"], result.Retyped)
			}
		}
	})
	t.Logf("of %d objects, Flux fills in %d", cases, filled)
	if filled < cases/2 || filled > cases*9/10 {
		t.Error("at least half of the substitutions must succeed, and a tenth must fail")
	}
}

// holdsOnlyText reports whether the API server takes data for a ConfigMap's.
func holdsOnlyText(data any) bool {
	values, _ := data.(object)
	for _, value := range values {
		if _, isText := value.(string); !isText && value != nil {
			return false
		}
	}
	return true
}

type substitution struct {
	Manifest string
	Vars     map[string]string
}

func drawSubstitution(t *rapid.T) substitution {
	d := dice{t}
	metadata := "name: a"
	if d.oneIn(8) {
		metadata += fmt.Sprintf(", %s: {kustomize.toolkit.fluxcd.io/substitute: %s}",
			d.pick("labels", "annotations"), d.pick("disabled", "Disabled", "enabled"))
	}
	in := substitution{Manifest: "apiVersion: v1\nkind: ConfigMap\nmetadata: {" + metadata + "}\ndata:\n", Vars: map[string]string{}}
	for _, name := range []string{"A", "B"} {
		if !d.oneIn(8) {
			in.Vars[name] = d.pick("text", "", "8080", "1.10", "true", "no", "null", "010", "2020-01-01", "two words", "two\nlines",
				`"quoted"`, "it's", "a: b", "[a]", "{a: b}", "a # b", "${B}", "*", `back\slash`, "é")
		}
	}
	for key := range 1 + d.roll(2) {
		var value strings.Builder
		for range 1 + d.roll(3) {
			value.WriteString(d.pick("${A}", "${B}", "text", " ", "\n", "$A", "$${A}", "$$", "$", "${A:=x}", "${B:-1}", "${UNSET:=x}",
				"${UNSET:-}", "${UNSET:=${A}}", "${A:=${UNSET}}", "${A:1:2}", "${A/t/x}", "${A^^}", "${#A}", "${A%t}", strings.Repeat("long ", 17)))
			if d.oneIn(32) {
				value.WriteString(d.pick("${UNSET}", "${UNSET^^}", "${#UNSET}", "${A[@]}", "${", "${}", "${A.b}", "${1}", "${A:+x}", "${UNSET:?x}"))
			}
		}
		in.Manifest += fmt.Sprintf("  key%d: %q\n", key, value.String())
	}
	return in
}
