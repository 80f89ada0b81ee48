package flux

import (
	"errors"
	"fmt"
	"strings"
	"testing"

	kyaml "sigs.k8s.io/kustomize/kyaml/yaml"
)

func TestApply(t *testing.T) {
	const (
		configMap  = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a}, data: {k: %q}}"
		optedOut   = "{apiVersion: v1, kind: ConfigMap, metadata: {name: a, labels: {" + SubstituteOptOut + ": disabled}}, data: {k: %q}}"
		deployment = `{apiVersion: apps/v1, kind: Deployment, metadata: {name: a},
			spec: {replicas: "${PORT}", template: {spec: {containers: [{env: [{name: k, value: %q}]}]}}}}`
	)
	vars := map[string]string{"ZONE": "a\n", "PORT": "8080", "ON": "yes", "BROKEN": "x: y: z", "QUOTE": `"`}
	for _, tc := range []struct {
		object, value, wantJSON, wantProblems string
		wantErr                               error
	}{
		{configMap, "in ${ZONE}.", `"in a."`, "[] []", nil},
		{configMap, "${B} ${A} ${B} ${ZONE}", `"${B} ${A} ${B} a"`, "[A B] []", nil},
		{configMap, "$${A} $A ${A:=b}", `"${A} $A b"`, "[] []", nil},
		{optedOut, "${A[@]}", `"${A[@]}"`, "[] []", nil},
		{configMap, "${PORT}", `"k":8080`, "[] [{data.k [PORT] a number}]", nil},
		{configMap, "${ON}", `"k":true`, "[] [{data.k [ON] a boolean}]", nil},
		{configMap, "${QUOTE}${PORT}${QUOTE}", `"k":"8080"`, "[] []", nil},
		{deployment, "${PORT}", `"replicas":8080`, "[] [{spec.template.spec.containers[].env[].value [PORT] a number}]", nil},
		{configMap, "${LIST[@]}", "", "", ErrSyntax},
		{configMap, "${BROKEN}", "", "", ErrYAML},
	} {
		got := Substitute(kyaml.MustParse(fmt.Sprintf(tc.object, tc.value)).YNode(), vars)
		err := got.Err
		if !errors.Is(err, tc.wantErr) {
			t.Errorf("%s: got error %v, want %v", tc.value, err, tc.wantErr)
		}
		if err != nil {
			continue
		}
		data, err := kyaml.NewRNode(got.Node).MarshalJSON()
		var retyped []string
		for _, r := range got.Retyped {
			retyped = append(retyped, fmt.Sprintf("{%s %s %s}", r.Field, r.Variables, r.Into))
		}
		if problems := fmt.Sprint(got.Undefined, retyped); err != nil || !strings.Contains(string(data), tc.wantJSON) ||
			problems != tc.wantProblems {
			t.Errorf("%s: got %s with %s, %v", tc.value, data, problems, err)
		}
	}
}
