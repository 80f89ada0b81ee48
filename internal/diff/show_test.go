package diff_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/cluster"
	"github.com/fluxpack/fluxpack/internal/diff"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

func TestMaskKeepsObjectsWellFormed(t *testing.T) {
	const secret = "stringData: {a: hunter22, pin: '424242', same: my-name}\ndata: {b: c2VzYW1lLTE=}"
	other := version(t, files{"a/s.yaml": object("Secret", "s", secret)})
	for _, c := range [][3]string{
		{"Secret", secret, `"stringData":{"a":"(masked)","pin":"(masked)","same":"(masked)"},"data":{"b":"KG1hc2tlZCk="}`},
		{"Secret", "data: {a: 'ENC[AES256_GCM,data:eA==,type:str]'}\nsops: {mac: m, age: [{enc: e}]}", `"data":{"a":"KG1hc2tlZCk="}`},
		{"ConfigMap", "data: {z: as sesame-1, a: plain}\nbinaryData: {b: c2VzYW1lLTE=}", `"data":{"z":"as (masked)","a":"plain"},"binaryData":{"b":"KG1hc2tlZCk="}`},
		{"Thing", "spec: {port: 424242, password: 7, selector: {a: hunter22}}", `"spec":{"port":0,"password":0,"selector":{"a":"masked"}}`},
		{"Thing", "spec: {i: 'ENC[AES256_GCM,data:eA==,type:int]', b: 'ENC[AES256_GCM,data:eA==,type:bool]'}", `"spec":{"i":0,"b":false}`},
		{"Thing", "spec: {stringData: [a, {b: c}], args: [--token, x, -v]}", `"spec":{"stringData":["(masked)",{"b":"(masked)"}],"args":["--token","(masked)","-v"]}`},
		{
			"CustomResourceDefinition",
			`spec: {openAPIV3Schema: {description: "kind: Secret\ntoken: a JWT", properties: {stringData: {type: object, default: hunter22}}}}`,
			`"spec":{"openAPIV3Schema":{"description":"kind: Secret\ntoken: a JWT","properties":{"stringData":{"type":"object","default":"(masked)"}}}}`,
		},
	} {
		set := version(t, files{"a/x.yaml": object(c[0], "my-name", c[1])})
		objects := slices.Collect(cluster.ObjectsOf(set.Owners))
		shown, err := diff.Mask(t.Context(), objects, []*cluster.Set{set, other}, set.Artifact.Content.Parser)
		if err != nil || len(shown) != 1 {
			t.Fatalf("%s: %d objects, %v", c[1], len(shown), err)
		}
		got, _, err := yamldoc.Print(shown[0])
		if err != nil || !strings.HasSuffix(string(got), "}},"+c[2]+"}") || !strings.Contains(string(got), `"name":"my-name"`) {
			t.Errorf("%s:\n got %s (%v)\nwant %s", c[1], got, err, c[2])
		}
	}
}
