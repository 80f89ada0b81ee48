package differential_test

import (
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"pgregory.net/rapid"

	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// A treeMaker writes an artifact that is mostly sound. It never writes a remote
// reference, which Flux's build would fetch.
type treeMaker struct {
	dice
	files map[string]string
	names int
	// simple keeps to the settings for which fluxpack needs no run of kustomize.
	simple bool
}

func drawTree(t *rapid.T) input {
	m := &treeMaker{dice: dice{t}, files: map[string]string{}}
	m.simple = m.oneIn(2)
	dir := m.pick("app", ".", "clusters/production")
	m.directory(dir, 2, m.oneIn(2))
	in := input{files: m.files, dir: dir, spec: m.spec(dir)}
	if m.oneIn(50) {
		in.dir = m.pick(append([]string{"missing"}, slices.Sorted(maps.Keys(m.files))...)...)
	}
	return in
}

func (m *treeMaker) name(stem string) string {
	m.names++
	return fmt.Sprint(stem, m.names)
}

// write adds a file to dir and returns its name.
func (m *treeMaker) write(dir, name, data string) string {
	m.files[path.Join(dir, name)] = data
	return name
}

func (m *treeMaker) directory(dir string, depth int, kustomized bool) {
	var resources []string
	// Beside the directory "web", these names sort differently as paths and in a walk.
	for _, name := range []string{"web.yaml", "web-x.yml", "Z.yaml", ".hidden.yaml"} {
		if name == "web.yaml" && !m.oneIn(8) || m.oneIn(4) {
			resources = append(resources, m.write(dir, name, m.manifest()))
		}
	}
	if m.oneIn(6) {
		data := fmt.Sprintf(`{"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": %q}}`, m.name("json"))
		resources = append(resources, m.write(dir, m.pick("data.json", "data.YAML", "data.txt"), data))
	}
	if m.oneIn(8) {
		m.write(dir, m.pick("README.md", "values.yaml", "notes.yml.bak"),
			m.pick("", "# nothing\n", "replicas: 2\n", "- a\n", "a: [\n", "prose\n", "{}\n", "null\n"))
	}
	for _, sub := range []string{"web", ".config", "dir.yaml"} {
		if depth > 0 && m.oneIn(5) {
			m.directory(path.Join(dir, sub), depth-1, kustomized && !m.oneIn(16) || m.oneIn(3))
			resources = append(resources, m.pick("", "./")+sub+m.pick("", "/"))
		}
	}
	if !kustomized {
		return
	}
	if depth > 0 && m.oneIn(4) {
		base := m.name("bases/base")
		m.directory(base, depth-1, true)
		resources = append(resources, tree.Rel(dir, base))
	}
	if m.oneIn(24) {
		resources = append(resources, m.pick("missing.yaml", "../../../../../../outside", "/web.yaml", ".", "..", "web.yaml", ""))
	}
	if m.oneIn(2) {
		slices.Reverse(resources)
	}
	text := m.pick("", "apiVersion: kustomize.config.k8s.io/v1beta1\nkind: Kustomization\n") +
		fmt.Sprintf("%s: %s\n", m.pick("resources", "resources", "resources", "bases"), quoted(resources))
	if m.oneIn(6) {
		text += fmt.Sprintf("components: [%q]\n", m.component(dir))
	}
	text += m.fields(dir)
	m.write(dir, m.pick("kustomization.yaml", "kustomization.yaml", "kustomization.yml", "Kustomization"), text)
	if m.oneIn(50) {
		m.write(dir, "kustomization.yml", m.pick("resources: []\n", "", "# nothing\n"))
	}
}

// component writes a component and returns the path to it from dir.
func (m *treeMaker) component(from string) string {
	dir := m.name("components/c")
	m.write(dir, "kustomization.yaml", "apiVersion: kustomize.config.k8s.io/v1alpha1\nkind: Component\n"+
		fmt.Sprintf("resources: [%s]\n", m.write(dir, "extra.yaml", m.manifest()))+m.fields(dir))
	return tree.Rel(from, dir)
}

// fields returns the generators and transformers of a kustomization.
func (m *treeMaker) fields(dir string) string {
	var text strings.Builder
	for _, field := range []string{
		"namespace: team", "namePrefix: pre-", "nameSuffix: -post",
		"commonAnnotations: {owner: team}", "labels: [{pairs: {tier: web}, includeSelectors: true}]",
		"images: [{name: nginx, newName: mirror/nginx, newTag: '1.0'}, {name: redis, digest: 'sha256:abc'}]",
		"generatorOptions: {disableNameSuffixHash: true}",
	} {
		if m.oneIn(5) && m.allows(field) {
			text.WriteString(field + "\n")
		}
	}
	if m.oneIn(4) && !m.simple {
		fmt.Fprintf(&text, "%s: [{name: settings, literals: [a=1], files: [%s], envs: [%s]}]\n",
			m.pick("configMapGenerator", "secretGenerator"),
			m.pick("", "key=")+m.write(dir, "app.conf", m.pick("text\n", "\xff\x00")), m.write(dir, "app.env", "# note\nB=2\n"))
	}
	if m.oneIn(4) {
		patch := m.patch()
		if m.oneIn(2) {
			fmt.Fprintf(&text, "patches: [{path: %s, target: %s}]\n", m.write(dir, "patch.yaml", patch), m.target())
		} else {
			fmt.Fprintf(&text, "patches: [{patch: %q, target: %s}]\n", patch, m.target())
		}
	}
	if m.oneIn(10) && !m.simple {
		fmt.Fprintf(&text, "transformers: [%s]\n", m.write(dir, "labeler.yaml", "apiVersion: builtin\nkind: LabelTransformer\n"+
			"metadata: {name: labeler}\nlabels: {by: file}\nfieldSpecs: [{path: metadata/labels, create: true}]\n"))
	}
	if m.oneIn(6) && !m.simple {
		text.WriteString(m.pick("buildMetadata: [originAnnotations]", "buildMetadata: [managedByLabel]", "sortOptions: {order: legacy}",
			"commonLabels: {old: style}", "unknown: field", "NameSuffix: -case", "replicas: [{name: missing, count: 2}]",
			"crds: []", "patchesStrategicMerge: [missing.yaml]", "metadata: {name: named}", "namespace: 7") + "\n")
	}
	return text.String()
}

func (m *treeMaker) allows(field string) bool {
	key, _, _ := strings.Cut(field, ":")
	return !m.simple || slices.Contains([]string{"namespace", "targetNamespace", "images", "patches"}, key)
}

func (m *treeMaker) patch() string {
	if m.oneIn(16) {
		return "- {op: remove, path: /missing}\n"
	}
	return m.pick(
		"- {op: add, path: /patched, value: yes}\n",
		"- {op: add, path: /metadata/"+m.pick("name", "namespace")+", value: own}\n",
		"apiVersion: v1\nkind: Any\nmetadata: {name: any, labels: {patched: merge}}\n",
		"apiVersion: apps/v1\nkind: Deployment\nmetadata: {name: any}\nspec: {template: {spec: {containers: [{name: side, image: redis}]}}}\n",
		"apiVersion: v1\nkind: Any\nmetadata: {name: any}\n$patch: delete\n",
	)
}

func (m *treeMaker) target() string {
	return m.pick("{kind: Deployment}", "{kind: ConfigMap, version: v1}", "{group: apps}", "{name: 'o.*[12]'}",
		"{labelSelector: tier=web}", "{annotationSelector: owner}", "{namespace: own}")
}

// manifest returns a file of one or more objects.
func (m *treeMaker) manifest() string {
	text := m.object()
	switch m.roll(8) {
	case 5, 6:
		text += m.pick("---\n", "--- # next\n", "---\n# nothing\n---\n", "---\n---\n") + m.object()
	case 7:
		item := func(object string) string {
			return "- " + strings.ReplaceAll(strings.TrimSuffix(object, "\n"), "\n", "\n  ") + "\n"
		}
		text = "apiVersion: v1\nkind: " + m.pick("List", "ConfigMapList") + "\nitems:\n" + item(text) + item(m.object())
	}
	if m.oneIn(12) {
		text = m.pick("\ufeff", "---\n", "# head\n") + strings.ReplaceAll(text, "\n", m.pick("\n", "\r\n"))
	}
	return text
}

func (m *treeMaker) object() string {
	metadata := "metadata:\n  name: " + m.name("o") + "\n"
	if m.oneIn(4) {
		metadata += "  " + m.pick("namespace: own", "labels: {tier: web}", "annotations: {config.kubernetes.io/local-config: 'true'}",
			"annotations: {owner: me, count: 1}", "annotations: {}") + "\n"
	}
	if m.oneIn(12) {
		return m.referredTo()
	}
	if m.oneIn(64) {
		return m.pick("apiVersion: v1\nkind: ConfigMap\nmetadata: {name: o1}\n", "apiVersion: v1\nkind: ConfigMap\n",
			"kind: ConfigMap\n"+metadata,
			"apiVersion: v1\n"+metadata, "apiVersion: v1\nkind: ConfigMap\n"+metadata+"data: {a: b, a: c}\n")
	}
	return m.pick(
		"apiVersion: v1\nkind: ConfigMap\ndata: {a: &text '1', b: *text, c: 'on'}\n",
		"apiVersion: apps/v1\nkind: Deployment\nspec:\n  template:\n    spec:\n      containers:\n"+
			"      - {name: main, image: 'nginx:0.9', envFrom: [{configMapRef: {name: settings}}, {secretRef: {name: settings}}]}\n",
		"apiVersion: v1\nkind: Service\nspec: {selector: {app: web}, ports: [{port: 80}]}\n",
		"apiVersion: rbac.authorization.k8s.io/v1\nkind: ClusterRoleBinding\nsubjects: [{kind: ServiceAccount, name: default}]\n",
		"apiVersion: rbac.authorization.k8s.io/v1\nkind: "+m.pick("RoleBinding", "ClusterRoleBinding")+
			"\nsubjects: [{kind: ServiceAccount, name: shared"+m.pick("", ", namespace: own", ", namespace: team")+"}]\n",
		"apiVersion: admissionregistration.k8s.io/v1\nkind: MutatingWebhookConfiguration\n"+
			"webhooks: [{clientConfig: {service: {name: shared, namespace: "+m.pick("default", "own")+"}}}]\n",
		"apiVersion: example.com/v1\nkind: Widget\nspec: {a: yes, b: 010, c: 1e3, d: ~, e: 2020-01-01}\n",
		"apiVersion: admissionregistration.k8s.io/v1\nkind: ValidatingAdmissionPolicy\n",
	) + metadata
}

// referredTo returns an object whose name others mention, and may share.
func (m *treeMaker) referredTo() string {
	return fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: shared%s}\n",
		m.pick("ServiceAccount", "Service", "Namespace"), m.pick("", ", namespace: own", ", namespace: default"))
}

