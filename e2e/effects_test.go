package e2e_test

import (
	"cmp"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/fluxpack/fluxpack/e2e/rig"
	_ "github.com/fluxpack/fluxpack/internal/testutil/proptest" // It fixes the seed.
)

var effectTrees = flag.Int("effects.trees", 18, "the number of random trees whose effects are compared with Flux")

// noEffect is the outcome for an object that keeps its UID and has an owner.
const noEffect = "none"

var mildestFirst = []string{noEffect, "orphan", "fail", "recreate", "delete"}

// TestEffectsEqualWhatFluxDoes deploys random trees of Kustomizations, pushes random edits, and compares the report's
// effects with what becomes of each object's UID. Half of the trees span the pins of a sync root.
//
// It sees what a CRD takes along. It cannot see what a Namespace does, since the rig has no namespace controller.
func TestEffectsEqualWhatFluxDoes(t *testing.T) {
	t.Parallel()
	seed := flag.Lookup("rapid.seed").Value.(flag.Getter).Get().(uint64)
	if seed == 0 {
		seed = rand.Uint64()
	}
	t.Logf("RAPID_SEED=%d", seed)

	// The trees mostly wait, so more of them run at once than t.Parallel would allow.
	var trees errgroup.Group
	trees.SetLimit(8)
	tally := &effectTally{counts: map[string]int{}}
	for i := range *effectTrees {
		trees.Go(func() error {
			t.Run(fmt.Sprint(i), func(t *testing.T) { compareTree(t, rand.New(rand.NewPCG(seed, uint64(i))), i, tally) })
			return nil
		})
	}
	_ = trees.Wait() // t has the failures

	for _, effect := range mildestFirst {
		t.Logf("%-8s %4d compared, %3d of them races, of which Flux was milder in %d",
			effect, tally.counts[effect], tally.counts[effect+" race"], tally.counts[effect+" milder"])
	}
	t.Logf("%d deleted with their CRD, and %d effects beyond a pin", tally.counts[withCRD], tally.counts[beyondPin])
	t.Log("NOT TESTED: what a Namespace takes along")
	if tally.counts[wholeTree] < *effectTrees {
		return // Some have failed, or -run has left them out.
	}
	for _, effect := range mildestFirst {
		if tally.counts[effect] == tally.counts[effect+" race"] {
			t.Errorf("the effect %q never occurred outside a race", effect)
		}
	}
	for _, what := range []string{withCRD, beyondPin} {
		if tally.counts[what] == 0 {
			t.Errorf("never occurred: %s", what)
		}
	}
}

// What an effectTally counts, beside the kinds of effect.
const (
	wholeTree = "a tree"
	withCRD   = "an object deleted with its CRD"
	beyondPin = "an effect beyond a pin"
)

type effectTally struct {
	mu     sync.Mutex
	counts map[string]int
}

func (e *effectTally) count(what string, occurs bool) {
	e.mu.Lock()
	defer e.mu.Unlock()
	if occurs {
		e.counts[what]++
	}
}

// deployedTree is a tree that a namespace follows.
type deployedTree struct {
	*treeEditor
	ns          rig.Namespace
	workspace   rig.Workspace
	collections []rig.Collection
	tally       *effectTally
	// published is the last version pushed, and held is what the namespace has of it.
	published treeVersion
	held      rig.Snapshot
}

func compareTree(t *testing.T, random *rand.Rand, index int, tally *effectTally) {
	d := &deployedTree{
		treeEditor: &treeEditor{random: random}, ns: env.Cluster.NewNamespace(t), workspace: env.NewWorkspace(t, nil), tally: tally,
	}
	d.namespace, d.registry = d.ns.Name, env.Registry.NewRepository(t)
	d.collections = []rig.Collection{{Kind: kindConfigMap, Path: "/api/v1/namespaces/{namespace}/configmaps"}}
	hasCRD := index%9 == 0
	if hasCRD {
		d.collections = append(d.collections,
			rig.Collection{
				Kind: kindCRD, Path: "/apis/apiextensions.k8s.io/v1/customresourcedefinitions?fieldSelector=metadata.name=widgets." + d.group(),
			},
			rig.Collection{Kind: kindWidget, Path: "/apis/" + d.group() + "/v1/namespaces/{namespace}/widgets"})
	}
	d.drawTree(index%2*2, hasCRD)
	d.push(t)
	d.ns.Apply(t, d.workspace.Fluxpack(t, "render", "sync", "root"))
	d.held = d.ns.Converge(t, d.collections...)

	// A Kustomization that starts out suspended holds nothing, so it is suspended by a push of its own.
	if d.oneIn(4) {
		d.compare(t, []string{d.edit(toggleSuspend)})
	}
	var edits []string
	if hasCRD && index%2 == 0 {
		edits = append(edits, d.edit(removeCRD))
	}
	// The kinds take turns at the first edit, so that any seed makes each.
	edits = append(edits, d.edit(treeEdits[index%len(treeEdits)]))
	for range 1 + random.IntN(4) {
		edits = append(edits, d.edit(treeEdits[random.IntN(len(treeEdits))]))
	}
	// Few other edits lead to a refused or a forced update.
	edits = append(edits, d.edit(changeImmutable))
	d.compare(t, edits)
	tally.count(wholeTree, true)
}

