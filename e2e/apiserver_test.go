package e2e_test

import (
	"bytes"
	"flag"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"testing"

	ssautil "github.com/fluxcd/pkg/ssa/utils"
	yamlv3 "go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/yaml"

	"github.com/fluxpack/fluxpack/e2e/rig"
	"github.com/fluxpack/fluxpack/internal/kube/flux/crds"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	_ "github.com/fluxpack/fluxpack/internal/testutil/proptest" // It fixes the seed.
)

var mutantCount = flag.Int("mutants", 3000, "how many mistakes TestAPIServerAgrees tries; 0 for all")

const (
	apiServerData = "../internal/kube/apiserver/testdata"
	// rigFlux is the minor version of the Flux whose CRDs the rig has.
	rigFlux = 9
)

// secretValueRE matches a part of each secret value in the samples, plain or in base64.
var secretValueRE = regexp.MustCompile(`(?i)hunt|aHVudG`)

// An outcome is what becomes of an object.
type outcome string

const (
	applied outcome = "applied"
	maimed  outcome = "applied without a field"
	refused outcome = "refused"
)

// outcomes has what an error of each rule says of an object. The rules between objects are not the server's.
var outcomes = map[string]outcome{
	"build": refused, "invalid": refused, "no-namespace": refused, "unknown-kind": refused,
	// Flux's reader passes over an object whose name is no string, so the server never gets it.
	"dropped-object": refused,
	"unknown-field":  maimed, "dropped-metadata": maimed,
}

// A verdict is an outcome, and the words that it came in.
type verdict struct {
	outcome outcome
	words   string
}

// differences are where fluxpack departs from the server on purpose. docs/checks.md lists them for users.
// Each matches the words of the one that refuses.
var differences = []struct {
	reason string
	words  *regexp.Regexp
}{
	{"only the cluster knows its namespaces", regexp.MustCompile(`^namespaces ".*" not found`)},
	{"the Priority plugin reads the cluster", regexp.MustCompile(`forbidden: no PriorityClass with name`)},
	{"the rig lacks the ServiceAccount plugin, which gives a Pod an account", regexp.MustCompile(`when serviceAccountName is not set$`)},
	{"Flux's controller refuses what the server takes", regexp.MustCompile(`^spec.ref.semver .* is not a range of versions`)},
	{"what a feature gate would allow is a warning", regexp.MustCompile(`spec.minReplicas: Invalid value: 0:`)},
	{"the list keys of a CRD itself are not checked", regexp.MustCompile(`x-kubernetes-validations: duplicate entries`)},
	{"the linked version has a rule that the rig's lacks", regexp.MustCompile(`boundary value must be of type integer`)},
}

// TestAPIServerAgrees makes mistakes in valid objects of every kind, and requires that "fluxpack check" says of each
// what a real API server's dry run says.
func TestAPIServerAgrees(t *testing.T) {
	t.Parallel()
	server := newDryRunner(t, newClusterOfAllKinds(t))
	mutants := drawMutants(t)
	files := make([][]byte, len(mutants))
	for i, m := range mutants {
		var err error
		files[i], err = yaml.Marshal(m.object)
		noError(t, err)
	}

	findings := checkEach(t, server.version, files)
	agreed, excused := map[outcome]int{}, map[string]int{}
	for i, m := range mutants {
		want, got := serverVerdict(t, server, m, files[i]), fluxpackVerdict(findings[i])
		// The rig's version has that kind only in an alpha form, of which no type is linked.
		if m.at == nil && want.outcome != applied && m.sample.GetKind() != "StorageVersionMigration" {
			t.Errorf("%s: the server does not take the sample: %s", m, want.words)
		}
		if got.outcome == want.outcome {
			agreed[got.outcome]++
		} else if reason := excuse(want, got); reason != "" {
			excused[reason]++
		} else {
			t.Errorf("%s\n  server: %s: %.400s\nfluxpack: %s: %.400s", m, want.outcome, want.words, got.outcome, got.words)
		}
		for _, f := range findings[i] {
			if f.Rule != "build" && f.Remedy == "" || secretValueRE.MatchString(f.Message+f.Remedy) {
				t.Errorf("%s: a finding has no remedy, or shows a secret: %+v", m, f)
			}
		}
	}
	t.Logf("of %d objects, Kubernetes %s and fluxpack agree on %v, and differ on purpose on %v", len(mutants), server.version, agreed, excused)
	if agreed[applied]+agreed[maimed]+agreed[refused] < 2000 || min(agreed[applied], agreed[maimed], agreed[refused]) < 50 {
		t.Error("they must agree on 2,000 objects, and on 50 of each outcome")
	}
}

// newClusterOfAllKinds serves the custom kinds of the samples, and the built-in ones that are off by default.
func newClusterOfAllKinds(t *testing.T) *rig.Cluster {
	t.Helper()
	cluster := env.NewCluster(t, "--allow-privileged",
		"--runtime-config=admissionregistration.k8s.io/v1beta1,certificates.k8s.io/v1beta1,coordination.k8s.io/v1beta1,resource.k8s.io/v1alpha3",
		"--feature-gates=MutatingAdmissionPolicy=true,ClusterTrustBundle=true,CoordinatedLeaderElection=true,DRADeviceTaints=true")
	cluster.InstallCRDs(t)
	// The rig has no helm-controller to take this one from.
	helmRelease, _ := crds.Of(rigFlux, "helm.toolkit.fluxcd.io", "HelmRelease")
	text, err := yamlv3.Marshal(helmRelease)
	noError(t, err)
	w := env.NewWorkspace(t, rig.Files{"helm.yaml": string(text)})
	cluster.Kubectl(t, "apply", "--server-side", "--filename", w.Path("helm.yaml"), "--filename",
		filepath.Join(apiServerData, "definitions.yaml"))
	cluster.Kubectl(t, "wait", "--for=condition=Established", "--timeout=2m", "crd", "--all")
	return cluster
}

