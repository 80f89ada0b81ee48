package live

import (
	"context"
	"testing"

	"github.com/fluxpack/fluxpack/internal/kube/flux"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
)

// Each case is seen twice, a minute apart, by a user who can wake nothing.
func TestVerdictOnOneState(t *testing.T) {
	shop := source("shop", newRev)
	applied := func(edits ...edit) *object { return kustomization("shop", "shop", newRev, edits...) }
	behind := func(edits ...edit) *object { return kustomization("shop", "shop", oldRev, edits...) }
	withRelease := func(edits ...edit) []*object {
		return []*object{shop, applied(applies(flux.KindHelmRelease, "web")), release(append(edits, ownedBy("shop"))...)}
	}
	noPath := func(revision string) edit {
		return func(o *object) {
			fails("ArtifactFailed", "kustomization path not found: prod")(o)
			has("Reconciling", "True", "ProgressingWithRetry", "Fetching manifests for revision "+revision+" with a timeout of 1m")(o)
		}
	}
	unsigned := func(revision, reason string) *object {
		return source("shop", oldRev, fails("VerificationError", "no signature"),
			has("Reconciling", "True", reason, "new revision '"+revision+"'"))
	}
	checking := func(o *object) {
		o.Status.LastAttemptedRevision = newRev
		has("Ready", "Unknown", "Progressing", "")(o)
		has("Reconciling", "True", "Progressing", "Running health checks for revision "+newRev+" with a timeout of 5m")(o)
	}
	child := kustomization("child", "shop", oldRev, failsWith(newRev), ownedBy("shop"))
	ofChart := with(`{"spec": {"chartRef": {"kind": "OCIRepository", "name": "shop"}}}`)
	tried := func(digest string) edit { return with(`{"status": {"lastAttemptedRevisionDigest": %q}}`, digest) }
	shipped := with(`{"metadata": {"managedFields": [{"manager": "kustomize-controller", "fieldsV1": {"f:spec": {"f:suspend": {}}}}]}}`)
	noChart := []edit{with(`{"status": {"helmChart": "ns/web"}}`), fails("SourceNotReady", "the chart is not ready")}

	for name, c := range map[string]struct {
		want    string
		objects []*object
	}{
		"applied":                        {"ready", []*object{shop, applied()}},
		"ready on the old revision":      {"pending", []*object{source("shop", oldRev), behind()}},
		"fetched and not applied":        {"pending", []*object{shop, behind()}},
		"ready on the old spec":          {"pending", []*object{shop, applied(edited)}},
		"conditions ahead of the status": {"pending", []*object{shop, applied(edited, has("Ready", "True", "", ""))}},
		"fails":                          {"Kustomization/ns/shop failed: no such file", []*object{shop, behind(failsWith(newRev))}},
		"failed with an old revision":    {"pending", []*object{shop, behind(failsWith(oldRev))}},
		"failed with an old spec":        {"pending", []*object{shop, behind(failsWith(newRev), edited)}},
		"lacks its path":                 {"path not found", []*object{shop, behind(noPath(newRev))}},
		"lacked it before a rollback":    {"pending", []*object{shop, applied(noPath(oldRev))}},
		"awaits a dependency":            {"pending", []*object{shop, behind(failsWith(newRev), fails("DependencyNotReady", "db"))}},
		"cannot download":                {"pending", []*object{shop, behind(failsWith(newRev), fails("ArtifactFailed", "refused"))}},
		"stalls before any revision":     {"bad CEL", []*object{shop, behind(fails("InvalidCELExpression", "bad CEL"), stalls)}},
		"is being pruned": {"ready", []*object{
			shop, applied(), kustomization("gone", "shop", oldRev, noPath(newRev), with(`{"metadata": {"deletionTimestamp": "now"}}`)),
		}},

		"a child fails":                 {"child failed", []*object{shop, applied(), child}},
		"before its parent has applied": {"pending", []*object{shop, behind(), child}},
		"while its parent checks":       {"child failed", []*object{shop, behind(checking), child}},
		"a child is not there yet":      {"pending", []*object{shop, applied(applies(flux.KindKustomization, "child"))}},
		"a child is in another cluster": {"ready", []*object{
			shop, applied(applies(flux.KindKustomization, "child"), with(`{"spec": {"kubeConfig": {"secretRef": {"name": "edge"}}}}`)),
		}},
		"a root applies itself": {"shop failed", []*object{
			source("shop", newRev, ownedBy("shop")), behind(failsWith(newRev), ownedBy("shop")),
		}},

		"the source refuses it":       {"no signature", []*object{unsigned(newRev, "ProgressingWithRetry")}},
		"the source refused another":  {"pending", []*object{unsigned(oldRev, "ProgressingWithRetry")}},
		"the source is trying it":     {"pending", []*object{unsigned(newRev, "Progressing")}},
		"the source failed some time": {"pending", []*object{source("shop", oldRev, fails("AuthenticationFailed", "denied"))}},

		"suspended source":     {"OCIRepository/ns/shop is blocked: it is suspended", []*object{source("shop", oldRev, suspended)}},
		"suspended and behind": {"Kustomization/ns/shop is blocked: it is suspended", []*object{shop, behind(suspended)}},
		"suspended afterwards": {"ready", []*object{shop, applied(suspended)}},
		"shipped suspended":    {"ready", []*object{shop, behind(suspended, shipped)}},
		"its own source is":    {"is blocked", []*object{source("shop", oldRev, suspended, shipped)}},

		"release":                 {"ready", withRelease()},
		"release of the old spec": {"pending", withRelease(fails("UpgradeFailed", "timeout"), stalls, edited)},
		"release rolled back": {"failed: bad value; rolled back", withRelease(
			has("Released", "False", "UpgradeFailed", "bad value"), fails("RollbackSucceeded", "rolled back"), stalls)},
		"release with retries left": {"pending", withRelease(with(`{"spec": {"upgrade": {"remediation": {"retries": 3}}}}`),
			fails("UpgradeFailed", "timeout"), has("Reconciling", "True", "ProgressingWithRetry", ""))},
		"release of other values, perhaps": {"pending", withRelease(hasValues, fails("UpgradeFailed", "timeout"), stalls)},
		"release of the old chart":         {"pending", []*object{shop, release(ofChart, tried(oldDigest), fails("UpgradeFailed", ""), stalls)}},
		"release of the new chart":         {"ready", []*object{shop, release(ofChart, tried(newDigest))}},
		"chart that does not exist": {"HelmChart/ns/web failed: no such version",
			append(withRelease(noChart...), build(flux.KindHelmChart, "web", fails("InvalidChartReference", "no such version"), stalls))},
		"chart that was corrected": {"pending",
			append(withRelease(noChart...), build(flux.KindHelmChart, "web", fails("InvalidChartReference", "no such version"), stalls, edited))},

		"no source": {"no OCIRepository in any namespace reads oci://registry.test/deploy/shop", []*object{source("other", newRev)}},
		"only a preview": {"OCIRepository/ns/shop follows the tag pr-7", []*object{
			source("shop", oldRev, with(`{"spec": {"ref": {"tag": "pr-7"}}}`)),
		}},
		"a preview fails beside it": {"ready", []*object{
			shop, applied(), kustomization("pr", "pr", oldRev, failsWith(oldRev)),
			source("pr", oldRev, with(`{"spec": {"url": %q, "ref": {"tag": "pr-7"}}}`, shop.Spec.URL)),
		}},
		"mirror": {"ready", []*object{source("shop", newRev, with(`{"spec": {"url": "oci://mirror.test/cache/deploy/shop"}}`)), applied()}},
		"the same path beside it": {"ready", []*object{
			shop, applied(), source("other", oldRev, with(`{"spec": {"url": "oci://elsewhere.test/deploy/shop"}}`)),
		}},
	} {
		t.Run(name, func(t *testing.T) {
			tr := newTrial()
			tr.readOnly = true
			tr.see(c.objects...)
			tr.now = tr.now.Add(6 * grace)
			tr.expect(t, c.want, c.objects...)
		})
	}
}

