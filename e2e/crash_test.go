package e2e_test

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"regexp"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

const crashConfig = `version: 1
artifacts:
  - {name: a, url: "%[1]s/a", tags: [latest, stable], include: [{fromPath: a}], flux: {kustomization: {targetNamespace: default}}}
  - {name: b, url: "%[1]s/b", tags: [latest, stable], include: [{fromPath: b}], flux: {kustomization: {targetNamespace: default}}}
  - {name: root, url: "%[1]s/root", tags: [latest, stable], include: [{sync: [a, b]}]}
`

func TestKilledSignedPushIsFinishedByTheNext(t *testing.T) {
	t.Parallel()
	for _, point := range []struct {
		name, write string
		// rootMoved says whether the root's watched tag holds the update by then.
		rootMoved bool
	}{
		{"a blob", `/a/blobs/uploads/.+`, false},
		{"a content tag", `/root/manifests/content-`, false},
		{"a legacy signature", `/b/manifests/sha256-\w+\.sig$`, false},
		{"a bundle that no index lists yet", `/root/manifests/sha256:`, false},
		{"an app's watched tag", `/a/manifests/latest$`, false},
		{"the last tag", `/root/manifests/latest$`, true},
	} {
		t.Run("after "+point.name, func(t *testing.T) {
			t.Parallel()
			w := env.NewWorkspace(t, rig.Files{"a/cm.yaml": configMap("a", "1"), "b/cm.yaml": configMap("b",
				"1")}).WithEnv("COSIGN_PASSWORD=s3cret-pw")
			w.Tool(t, "cosign", "generate-key-pair")
			host, fatal := killingProxy(t, w.Path("pid"))
			prefix := strings.Replace(env.Registry.NewRepository(t), env.Registry.Host, host, 1)
			w.Write(t, rig.Files{"fluxpack.yaml": fmt.Sprintf(crashConfig, prefix)})
			held := func(name, tag string) string {
				return strings.TrimSpace(w.Tool(t, "crane", "digest", bare(prefix)+"/"+name+":"+tag))
			}
			old := w.Push(t, "--sign-key", "cosign.key").Artifacts

			w.Write(t, rig.Files{"a/cm.yaml": configMap("a", "2"), "b/cm.yaml": configMap("b", "2")})
			want := w.Push(t, "--dry-run").Artifacts
			fatal.Store(regexp.MustCompile(point.write))
			w.Shell(t, env.Cluster, `sh -c 'echo $$ > pid; exec fluxpack push --sign-key cosign.key' || code=$?; test "$code" = 137`)

			for _, a := range want {
				w.Fluxpack(t, "verify", prefix+"/"+a.Name+":latest", "--key", "cosign.pub")
			}
			root, pinned := held("root", "latest"), old
			if point.rootMoved {
				pinned = want
			}
			equal(t, "the root", root, pinned[2].Digest)
			for _, a := range pinned[:2] {
				w.Fluxpack(t, "verify", prefix+"/"+a.Name+"@"+a.Digest, "--key", "cosign.pub")
			}

			w.Push(t, "--sign-key", "cosign.key")
			for _, a := range want {
				equal(t, a.Name+"'s tags", []string{held(a.Name, "latest"), held(a.Name, "stable")}, []string{a.Digest, a.Digest})
				w.Fluxpack(t, "verify", prefix+"/"+a.Name+":latest", "--key", "cosign.pub")
				signatures := bare(prefix) + "/" + a.Name + ":" + strings.Replace(a.Digest, ":", "-", 1)
				equal(t, a.Name+"'s legacy signatures", strings.Count(w.Tool(t, "crane", "manifest", signatures+".sig"), "cosign/signature"), 1)
				equal(t, a.Name+"'s bundles", strings.Count(w.Tool(t, "crane", "manifest", signatures), `"digest"`), 1)
			}
		})
	}
}

// killingProxy stands before the registry. It carries out the first PUT whose
// path matches fatal, and then, in place of an answer, kills the process named in pidFile.
func killingProxy(t *testing.T, pidFile string) (host string, fatal *atomic.Pointer[regexp.Regexp]) {
	t.Helper()
	fatal = new(atomic.Pointer[regexp.Regexp])
	proxy := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: env.Registry.Host})
	front := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		re := fatal.Load()
		if re == nil || req.Method != http.MethodPut || !re.MatchString(req.URL.Path) || !fatal.CompareAndSwap(re, nil) {
			proxy.ServeHTTP(w, req)
			return
		}
		proxy.ServeHTTP(httptest.NewRecorder(), req)
		if err := killProcess(pidFile); err != nil {
			t.Error(err)
		}
	}))
	t.Cleanup(front.Close)
	return front.Listener.Addr().String(), fatal
}

func killProcess(pidFile string) error {
	text, err := os.ReadFile(pidFile)
	if err != nil {
		return err
	}
	pid, err := strconv.Atoi(strings.TrimSpace(string(text)))
	if err != nil {
		return err
	}
	process, err := os.FindProcess(pid)
	if err != nil {
		return err
	}
	return process.Kill()
}
