package rig

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"encoding/json"
	"fmt"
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
	for deadline := time.Now().Add(patience); ; time.Sleep(time.Second) {
		n.completeJobs(t)
		states = n.cluster.states(t, "helmreleases", "--namespace", n.Name)
		pending := 0
		for _, s := range states {
			verdict, text := s.verdict(), expected[s.Metadata.Name]
			awaitsSource := verdict.Reason == "SourceNotReady" && (text == "" || !strings.Contains(verdict.Message, text))
			if !s.settled() || awaitsSource {
				pending++
			}
		}
		if pending == 0 || time.Now().After(deadline) {
			break
		}
	}

	stored := map[string]State{}
	for _, s := range n.cluster.states(t, "secrets", "--all-namespaces", "--selector=owner=helm") {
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
			releases[s.Metadata.Name] = Release{Failure: s.verdict().Message}
		default:
			t.Fatalf("HelmRelease %s did not settle within %s; its conditions are %+v", s.Metadata.Name, patience, s.Status.Conditions)
		}
	}
	return releases
}

func (c *Cluster) states(t testing.TB, args ...string) []State {
	t.Helper()
	var list struct{ Items []State }
	must(t, json.Unmarshal([]byte(c.Kubectl(t, append([]string{"get", "--output=json"}, args...)...)), &list))
	return list.Items
}

const jobSucceeded = `{"status": {"startTime": "2026-01-01T00:00:00Z", "completionTime": "2026-01-01T00:00:00Z", "succeeded": 1,
	"conditions": [{"type": "SuccessCriteriaMet", "status": "True"}, {"type": "Complete", "status": "True"}]}}`

// completeJobs does what the missing kubelet and controller manager would. Helm waits for a hook whatever the spec says.
func (n Namespace) completeJobs(t testing.TB) {
	t.Helper()
	running := n.cluster.Kubectl(t, "get", "jobs", "--namespace", n.Name, "--field-selector=status.successful=0", "--output=name")
	for job := range strings.FieldsSeq(running) {
		n.cluster.Kubectl(t, "patch", job, "--namespace", n.Name, "--subresource=status", "--type=merge", "--patch", jobSucceeded)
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