// push publishes the tree as it is now, and returns the root's effects by "Kind/name".
func (d *deployedTree) push(t *testing.T) map[string]rig.Effect {
	t.Helper()
	if err := os.RemoveAll(d.workspace.Dir); err != nil {
		t.Fatal(err)
	}
	d.published = d.version()
	d.workspace.Write(t, d.published.files())
	effects := map[string]rig.Effect{}
	// A random edit may take the last object from a path.
	for _, a := range d.workspace.Push(t, "--allow-delete", "--skip", "empty").Artifacts {
		for _, e := range a.Effects {
			if kind, _, _ := strings.Cut(e.Object, "/"); a.Name == "root" {
				effects[kind+"/"+path.Base(e.Object)] = e
			}
		}
	}
	return effects
}

// compare pushes the edits, and holds the effects against what Flux does.
func (d *deployedTree) compare(t *testing.T, edits []string) {
	t.Helper()
	push, before := treePush{d.published, d.version()}, d.held
	defer func() {
		if t.Failed() {
			t.Logf("edits: %q\nbefore:\n%s\nafter:\n%s\nthe namespace:\n%s", edits, push.before, push.after, d.held)
		}
	}()
	predicted := d.push(t)
	d.ns.Refetch(t, "root")
	outcomes := d.outcomes(t, before)

	for id, e := range predicted {
		if outcomes[id] == "" {
			t.Errorf("%s: predicted %s (%s), but the namespace never had it", id, e.Effect, e.Reason)
		}
	}
	for _, id := range slices.Sorted(maps.Keys(outcomes)) {
		// The tree knows a generated object by its name without the hash, and the CRD by its plural.
		node := id[:strings.IndexAny(id+"-", "-.")]
		want, got, isRace := cmp.Or(predicted[id].Effect, noEffect), outcomes[id], push.isRace(node)
		isMilder := slices.Index(mildestFirst, got) < slices.Index(mildestFirst, want)
		if got != want && (!isRace || !isMilder) {
			t.Errorf("%s: predicted %s (%s), but Flux did %s; a race: %t", id, want, predicted[id].Reason, got, isRace)
		}
		place := push.before.find(node)
		d.tally.count(want, true)
		d.tally.count(want+" race", isRace)
		d.tally.count(want+" milder", isMilder)
		d.tally.count(withCRD, got == "delete" && place != nil && place.kind == kindWidget)
		d.tally.count(beyondPin, got != noEffect && place != nil && place.owner != nil && place.owner.artifact != "root")
	}
}

var refusedUpdate = regexp.MustCompile(`ConfigMap/[^/]+/(\S+) dry-run failed.*immutable`)

// outcomes lets Flux settle, and returns what became of each object that the namespace held.
//
// A refused update stops all else that its Kustomization would do. So the object is then deleted by hand, as its
// user would have to, and Flux carries on.
func (d *deployedTree) outcomes(t *testing.T, before rig.Snapshot) map[string]string {
	t.Helper()
	outcomes := map[string]string{}
	for isBlocked := true; isBlocked; {
		d.held, isBlocked = d.ns.Settle(t, d.collections...), false
		for _, state := range d.held {
			match := refusedUpdate.FindStringSubmatch(state.Failure())
			if match == nil || state.Spec.Suspend {
				continue
			}
			id := kindConfigMap + "/" + match[1]
			if outcomes[id] != "" {
				t.Fatalf("%s is refused again: %s", id, state.Failure())
			}
			outcomes[id], isBlocked = "fail", true
			if d.held[id].Metadata.UID != before[id].Metadata.UID {
				outcomes[id] = "recreate"
			}
			env.Cluster.Kubectl(t, "delete", id, "--namespace", d.ns.Name, "--ignore-not-found")
		}
	}
	owned := map[string]bool{"Kustomization/root": true, "OCIRepository/root": true}
	for _, state := range d.held {
		for _, id := range state.Inventory() {
			owned[id] = true
		}
	}
	for id, old := range before {
		switch now, exists := d.held[id]; {
		case outcomes[id] != "":
		case !exists:
			outcomes[id] = "delete"
		case now.Metadata.UID != old.Metadata.UID:
			outcomes[id] = "recreate"
		case !owned[id]:
			outcomes[id] = "orphan"
		default:
			outcomes[id] = noEffect
		}
	}
	return outcomes
}