func TestOnlyWhatIsBehindIsWoken(t *testing.T) {
	tr := newTrial()
	tr.expect(t, "ready", source("shop", newRev), kustomization("shop", "shop", newRev))
	tr.expectWoken(t)

	tr = newTrial()
	for range 2 {
		tr.expect(t, "pending", source("shop", oldRev), kustomization("shop", "shop", oldRev))
	}
	tr.expect(t, "pending", source("shop", newRev, answers), kustomization("shop", "shop", oldRev))
	tr.expect(t, "no such file", source("shop", newRev, answers), kustomization("shop", "shop", oldRev, failsWith(newRev)))
	tr.expectWoken(t, "OCIRepository/shop")
}

func TestAnOldFailureIsTriedAgain(t *testing.T) {
	tr := newTrial()
	tr.expect(t, "pending", source("shop", newRev), kustomization("shop", "shop", oldRev, failsWith(newRev)))
	tr.expectWoken(t, "Kustomization/shop")
	tr.expect(t, "no such file", source("shop", newRev), kustomization("shop", "shop", oldRev, failsWith(newRev), answers))
}

func TestASourceGetsTimeToRecover(t *testing.T) {
	tr, denied := newTrial(), fails("OCIArtifactPullFailed", "503")
	tr.expect(t, "pending", source("shop", oldRev, denied))
	tr.expect(t, "pending", source("shop", oldRev, denied, answers))
	tr.now = tr.now.Add(grace)
	tr.expect(t, "failed: 503", source("shop", oldRev, denied, answers))
}