// drawMutants returns every sample as it is, and then mistakes, which the samples take turns to give.
func drawMutants(t *testing.T) (drawn []mutant) {
	t.Helper()
	seed := flag.Lookup("rapid.seed").Value.(flag.Getter).Get().(uint64)
	if seed == 0 {
		seed = rand.Uint64()
	}
	t.Logf("RAPID_SEED=%d", seed)
	random := rand.New(rand.NewPCG(seed, 0))

	names, err := filepath.Glob(filepath.Join(apiServerData, "samples", "*.yaml"))
	noError(t, err)
	var piles [][]mutant
	for _, name := range names {
		text, err := os.ReadFile(name)
		noError(t, err)
		samples, err := ssautil.ReadObjects(bytes.NewReader(text))
		noError(t, err)
		for _, sample := range samples {
			drawn = append(drawn, mutant{sample: sample, mistake: "no mistake", object: sample.Object})
			pile := mutantsOf(sample)
			random.Shuffle(len(pile), func(i, j int) { pile[i], pile[j] = pile[j], pile[i] })
			piles = append(piles, pile)
		}
	}
	for len(piles) > 0 && (*mutantCount == 0 || len(drawn) < *mutantCount) {
		for i, pile := range piles {
			drawn, piles[i] = append(drawn, pile[0]), pile[1:]
		}
		piles = slices.DeleteFunc(piles, func(pile []mutant) bool { return len(pile) == 0 })
	}
	return drawn
}

func serverVerdict(t *testing.T, server dryRunner, m mutant, file []byte) verdict {
	t.Helper()
	built, held, err := server.apply(t.Context(), file)
	if err != nil {
		return verdict{refused, err.Error()}
	}
	if lost := lostField(m, built, held); lost != nil {
		return verdict{maimed, lost.String()}
	}
	return verdict{applied, ""}
}

// lostField returns the path of the misspelt key, or of the labels, if the cluster would not hold them.
func lostField(m mutant, built, held *unstructured.Unstructured) yamldoc.Path {
	labels := yamldoc.Keys("metadata", "labels")
	if written := lookUp(built.Object, labels); written != nil {
		entries, isMap := written.(map[string]any)
		for key := range entries {
			if lookUp(held.Object, labels.Key(key)) == nil {
				return labels
			}
		}
		if !isMap {
			return labels
		}
	}
	if m.mistake != misspeltKey || m.at[0].Key == "status" {
		return nil
	}
	at := slices.Clone(m.at)
	if at[0].Key == "stringData" {
		at[0].Key = "data"
	}
	if lookUp(held.Object, at) == nil {
		return at
	}
	return nil
}

// checkEach returns fluxpack's findings about each file. Each is a path of its own, so that none hides another.
func checkEach(t *testing.T, kubernetes string, files [][]byte) [][]rig.Finding {
	t.Helper()
	definitions, err := os.ReadFile(filepath.Join(apiServerData, "definitions.yaml"))
	noError(t, err)
	config := fmt.Sprintf(`version: 2
artifacts:
  - name: mutants
    include: [{fromPath: mutants}]
    paths: ["*/"]
    flux: {version: 2.%d.0}
    check: {given: [definitions.yaml], complete: true, skip: [plain-secret]}
`, rigFlux)

	const perRun = 500
	findings := make([][]rig.Finding, len(files))
	for first := 0; first < len(files); first += perRun {
		tree, index := rig.Files{"fluxpack.yaml": config, "definitions.yaml": string(definitions)}, map[string]int{}
		for i := first; i < min(first+perRun, len(files)); i++ {
			dir := fmt.Sprint("mutants/m", i)
			tree[dir+"/object.yaml"], index[dir] = string(files[i]), i
		}
		report, _ := env.NewWorkspace(t, tree).TryReport(t, "check", "--kubernetes", kubernetes)
		for _, f := range report.Findings {
			i, found := index[path.Dir(f.File)]
			if found {
				findings[i] = append(findings[i], f)
			} else if f.Rule == "config" {
				t.Fatal(f.Message)
			}
		}
	}
	return findings
}

func fluxpackVerdict(findings []rig.Finding) verdict {
	v := verdict{outcome: applied}
	for _, f := range findings {
		v.words += fmt.Sprintf("%s (%s) [%s, %s] ", f.Message, f.Remedy, f.Rule, f.Severity)
		if said, found := outcomes[f.Rule]; found && f.Severity == "error" && v.outcome != refused {
			v.outcome = said
		}
	}
	return v
}

// excuse returns the reason for a deliberate difference, or "".
func excuse(server, fluxpack verdict) string {
	refusal := server
	if fluxpack.outcome == refused {
		refusal = fluxpack
	}
	for _, d := range differences {
		if refusal.outcome == refused && d.words.MatchString(refusal.words) {
			return d.reason
		}
	}
	return ""
}
