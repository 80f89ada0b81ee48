package builder

import (
	"fmt"
	"strings"
	"testing"

	"sigs.k8s.io/kustomize/api/resource"
)

const binding = `apiVersion: v1
kind: ServiceAccount
metadata: {name: robot, namespace: old}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata: {name: b, annotations: {z: 1, a: "on"}} # a comment
subjects: [{kind: ServiceAccount, name: robot, namespace: old}]
`

// The differential test shows that an assembly agrees with Flux. This one shows when there is one, and that even the
// order of keys, the styles and the comments are those of a run of kustomize.
func TestCommonBuildsNeedNoRunOfKustomize(t *testing.T) {
	const rename = `patches: [{target: {kind: Pod}, patch: '[{"op": "replace", "path": "/metadata/name", "value": "q"}]'}]`
	for name, tt := range map[string]struct {
		files     files
		spec      string
		assembled bool
	}{
		"a scan":          {files{"app/a.yaml": cm("a"), "app/sub/b.yaml": binding, "app/k/K": "resources: [p.yaml]", "app/k/p.yaml": pod}, "", true},
		"targetNamespace": {files{"app/a.yaml": binding, "app/n.yaml": "apiVersion: v1\nkind: Namespace\nmetadata: {name: n}"}, "targetNamespace: t", true},
		"an overlay": {files{
			"app/K": "resources: [../base]\ncomponents: [../c]\nnamespace: n\nimages: [{name: app, newTag: '2'}]", "base/K": "resources: [p.yaml]",
			"base/p.yaml": pod, "c/K": component + "patches: [{path: p.yaml}]", "c/p.yaml": podPatch,
		}, "", true},
		"patches of the spec": {
			files{"app/p.yaml": pod, "app/a.yaml": cm("a")},
			fmt.Sprintf(`patches: [{target: {kind: Pod}, patch: %q}, {target: {name: a}, patch: '[{"op": "add", "path": "/x", "value": 1}]'}]`, podPatch),
			true,
		},
		"a rename":    {files{"app/p.yaml": pod}, rename, false},
		"a prefix":    {files{"app/p.yaml": pod}, "namePrefix: a-", false},
		"a generator": {files{"app/K": "resources: [p.yaml]\nconfigMapGenerator: [{name: c}]", "app/p.yaml": pod}, "", false},
	} {
		t.Run(name, func(t *testing.T) {
			result := buildApp(t, tt.files, tt.spec)
			if err := result.Err(); err != nil {
				t.Fatal(err)
			}
			defer schema.hold(true, false)()
			got, err := result.build.assemble("app", nil)
			if (err == nil) != tt.assembled {
				t.Fatalf("the assembly's error is %v", err)
			}
			want, _ := result.build.kustomize("app", nil)
			if tt.assembled && textOf(got) != textOf(want) {
				t.Errorf("got\n%s\nwant\n%s", textOf(got), textOf(want))
			}
		})
	}
}

func textOf(objects []*resource.Resource) string {
	var texts []string
	for _, r := range objects {
		texts = append(texts, r.MustString())
	}
	return strings.Join(texts, "---\n")
}
