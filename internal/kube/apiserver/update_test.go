package apiserver

import (
	"testing"
)

func TestUpdate(t *testing.T) {
	plain := deploymentOf("", "", "")
	set := edit(deploymentOf("volumeClaimTemplates: [{metadata: {name: d}, spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 1Gi}}}}],", "", ""), "Deployment", "StatefulSet")
	claim := object("v1", "PersistentVolumeClaim", "spec: {accessModes: [ReadWriteOnce], resources: {requests: {storage: 2Gi}}}")
	frozen := object("v1", "Secret", "immutable: true, stringData: {a: b}")
	binding := object("rbac.authorization.k8s.io/v1", "RoleBinding", "roleRef: {kind: Role, name: a}")
	const fixed = " cannot be changed once the object exists"
	s := widgetServer(t, widgets)
	for name, c := range map[string][3]string{
		"image":            {plain, edit(plain, "nginx", "httpd"), ""},
		"selector":         {plain, edit(plain, "app:", "name:"), "immutable: spec.selector" + fixed},
		"invalid next":     {plain, deploymentOf("replicas: -1,", "", ""), ""},
		"invalid held":     {deploymentOf("replicas: -1,", "", ""), edit(plain, "app:", "name:"), ""},
		"kept default":     {plain, deploymentOf("strategy: {type: Recreate},", "", ""), "immutable: spec.strategy.rollingUpdate is kept from the object in the cluster"},
		"unknown next":     {plain, edit(plain, "app: web", "app: '${A}'", "'web'", "'${A}'"), ""},
		"unknown held":     {edit(plainJob, "nginx", "'${I}'"), plainJob, ""},
		"beside unknown":   {edit(plain, "nginx", "'${I}'"), edit(plain, "nginx", "'${J}'", "app:", "name:"), "immutable: spec.selector"},
		"job's suspend":    {plainJob, edit(plainJob, "{template", "{suspend: true, parallelism: 2, template"), ""},
		"job's template":   {plainJob, edit(plainJob, "nginx", "httpd"), "immutable: spec.template" + fixed},
		"claim templates":  {set, edit(set, "1Gi", "2Gi", "nginx", "httpd"), "immutable: spec.volumeClaimTemplates" + fixed},
		"claim grows":      {claim, edit(claim, "2Gi", "3Gi"), ""},
		"claim shrinks":    {claim, edit(claim, "2Gi", "1Gi"), "immutable: spec.resources.requests.storage cannot shrink"},
		"claim's mode":     {claim, edit(claim, "Once", "Many"), "immutable: spec.accessModes" + fixed},
		"service's type":   {serviceOf("type: LoadBalancer, externalTrafficPolicy: Local,"), serviceOf(""), ""},
		"becomes balancer": {serviceOf(""), serviceOf("type: LoadBalancer, externalTrafficPolicy: Local,"), ""},
		"becomes external": {serviceOf(""), serviceOf("type: ExternalName, externalName: a.io,"), ""},
		"address omitted":  {serviceOf("clusterIP: 10.0.0.9,"), serviceOf(""), ""},
		"address named":    {serviceOf(""), serviceOf("clusterIP: 10.0.0.9,"), ""},
		"becomes headless": {serviceOf(""), serviceOf("clusterIP: None,"), "immutable: spec.clusterIP" + fixed},
		"secret":           {frozen, edit(frozen, "a: b", "a: c"), "immutable: stringData cannot be changed, because"},
		"encrypted":        {frozen, edit(frozen, "stringData: {a: b", "data: {a: 'ENC[x]'"), ""},
		"role":             {binding, edit(binding, "name: a", "name: b"), "immutable: roleRef" + fixed},
		"scope":            {widgets, edit(widgets, "Namespaced", "Cluster"), "immutable: spec.scope" + fixed},
		"transition":       {widget("size: 1, tier: gold"), widget("size: 2, tier: silver"), "immutable: spec.tier is fixed"},
		"no transition":    {widget("size: 1, tier: silver"), widget("size: 2, tier: '${T}'"), ""},
	} {
		expect(t, name, s.Update(parse(t, c[0]), parse(t, c[1])), c[2])
	}
}
