package render

import (
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

func TestReplaceChangesNoOtherByte(t *testing.T) {
	const head = "apiVersion: kustomize.toolkit.fluxcd.io/v1 # é\nkind:   Kustomization\n"
	flux := config.Flux{Name: "fleet", Namespace: "flux-system", Replaces: []config.SourceRef{
		{Kind: "GitRepository", Namespace: "flux-system", Name: "flux-system"}, {Kind: "Bucket", Namespace: "old", Name: "b"},
	}}
	const item = "{apiVersion: kustomize.toolkit.fluxcd.io/v1, kind: Kustomization, spec: {sourceRef: "
	const refused = "refused"
	for name, tc := range map[string]struct{ in, want string }{
		"block": {
			"spec:\n  sourceRef:\n    kind: GitRepository # GitRepository\n    name: 'flux-system'\n",
			"spec:\n  sourceRef:\n    kind: OCIRepository # GitRepository\n    name: 'fleet'\n",
		},
		"flow after non-ASCII": {
			"spec: {path: éé, sourceRef: {name: flux-system, kind: GitRepository}}\n",
			"spec: {path: éé, sourceRef: {name: fleet, kind: OCIRepository}}\n",
		},
		"alias": {
			"metadata: {namespace: &ns flux-system}\nspec: {sourceRef: {kind: GitRepository, name: *ns, namespace: *ns}}\n",
			"metadata: {namespace: &ns flux-system}\nspec: {sourceRef: {kind: OCIRepository, name: fleet, namespace: *ns}}\n",
		},
		"other namespace": {
			"metadata: {namespace: old}\r\nspec:\r\n  sourceRef:\r\n    kind: Bucket\r\n    name: b\r\n",
			"metadata: {namespace: old}\r\nspec:\r\n  sourceRef:\r\n    namespace: flux-system\r\n    kind: OCIRepository\r\n    name: fleet\r\n",
		},
		"a tenant's source of the same name": {
			"metadata: {namespace: team}\nspec: {sourceRef: {kind: GitRepository, name: flux-system}}\n",
			"metadata: {namespace: team}\nspec: {sourceRef: {kind: GitRepository, name: flux-system}}\n",
		},
		"JSON's quotes": {
			`metadata: {namespace: old}` + "\n" + `spec: {"sourceRef": {"kind": "Bucket", "name": "b"}}`,
			`metadata: {namespace: old}` + "\n" + `spec: {"sourceRef": {"namespace": "flux-system", "kind": "OCIRepository", "name": "fleet"}}`,
		},
		"rare line ends": {
			"# pasted\u2028\nspec:\r  sourceRef: {kind: GitRepository, name: flux-system}\n\n",
			"# pasted\u2028\nspec:\r  sourceRef: {kind: OCIRepository, name: fleet}\n\n",
		},
		"merged list": {
			"spec: {sourceRef: {<<: [{kind: GitRepository}, {<<: {name: flux-system}}]}}\n",
			"spec: {sourceRef: {<<: [{kind: OCIRepository}, {<<: {name: fleet}}]}}\n",
		},
		"merge of itself":           {"spec: &s {<<: *s}\n", "spec: &s {<<: *s}\n"},
		"anchor named as its value": {"spec: {sourceRef: {kind: GitRepository, name: &flux-system flux-system}}\n", refused},
		"anchor shared with another source": {
			"---\nkind: List\nitems:\n- " + item + "{kind: &k GitRepository, name: flux-system}}}\n- " + item + "{kind: *k, name: team}}}\n",
			refused,
		},
		"shared anchor": {"spec: {sourceRef: {kind: GitRepository, name: &n flux-system}, targetNamespace: *n}\n", refused},
	} {
		files, err := tree.New([]tree.File{{Path: "ks.yaml", Data: []byte("\ufeff" + head + tc.in)}})
		if err != nil {
			t.Fatal(err)
		}
		got := refused
		if files, _, err = Replace(files, config.Artifact{Flux: flux}, nil, yamldoc.NewParser(limit.Limits{})); err == nil {
			f, _ := files.File("ks.yaml")
			got = strings.TrimPrefix(string(f.Data), "\ufeff"+head)
		}
		if got != tc.want {
			t.Errorf("%s: got\n%s\nwant\n%s", name, got, tc.want)
		}
	}
}
