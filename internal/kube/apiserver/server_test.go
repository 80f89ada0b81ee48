package apiserver

import (
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// parse takes every scalar and key that has "${" or "ENC[" for unknown.
func parse(t *testing.T, text string) Object {
	t.Helper()
	file := yamldoc.NewParser(limit.Limits{}).Parse([]byte(text))
	if err := file.Err(); err != nil {
		t.Fatal(err)
	}
	o := Object{Node: file.Roots()[0]}
	for at, n := range yamldoc.Walk(o.Node) {
		if strings.Contains(n.Value+lastOf(at).Key, "${") || strings.Contains(n.Value, "ENC[") {
			o.Unknown = append(o.Unknown, at)
		}
	}
	return o
}

func show(faults []Fault) string {
	var lines []string
	for _, f := range faults {
		line := fmt.Sprintf("%s%s %s <%s> %s", []string{"", "unknown: ", "dropped: ", "immutable: ", "unjudged:"}[f.Cause], f.Path, f.Problem, f.Value, f.Remedy)
		if f.DependsOnVersion {
			line = "maybe " + line
		}
		lines = append(lines, line)
	}
	return strings.Join(lines, "\n")
}

// expect compares faults with one line of want each, which is the start of what show gives.
func expect(t *testing.T, name string, faults []Fault, want string) {
	t.Helper()
	got := show(faults)
	if (got == "") != (want == "") || !slices.EqualFunc(strings.Split(got, "\n"), strings.Split(want, "\n"), strings.HasPrefix) {
		t.Errorf("%s:\n got %s\nwant %s", name, got, want)
	}
}

func object(apiVersion, kind, body string) string {
	return fmt.Sprintf("{apiVersion: %s, kind: %s, metadata: {name: web}, %s}", apiVersion, kind, body)
}

// edit replaces texts in pairs.
func edit(text string, pairs ...string) string { return strings.NewReplacer(pairs...).Replace(text) }

func deploymentOf(spec, pod, container string) string {
	return object("apps/v1", "Deployment", "spec: {"+spec+" selector: {matchLabels: {app: web}}, template: {metadata: {labels: {app: 'web'}}, spec: {"+
		pod+" containers: [{"+container+" name: c, image: nginx}]}}}")
}

func serviceOf(spec string) string {
	return object("v1", "Service", "spec: {"+spec+" ports: [{port: 80}]}")
}

func labelled(labels string) string {
	return edit(object("v1", "ConfigMap", ""), "name: web", "name: web, labels: "+labels)
}

const (
	container = "spec.template.spec.containers[0]"
	mount     = "volumeMounts: [{name: data, mountPath: /d}],"
)

var plainJob = object("batch/v1", "Job", "spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: nginx}]}}}")

func TestCreate(t *testing.T) {
	plain := deploymentOf("", "", "")
	for name, c := range map[string][2]string{
		"valid":               {deploymentOf("replicas: 2.0, strategy: ~,", "", "securityContext: {privileged: true}, resources: {limits: {cpu: 0.5}},"), ""},
		"job":                 {plainJob, ""},
		"local balancer":      {serviceOf("type: LoadBalancer, externalTrafficPolicy: Local,"), ""},
		"headless":            {serviceOf("clusterIP: None,"), ""},
		"status":              {object("v1", "ConfigMap", "status: {x: 1}, data: {a: ~, b: 2024-01-02, c: yes}"), ""},
		"annotation":          {edit(plain, "name: web", "name: web, annotations: {port: 9090}"), ""},
		"cluster scope":       {edit(object("v1", "Namespace", ""), "name: web", "name: web, namespace: X_"), ""},
		"no strategy":         {object("v1", "Node", "spec: {unschedulable: 3}"), "spec.unschedulable must be true or false, not a number"},
		"quoted number":       {deploymentOf("replicas: '2',", "", ""), "spec.replicas must be a whole number, not a string <2> remove the quotes"},
		"unknown field":       {deploymentOf("replica: 2,", "", ""), "unknown: spec.replica is not a field of Deployment <> did you mean replicas?"},
		"beside a type":       {deploymentOf("replica: 2, paused: 1,", "", ""), "spec.paused must be\nspec.replica is not a field"},
		"in a role":           {object("rbac.authorization.k8s.io/v1", "Role", "rules: [{apiGroups: [''], resources: [pods], verbs: [get], resourceName: [a]}]"), "rules[0].resourceName is not a field"},
		"misspelt required":   {edit(plain, "image:", "imag:"), container + ".imag is not a field of Deployment <> did you mean image?"},
		"missing":             {edit(plain, ", image: nginx", ""), container + ".image is required <> add it"},
		"no selector":         {edit(plain, "selector: {matchLabels: {app: web}},", ""), "spec.selector is required"},
		"selector":            {edit(plain, "'web'", "other"), "spec.template.metadata.labels does not match spec.selector"},
		"label type":          {labelled("{a: 1, b: c}"), "dropped: metadata.labels.a is a number, so Flux drops all of the object's labels <1> quote it"},
		"label value":         {labelled("{a.b/c: 'x y'}"), "metadata.labels[a.b/c] must have only letters"},
		"label key":           {labelled("{'a b': c}"), "metadata.labels[a b] must be named with only"},
		"template label":      {edit(plain, "'web'", "web, v: 'x y'"), "spec.template.metadata.labels.v must have only"},
		"name":                {edit(plain, "name: web", "name: A_b"), "metadata.name must have only lower-case letters"},
		"role name":           {edit(object("rbac.authorization.k8s.io/v1", "Role", ""), "web", "a/b"), "metadata.name may not contain '/'"},
		"long job name":       {edit(plainJob, "web", strings.Repeat("a", 64)), "metadata.name must be no more than 63"},
		"enum":                {deploymentOf("", "", "imagePullPolicy: always,"), container + ".imagePullPolicy has a value that is not supported <always> did you mean Always?"},
		"quantity":            {deploymentOf("", "", "resources: {limits: {memory: 1GB}},"), container + ".resources.limits.memory must be a quantity"},
		"env twice":           {deploymentOf("", "", "env: [{name: A}, {name: B}, {name: A}],"), container + ".env[2].name repeats the name of an earlier entry <A>"},
		"port twice":          {deploymentOf("", "", "ports: [{containerPort: 80}, {containerPort: 80, protocol: TCP}, {containerPort: 80, protocol: UDP}],"), container + ".ports[1].containerPort repeats the containerPort and protocol"},
		"mount":               {deploymentOf("", "", mount), container + ".volumeMounts[0].name names no volume"},
		"faulty volume":       {deploymentOf("", "volumes: [{name: data, nfs: {server: s, path: p}}],", mount), "spec.template.spec.volumes[0].nfs.path must be an absolute path"},
		"port range":          {edit(serviceOf(""), "80", "70000"), "spec.ports[0].port must be between 1 and 65535"},
		"cluster IP":          {serviceOf("clusterIP: none,"), "spec.clusterIP must be a valid IP"},
		"two families":        {serviceOf("ipFamilies: [IPv4, IPv6],"), "spec.ipFamilyPolicy must be RequireDualStack"},
		"base64":              {object("v1", "Secret", "data: {a: 'hunter2!'}"), "data.a must be base64"},
		"tls":                 {object("v1", "Secret", "type: kubernetes.io/tls, stringData: {tls.crt: a}"), "stringData[tls.key] is required"},
		"secret's parser":     {object("v1", "Secret", "type: kubernetes.io/dockerconfigjson, stringData: {.dockerconfigjson: hunter2}"), "stringData[.dockerconfigjson] does not have the form that the Secret's type asks for <hunter2> correct it"},
		"api service":         {object("apiregistration.k8s.io/v1", "APIService", "spec: {group: a.io, version: v1, groupPriorityMinimum: 1, versionPriority: 1}"), "metadata.name must be"},
		"pod's token":         {object("v1", "Pod", "spec: {containers: [{name: c, image: a}], volumes: [{name: t, projected: {sources: [{serviceAccountToken: {path: t}}]}}]}"), ""},
		"empty for default":   {object("autoscaling/v2", "HorizontalPodAutoscaler", "spec: {scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: a}, maxReplicas: 2, behavior: {scaleUp: {policies: []}}}"), ""},
		"no list key":         {object("v1", "ServiceAccount", "secrets: [{}]"), "secrets[0].name is required"},
		"misspelt list key":   {object("v1", "ServiceAccount", "secrets: [{nme: a}]"), "secrets[0].nme is not a field"},
		"pod security":        {edit(object("v1", "Namespace", ""), "name: web", "name: web, labels: {pod-security.kubernetes.io/enforce: strict}"), "metadata.labels[pod-security.kubernetes.io/enforce] must be one of privileged, baseline, restricted"},
		"enum's effects":      {serviceOf("type: loadbalancer, loadBalancerClass: a.io/b,"), "spec.type has a value that is not supported"},
		"port for a map":      {object("networking.k8s.io/v1", "Ingress", "spec: {defaultBackend: {service: {name: a, port: 80}}}"), "spec.defaultBackend.service.port must be a map"},
		"restart policy":      {edit(plainJob, "restartPolicy: Never,", ""), "spec.template.spec.restartPolicy is required <> use one of OnFailure, Never"},
		"definition's status": {widgets + "status: {storedVersions: v1}", "status.storedVersions must be a list"},
		"definition's rule":   {edit(widgets, "self.max", "self.most"), "spec.versions[0].schema.openAPIV3Schema.properties.spec.x-kubernetes-validations[0].rule is not valid CEL, at line 1, column 18: undefined field 'most'"},
		"newer feature":       {deploymentOf("", "", "restartPolicy: Never,"), ""},
		"definition":          {widgets, ""},
		"definition's name":   {edit(widgets, "widgets.example", "widget.example"), "metadata.name must be"},
		"not structural":      {edit(widgets, "host: {type: string,", "host: {"), "spec.versions[0].schema.openAPIV3Schema.properties.spec.properties.host.type is required"},
	} {
		expect(t, name, Server{}.Create(parse(t, c[0])), c[1])
	}
}

func TestSubstitutedAnnotation(t *testing.T) {
	o := parse(t, edit(plainJob, "name: web", "name: web, annotations: {port: 9090}"))
	o.Substituted = true
	expect(t, "number", Server{}.Create(o), "metadata.annotations.port must be a string, not a number <9090> quote it")
}

// The end-to-end tests hold the same faults against helm-controller.
func TestSentByHelm(t *testing.T) {
	const env = "spec.template.spec.containers[0].env"
	for name, c := range map[string]struct{ text, serverSide, clientSide string }{
		"unknown field": {deploymentOf("replica: 2,", "", ""), "spec.replica is not a field", "unknown: spec.replica is not a field"},
		"env twice":     {deploymentOf("", "", "env: [{name: A}, {name: A}],"), env + "[1].name repeats", ""},
		"label":         {labelled("{a: 1}"), "metadata.labels.a must be a string", "metadata.labels.a must be a string"},
		"null label":    {labelled("{a: null}"), "", ""},
		"annotation":    {labelled("{}, annotations: {a: true}"), "metadata.annotations.a must be a string", "metadata.annotations.a must be a string"},
	} {
		o := parse(t, c.text)
		o.Sender = HelmServerSide
		expect(t, name, Server{}.Create(o), c.serverSide)
		o.Sender = HelmClientSide
		expect(t, name+", client-side", Server{}.Create(o), c.clientSide)
	}
}

// Each case must pass as it is, and must not hide a fault elsewhere.
func TestUnknown(t *testing.T) {
	plain := deploymentOf("", "", "")
	for name, text := range map[string]string{
		"typed":           deploymentOf("replicas: '${N}', paused: '${P}',", "", "ports: [{containerPort: '${A}'}, {containerPort: '${B}'}], resources: '${R}', args: '${L}',"),
		"name":            edit(plain, "name: web", "name: '${N}_x', namespace: '${NS}'"),
		"selector":        edit(plain, "app: web", "app: '${A}'"),
		"label":           edit(plain, "'web'", "'${A}'"),
		"label key":       edit(plain, "app: 'web'", "'${K}': web"),
		"all labels":      edit(plain, "{app: 'web'}", "'${L}'"),
		"volume name":     deploymentOf("", "volumes: [{name: '${V}', emptyDir: {}}],", mount),
		"volume's field":  deploymentOf("", "volumes: [{name: data, nfs: {server: s, path: '${P}'}}],", mount),
		"all volumes":     deploymentOf("", "volumes: '${V}',", mount),
		"limit":           deploymentOf("", "", "resources: {requests: {memory: 4Gi}, limits: {memory: '${M}'}},"),
		"request":         deploymentOf("", "", "resources: {requests: {cpu: '${C}'}, limits: {cpu: 100m}},"),
		"discriminator":   serviceOf("type: '${T}', externalTrafficPolicy: Local, loadBalancerClass: a.io/b,"),
		"ciphertext":      object("v1", "Secret", "type: kubernetes.io/dockerconfigjson, data: {.dockerconfigjson: 'ENC[x]'}, sops: {mac: 'ENC[y]'}"),
		"secret's key":    object("v1", "Secret", "type: kubernetes.io/tls, stringData: {tls.crt: a, '${K}': b}"),
		"schedule":        object("batch/v1", "CronJob", "spec: {schedule: '${S}', timeZone: '${TZ}', jobTemplate: {spec: {template: {spec: {restartPolicy: Never, containers: [{name: c, image: '${I}'}]}}}}}"),
		"definition":      edit(widgets, "group: example.com", "group: '${G}'"),
		"custom":          widget("size: '${S}', tier: '${T}', host: '${H}', port: '${P}', max: 0, tags: ['${A}', '${B}']"),
		"custom's choice": widget("size: 1, peer: {kind: '${K}', ip: a}"),
		"custom's key":    widget("'${K}': 1"),
	} {
		s := widgetServer(t, widgets)
		expect(t, name, s.Create(parse(t, text)), "")
		expect(t, name+", and a fault", s.Create(parse(t, strings.Replace(text, "metadata: {", "metadata: {labels: {a: 'x y'}, ", 1))), "metadata.labels.a must have only")
	}
	expect(t, "mount", Server{}.Create(parse(t, deploymentOf("replicas: '${N}',", "", "workingDir: '${D}',"+mount))), container+".volumeMounts[0].name names no volume")
}

func TestVersions(t *testing.T) {
	// This value is allowed by default since 1.34.
	gated := parse(t, serviceOf("trafficDistribution: PreferSameNode,"))
	const refusal = "maybe spec.trafficDistribution has a value that is not supported"
	var wg sync.WaitGroup
	for range 4 {
		for minor, want := range map[int]string{29: refusal, 33: refusal, 34: "", 40: ""} {
			wg.Go(func() { expect(t, fmt.Sprint(minor), Server{Minor: minor}.Create(gated), want) })
		}
	}
	wg.Wait()
	newer := Server{Minor: Newest + 1}
	expect(t, "field", newer.Create(parse(t, deploymentOf("novel: 1,", "", ""))), "maybe unknown: spec.novel")
	expect(t, "enum", newer.Create(parse(t, serviceOf("type: Novel,"))), "maybe spec.type")
	expect(t, "type", newer.Create(parse(t, deploymentOf("replicas: x,", "", ""))), "spec.replicas")
}

func TestEqualRequestsAreJudgedOnce(t *testing.T) {
	text := deploymentOf("replicas: many, extra: 1,", "", "")
	first := Server{}.Create(parse(t, text))
	// Faults that were found once share the memory of their paths.
	again := Server{}.Create(parse(t, "# a comment\n"+edit(text, "many", "'many'")))
	if len(first) != 2 || &again[0].Path[0] != &first[0].Path[0] {
		t.Fatalf("got %s\nand then anew %s", show(first), show(again))
	}
	for name, change := range map[string]func(*Server, *Object){
		"a value":     func(_ *Server, o *Object) { *o = parse(t, edit(text, "many", "2")) },
		"an unknown":  func(_ *Server, o *Object) { o.Unknown = []yamldoc.Path{yamldoc.Keys("spec", "replicas")} },
		"the sender":  func(_ *Server, o *Object) { o.Sender = HelmClientSide },
		"the version": func(s *Server, _ *Object) { s.Minor = Newest + 1 },
	} {
		s, o := Server{}, parse(t, text)
		change(&s, &o)
		if got := show(s.Create(o)); got != show(s.judge(o)) || got == show(first) {
			t.Errorf("with %s changed: %s", name, got)
		}
	}
}