// spec returns the spec of a Flux Kustomization that points at dir.
func (m *treeMaker) spec(dir string) string {
	var fields []string
	for _, field := range []string{
		"targetNamespace: target", "namePrefix: flux-", "nameSuffix: -flux",
		"buildMetadata: " + m.pick("[originAnnotations]", "[transformerAnnotations]", "[originAnnotations, transformerAnnotations]"),
		fmt.Sprintf("images: [{name: %s, %s}]", m.pick("nginx", "redis"), m.pick("newTag: '2.0'", "newName: other", "digest: 'sha256:def'")),
		fmt.Sprintf("patches: [{patch: %q, target: %s}]", m.patch(), m.target()),
	} {
		if m.oneIn(4) && m.allows(field) {
			fields = append(fields, field)
		}
	}
	if m.oneIn(4) {
		components := []string{m.component(dir)}
		if m.oneIn(3) {
			components = append(components, m.pick("missing", "../missing", "/absolute"))
		}
		fields = append(fields, fmt.Sprintf("components: %s, ignoreMissingComponents: %t", quoted(components), m.oneIn(2)))
	}
	return "{" + strings.Join(fields, ", ") + "}"
}

// quoted returns a YAML list.
func quoted(items []string) string {
	return strings.ReplaceAll(fmt.Sprintf("%q", items), `" "`, `", "`)
}
