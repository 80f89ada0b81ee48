package rig

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"
	"testing"
	"time"
)

// Release is what became of a HelmRelease.
type Release struct {
	// Failure is Flux's message, or "" if the release is installed. Only then is the rest known.
	Failure string

	Name, Namespace string
	Manifest        string
	Hooks           []struct {
		Manifest string
		Events   []string
	}
}

// Releases waits for the verdict on every HelmRelease of the namespace, and returns them by name. A HelmRelease says the
// same of a source that has failed as of one that is on its way, so such a failure counts only once it holds the text
// that expected has for its name. The Jobs of hooks succeed.
func (n Namespace) Releases(t testing.TB, expected map[string]string) map[string]Release {
	t.Helper()
	var states []State
	fewest := math.MaxInt
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Second) {
		n.completeJobs(t)
		states = n.cluster.api.list(t, "/apis/helm.toolkit.fluxcd.io/v2/namespaces/"+n.Name+"/helmreleases")
		pending := 0
		for _, s := range states {
			verdict, text := s.verdict(), expected[s.Metadata.Name]
			awaitsSource := verdict.Reason == "SourceNotReady" && (text == "" || !strings.Contains(verdict.Message, text))
			if !s.settled() || awaitsSource {
				pending++
			}
		}
		if pending < fewest {
			fewest, deadline = pending, time.Now().Add(patience)
		}
		if pending == 0 || time.Now().After(deadline) {
			break
		}
	}

	stored := map[string]State{}
	for _, s := range n.cluster.api.list(t, "/api/v1/secrets?labelSelector=owner%3Dhelm") {
		stored[s.Metadata.Namespace+"/"+s.Metadata.Name] = s
	}
	releases := map[string]Release{}
	for _, s := range states {
		switch {
		case s.ready():
			last := s.Status.History[0]
			secret := stored[fmt.Sprintf("%s/sh.helm.release.v1.%s.v%d", s.Status.StorageNamespace, last.Name, last.Version)]
			releases[s.Metadata.Name] = decodeRelease(t, secret.Data["release"])
		case s.settled():
			releases[s.Metadata.Name] = Release{Failure: s.Failure()}
		default:
			t.Fatalf("HelmRelease %s did not settle within %s; its conditions are %+v", s.Metadata.Name, patience, s.Status.Conditions)
		}
	}
	return releases
}

const jobSucceeded = `{"status": {"startTime": "2026-01-01T00:00:00Z", "completionTime": "2026-01-01T00:00:00Z", "succeeded": 1,
	"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`

// completeJobs does what the missing kubelet and controller manager would. Helm waits for a hook whatever the spec says.
func (n Namespace) completeJobs(t testing.TB) {
	t.Helper()
	jobs := "/apis/batch/v1/namespaces/" + n.Name + "/jobs"
	for _, job := range n.cluster.api.list(t, jobs+"?fieldSelector=status.successful%3D0") {
		n.cluster.api.call(t, http.MethodPatch, jobs+"/"+job.Metadata.Name+"/status", jobSucceeded)
	}
}

// decodeRelease reads the data of Helm's Secret: gzipped JSON, in base64 once for Helm and once for Kubernetes.
func decodeRelease(t testing.TB, data string) Release {
	t.Helper()
	inner, err := base64.StdEncoding.DecodeString(data)
	must(t, err)
	text, err := gzip.NewReader(base64.NewDecoder(base64.StdEncoding, bytes.NewReader(inner)))
	must(t, err)
	var release Release
	must(t, json.NewDecoder(text).Decode(&release))
	return release
}
