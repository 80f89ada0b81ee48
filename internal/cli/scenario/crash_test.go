package scenario

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"

	v1 "github.com/google/go-containerregistry/pkg/v1"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
)

var everyRequest = flag.Bool("every-request", false, "break every request in every case, which takes over a thousand pushes")

// sampleStride thins out all cases but one, unless -every-request is given.
const sampleStride = 7

// fault is a way for a push to go wrong at one request.
type fault struct {
	name string
	// applies picks the requests of a clean run to try it on.
	applies func(exchange) bool
	// strike answers the request. It may kill the process.
	strike func(kill func()) registrytest.Hook
	// exitCode is -1 for a process that was killed.
	exitCode int
}

var (
	refused = fault{
		name: "refused", exitCode: 3,
		applies: func(exchange) bool { return true },
		strike: func(func()) registrytest.Hook {
			return func(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
				registrytest.Refuse(w, http.StatusForbidden, "DENIED", "not this one")
			}
		},
	}
	// A read that is carried out changes nothing, so only writes can differ from a refusal.
	answerLost = fault{
		name: "answer lost", exitCode: 0,
		applies: exchange.IsWrite,
		strike:  func(func()) registrytest.Hook { return registrytest.LoseAnswer },
	}
	killed = fault{
		name: "killed", exitCode: -1,
		applies: func(e exchange) bool { return e.IsWrite() && strings.Contains(e.Path, "/manifests/") },
		strike: func(kill func()) registrytest.Hook {
			return func(_ http.ResponseWriter, req *http.Request, next http.Handler) {
				next.ServeHTTP(httptest.NewRecorder(), req)
				kill()
			}
		},
	}
)

func TestBrokenSignedPushIsSafeAndIsFinished(t *testing.T) {
	t.Parallel()
	referrers, immutable := registrytest.ReferrersAPI(), registrytest.ImmutableTags()
	for i, c := range []struct {
		name    string
		options []registrytest.Option
		update  bool
		faults  []fault
	}{
		{"first push", nil, false, []fault{refused, answerLost, killed}},
		{"update", nil, true, []fault{refused, answerLost, killed}},
		{"first push with referrers", []registrytest.Option{referrers}, false, []fault{refused, answerLost, killed}},
		{"update with referrers", []registrytest.Option{referrers}, true, []fault{refused, answerLost, killed}},
		{"immutable tags", []registrytest.Option{immutable}, false, []fault{answerLost, killed}},
		{"immutable tags with referrers", []registrytest.Option{immutable, referrers}, false, []fault{answerLost, killed}},
	} {
		for _, fault := range c.faults {
			t.Run(c.name+"/"+fault.name, func(t *testing.T) {
				t.Parallel()
				f := newSignedFleet(t, c.options...)
				var history []exchange
				if c.update {
					history = f.pushCleanly().requests
					f.edit("2")
				}
				stride := sampleStride
				if *everyRequest || c.name == "update" && fault.name == refused.name {
					stride = 1
				}
				f.breakEachRequest(history, fault, func(n int) bool { return (n+i)%stride == 0 })
			})
		}
	}
}

// breakEachRequest holds the end of each broken push, and of the one after it,
// against that of a clean push. All start from what history left in the registry.
func (f *signedFleet) breakEachRequest(history []exchange, fault fault, picks func(n int) bool) {
	targets := slices.DeleteFunc(f.pushCleanly().requests, func(e exchange) bool { return !fault.applies(e) })
	want := f.settled()
	if again := f.pushCleanly(); slices.ContainsFunc(again.requests, exchange.IsWrite) {
		f.t.Errorf("a repeated push wrote to the registry\n%s", again.stderr)
	}
	if len(targets) < sampleStride {
		f.t.Fatalf("only %d requests to break", len(targets))
	}
	slices.SortStableFunc(targets, func(a, b exchange) int { return strings.Compare(a.repo, b.repo) })
	for n, target := range targets {
		if !picks(n) {
			continue
		}
		f.doing = fmt.Sprintf("request %d to %q (%s)", target.n, target.repo, target.Request)
		f.registry.restore(f.t, history)
		// The last also shows that the command line ends as the others are taken to.
		got := f.pushWith(fault, target.step, fault.exitCode < 0 || n == len(targets)-1)
		// Some registries deny what they lack, so a push may get past a denied read. Its end state is judged all the same.
		survived := got.exitCode == 0 && !target.IsWrite()
		if got.exitCode != fault.exitCode && !survived {
			f.t.Errorf("%s: exit code %d, want %d\n%s", f.doing, got.exitCode, fault.exitCode, got.stderr)
		}
		if got.exitCode != 0 {
			f.pushCleanly()
		}
		f.expectTags(want)
	}
}

func (f *signedFleet) pushWith(fault fault, at step, asProcess bool) outcome {
	ctx, kill := context.WithCancel(f.t.Context())
	defer kill()
	return f.push(ctx, asProcess, map[step]registrytest.Hook{at: func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		fault.strike(func() {
			kill()
			<-req.Context().Done() // the connection ends with the process
		})(w, req, next)
	}})
}

func TestImpostorIsNeitherKeptNorSigned(t *testing.T) {
	t.Parallel()
	f := newSignedFleet(t)
	manifest := func() v1.Manifest { return decoded[v1.Manifest](f.audit().get("a", "manifests", "latest")) }
	f.edit("other")
	f.pushCleanly()
	otherLayer := f.audit().get("a", "blobs", manifest().Layers[0].Digest.String())
	f.edit("1")
	f.registry.restore(t, nil)
	f.pushCleanly()
	clean, annotations := f.settled(), manifest().Annotations
	contentTag := annotations["io.fluxpack.content-tag"]

	for _, tags := range [][]string{{"latest"}, {contentTag}, {"latest", "stable", contentTag}} {
		f.doing = fmt.Sprint("planted under ", tags)
		registry, want := f.registry.restore(t, nil), maps.Clone(clean)
		for _, tag := range tags {
			f.planted = registry.Publish("a", tag, annotations, registrytest.Layer{MediaType: registrytest.FluxContent, Data: otherLayer})
		}
		squatted := slices.Contains(tags, contentTag)
		if squatted {
			want["a:"+contentTag] = holding{Digest: f.planted}
		}
		got := f.pushCleanly()
		f.expectTags(want)
		if s := f.audit().signatures("a", f.planted); s != (signatures{}) {
			t.Errorf("%s: the impostor has the signatures %+v", f.doing, s)
		}
		if warned := strings.Contains(got.stderr, contentTag+" holds other content"); warned != squatted {
			t.Errorf("%s: warned is %t\n%s", f.doing, warned, got.stderr)
		}
	}
}