func TestValuesAreReadAgain(t *testing.T) {
	tr, shop := newTrial(), source("shop", newRev)
	parent := kustomization("shop", "shop", newRev, applies(flux.KindHelmRelease, "web"))
	tr.expect(t, "pending", shop, parent, kustomization("values", "shop", oldRev), release(hasValues))
	tr.expectWoken(t)
	tr.expect(t, "pending", shop, parent, release(hasValues))
	tr.expectWoken(t, "HelmRelease/web")
	tr.expect(t, "ready", shop, parent, release(hasValues, answers))
}

func TestPinsAreFollowedOnceTheRootIsApplied(t *testing.T) {
	pinned := func(name, digest, held string) *object {
		return source(name, held, ownedBy("root"), with(`{"spec": {"ref": {"digest": %q}}}`, digest))
	}
	root := source("root", newRev)
	applied := kustomization("root", "root", newRev, applies(flux.KindOCIRepository, "shop"), applies(flux.KindOCIRepository, "mail"))
	shopDone := []*object{
		root, applied, pinned("shop", newDigest, newDigest), kustomization("shop", "shop", newDigest),
		pinned("mail", newDigest, newDigest), kustomization("mail", "mail", oldDigest, failsWith(newDigest)),
	}

	tr := newTrial(goal("root", Named))
	tr.readOnly = true
	tr.expect(t, "pending", root, kustomization("root", "root", oldRev), pinned("shop", oldDigest, oldDigest))
	tr.expect(t, "pending", root, applied, pinned("shop", newDigest, oldDigest), kustomization("shop", "shop", oldDigest))
	tr.expect(t, "Kustomization/ns/mail failed", shopDone...)

	for _, role := range []Role{Named, Selected} {
		shop := goal("shop", role)
		shop.Pinned = true
		tr = newTrial(shop, goal("root", Above))
		tr.expect(t, "pending", source("root", oldRev), kustomization("root", "root", oldRev))
		tr.expect(t, "pins "+oldDigest, root, applied, pinned("shop", oldDigest, oldDigest))
		tr.expect(t, "ready", shopDone...)
		unhealthy := kustomization("root", "root", oldRev, failsWith(newRev), fails("HealthCheckFailed", "mail failed"))
		tr.expect(t, "ready", append([]*object{root, unhealthy}, shopDone[2:]...)...)
	}
}

func TestTheTagMovesOn(t *testing.T) {
	const later = "sha256:later"
	for follow, want := range map[bool]string{false: "has moved on from " + newDigest + " to " + later, true: "ready"} {
		tr := newTrial()
		tr.FollowTags, tr.Resolve = follow, func(context.Context, ociref.Ref) (string, error) { return later, nil }
		tr.expect(t, "pending", source("shop", oldRev))
		tr.expect(t, want, source("shop", "latest@"+later, answers), kustomization("shop", "shop", "latest@"+later))
		if warned := len(tr.findings) == 1; warned != follow {
			t.Errorf("with FollowTags=%t the warnings are %v", follow, tr.findings)
		}
	}
	// A mirror can lag behind a tag that has not moved.
	tr := newTrial()
	tr.see(source("shop", oldRev))
	tr.expect(t, "pending", source("shop", oldRev, answers))
}

func TestRanges(t *testing.T) {
	for _, c := range []struct{ semver, held, want string }{
		{"1.x", "v1.2.0@" + newDigest, "ready"},
		{"1.x", "v1.1.0@" + oldDigest, "pending"},
		{"1.x", "v1.3.0@" + oldDigest, "passed over v1.2.0"},
		{"2.x", "v2.0.0@" + oldDigest, "follows the range 2.x"},
	} {
		g := goal("shop", Named)
		g.Versions = append(g.Versions, Version{"v1.2.0", newDigest})
		tr := newTrial(g)
		tr.readOnly = true
		tr.expect(t, c.want, source("shop", c.held, with(`{"spec": {"ref": {"semver": %q}}}`, c.semver)), kustomization("shop", "shop", c.held))
	}
}
