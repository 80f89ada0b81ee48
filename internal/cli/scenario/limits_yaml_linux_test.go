package scenario

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
)

// multiplying returns keys whose aliases double that many times.
func multiplying(times int) string {
	text := "l0: &l0 [x, x]\n"
	for i := range times {
		text += fmt.Sprintf("l%d: &l%d [*l%d, *l%d]\n", i+1, i+1, i, i)
	}
	return text
}

// crowded has more nodes than one text may, in few bytes.
var crowded = "many: {" + strings.Repeat(",", 1_000_000) + "}\n"

func nested(depth int) string {
	return "deep: " + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "\n"
}

func TestLimitsOnYAML(t *testing.T) {
	t.Parallel()
	const (
		kz      = "in/kustomization.yaml"
		object  = "in/a.yaml"
		checked = "build --skip build,unreached,plain-secret"
		flux    = "apiVersion: kustomize.toolkit.fluxcd.io/v1\nkind: Kustomization\nmetadata: {name: k, namespace: flux-system}\n" +
			"spec: {path: ./b, sourceRef: {kind: OCIRepository, name: app}, patches: [{patch: %q}]}"
	)
	for _, bad := range []struct{ limit, text string }{
		{"aliases", multiplying(60)}, {"nesting", nested(9000)}, {"nesting", nested(20_000)}, {"nodes", crowded},
	} {
		patch := smallObject + bad.text
		for name, tc := range map[string]struct {
			args, keys string
			files      []string
			blames     string
		}{
			"manifest":      {checked, wholeSource, []string{object, patch}, object},
			"kustomization": {checked, wholeSource, []string{kz, bad.text}, kz},
			"patch file":    {checked, wholeSource, []string{kz, "{resources: [a.yaml], patches: [{path: p}]}", "in/p", patch}, "in/p"},
			"inline patch":  {checked, wholeSource, []string{kz, fmt.Sprintf("{resources: [a.yaml], patches: [{patch: %q}]}", patch)}, kz},
			"inline plugin": {checked, wholeSource, []string{kz, fmt.Sprintf("transformers: [%q]", patch)}, kz},
			"spec in a config": {
				checked, wholeSource + fmt.Sprintf(", paths: [{path: ., spec: {patches: [{patch: %q}]}}]", patch), nil, "fluxpack.yaml",
			},
			"followed spec": {
				checked, wholeSource + ", paths: [c]", []string{"in/c/k.yaml", fmt.Sprintf(flux, patch), "in/b/a.yaml", smallObject}, "k.yaml",
			},
			"unreached secret": {checked, wholeSource, []string{kz, "resources: [a.yaml]", "in/s.yaml", "kind: Secret\n" + bad.text}, "s.yaml"},
			"overlay":          {"build --no-check", "include: [{source: s, overlay: .}]", []string{kz, bad.text}, kz},
			"split":            {"build --no-check", "include: [{source: s, split: true}]", []string{kz, bad.text}, "kustomization.yaml"},
			"merge": {
				"build --no-check", "include: [{source: s}, {fromPath: v, onConflict: merge}]", []string{"v/a.yaml", bad.text}, "v/a.yaml",
			},
			"config":  {"build", wholeSource, []string{"fluxpack.yaml", bad.text}, "fluxpack.yaml"},
			"lock":    {"build", wholeSource, []string{"fluxpack.lock", bad.text}, "fluxpack.lock"},
			"import":  {"import in", wholeSource, []string{object, patch}, object},
			"--patch": {"render sync --url oci://example.com/a --patch p", wholeSource, []string{"p", patch}, "p"},
			"text in --patch": {
				"render sync --url oci://example.com/a --patch p", wholeSource, []string{"p", fmt.Sprintf("[{patch: %q}]", patch)}, "p:1",
			},
		} {
			t.Run(bad.limit+" in "+name, func(t *testing.T) {
				c := newCapped(t)
				c.artifact("path: in", tc.keys)
				c.write(append([]string{object, smallObject}, tc.files...)...)
				c.refuses(bad.limit, tc.args, tc.blames)
			})
		}
	}

	c, reg := newCapped(t), registrytest.Start(t)
	layer := c.tgz(member{name: "a.yaml", data: smallObject + multiplying(60)})
	reg.Publish("app", "latest", nil, registrytest.Layer{MediaType: registrytest.FluxContent, Data: []byte(layer)})
	c.refuses("aliases", "inspect oci://"+reg.Host+"/app", "a.yaml")
}

func TestLimitsOnBases(t *testing.T) {
	t.Parallel()
	c := newCapped(t)
	const steps = 40
	for i := range steps {
		next := fmt.Sprintf("resources: [../%d]", i+1)
		c.write(
			fmt.Sprintf("in/%d/kustomization.yaml", i), fmt.Sprintf("resources: [../a%d, ../b%d]", i, i),
			fmt.Sprintf("in/a%d/kustomization.yaml", i), next, fmt.Sprintf("in/b%d/kustomization.yaml", i), next,
		)
	}
	c.write(fmt.Sprintf("in/%d/kustomization.yaml", steps), "resources: []")
	c.artifact("path: in", `include: [{source: s, overlay: "0"}]`)
	c.refuses("files", "build --skip build", "kustomization.yaml:1", "as often as it is listed")
	c.refuses("nesting", "build --no-check --limit nesting=50", "chain of kustomizations")
	c.artifact("path: in", wholeSource+`, paths: ["0"]`)
	c.refuses("nesting", "build --limit nesting=50", "chain of kustomizations")
}

func TestEachLimitCanBeLoweredAndRaised(t *testing.T) {
	t.Parallel()
	c := newCapped(t)
	repo, url := c.repository()
	c.dir = repo.Dir
	c.write("a.yaml", smallObject+nested(6)+multiplying(3), "b/c/d.txt", strings.Repeat("x", 2000))
	repo.Commit(nil)
	c.dir = t.TempDir()
	c.artifact("git: "+url, wholeSource)
	// From here on the source and the verdict are cached, which excuses nothing.
	c.exits(0, "build")
	for name, low := range map[string]string{
		"source-size": "100B", "unpacked-size": "1KiB", "files": "3", "nesting": "6", "aliases": "10",
		"nodes": "60", "total-nodes": "70",
	} {
		c.env = nil
		c.refuses(name, "build --limit "+name+"="+low, "limit of "+low)
		c.env = []string{"FLUXPACK_LIMITS=" + name + "=" + low}
		c.refuses(name, "build")
		c.exits(0, "build --limit "+name+"=100000")
	}
	c.env = []string{"FLUXPACK_LIMITS=files=many"}
	c.exits(2, "build", `FLUXPACK_LIMITS: files cannot be "many"`)

	c.env = nil
	c.write("in/a.yaml", smallObject+nested(300))
	c.artifact("path: in", wholeSource)
	c.refuses("nesting", "build")
	c.exits(0, "build --limit nesting=400")
	c.write("in/kustomization.yaml", "x: &x [x]\ny: ["+strings.Repeat("*x,", 125_001)+"]")
	c.artifact("path: in", "include: [{source: s, overlay: .}]")
	c.refuses("aliases", "build --no-check")
	c.exits(0, "build --no-check --limit aliases=300000")
}

func TestNodesAreRefusedBeforeTheyTakeMemory(t *testing.T) {
	t.Parallel()
	c := newCapped(t)
	c.artifact("path: in", wholeSource)
	c.write("in/a.yaml", smallObject+"list:\n"+strings.Repeat("- {a: 1, b: 2}\n", 1_400_000))
	c.refuses("nodes", "check", "a.yaml")
	c.exits(0, "build --no-check")
}

func TestTotalNodesCountEachBuildOfABase(t *testing.T) {
	t.Parallel()
	c := newCapped(t)
	c.write("in/base/kustomization.yaml", "resources: [a.yaml]", "in/base/a.yaml", smallObject+"list:\n"+strings.Repeat("- x\n", 1000))
	for i := range 10 {
		c.write(fmt.Sprintf("in/apps/%d/kustomization.yaml", i), fmt.Sprintf("{resources: [../../base], nameSuffix: x%d}", i))
	}
	c.artifact("path: in", wholeSource+`, paths: ["apps/*"]`)
	c.refuses("total-nodes", "build --dir out --skip build --limit total-nodes=5000")
	if _, err := os.Stat(filepath.Join(c.dir, "out")); err == nil {
		t.Error("the refused run wrote its output")
	}
	c.exits(0, "build --dir out --limit total-nodes=15000")
	c.refuses("total-nodes", "import in --limit total-nodes=500")
	c.refuses("total-nodes", "init in --limit total-nodes=500")
}
