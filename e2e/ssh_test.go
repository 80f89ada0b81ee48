package e2e_test

import (
	"bytes"
	"compress/gzip"
	"encoding/base64"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"os/user"
	"path"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// TestGitLogins tries every way to log in to a Git server, with the right and
// the wrong credential, and searches all that each run leaves for every secret.
func TestGitLogins(t *testing.T) {
	const right, wrong = "s3cret-right", "s3cret-wrong"
	repo := env.NewWorkspace(t, rig.Files{"base/kustomization.yaml": "resources: [cm.yaml]\n", "base/cm.yaml": configMap("private", "1")})
	repo.Commit(t, "Add a base")
	ssh := startOpenSSH(t, right)
	overSSH, key := "git: 'ssh://"+ssh.authority+repo.Dir+"'", rig.ReadFiles(t, ssh.dir)
	withKey := func(auth string) string {
		return overSSH + ", auth: {knownHostsFile: " + ssh.file("known_hosts") + ", " + auth + "}"
	}

	upstream, err := url.Parse(env.Git.Host(t, repo))
	noError(t, err)
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: upstream.Scheme, Host: upstream.Host})
	basic := func(login string) string { return base64.StdEncoding.EncodeToString([]byte(login)) }
	// One server is both a private forge and a proxy that wants a password.
	forge := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch _, password, _ := r.BasicAuth(); {
		case r.URL.IsAbs() && r.Header.Get("Proxy-Authorization") != "Basic "+basic("ci:"+right):
			http.Error(w, r.Header.Get("Proxy-Authorization"), http.StatusProxyAuthRequired)
		case !r.URL.IsAbs() && password != right:
			http.Error(w, "refused "+password, http.StatusUnauthorized)
		default:
			forward.ServeHTTP(w, r)
		}
	}))
	defer forge.Close()
	overHTTP, forgeAsCI := "git: '"+forge.URL+upstream.Path+"'", strings.Replace(forge.URL, "//", "//ci:${SECRET}@", 1)

	secrets := []string{right, wrong, basic("ci:" + right), basic("ci:" + wrong)}
	for _, name := range []string{"right", "wrong", "right-locked"} {
		secrets = append(secrets, strings.Split(key[name], "\n")[4])
	}
	// ${WHICH} is right or wrong, and ${SECRET} and ${KEY} go with it.
	for _, c := range []struct {
		name, source string
		env          []string
		vendored     bool
		denial       string
		exit         int
	}{
		{"key file", withKey("sshKeyFile: " + ssh.file("${WHICH}")), nil, false, "denied access to the key", 3},
		{"key variable", withKey("sshKeyEnv: KEY"), []string{"KEY=${KEY}"}, false, "denied access to the key in KEY", 3},
		{"passphrase", withKey("sshKeyFile: " + ssh.file("right-locked") + ", passwordEnv: SECRET"), nil, false, "passphrase does not open", 2},
		{"agent", withKey(""), []string{"SSH_AUTH_SOCK=" + ssh.file("${WHICH}.sock")}, false, "denied access to the agent's keys", 3},
		{"host key", overSSH + ", auth: {sshKeyFile: " + ssh.file("right") +
			"}", []string{"SSH_KNOWN_HOSTS=" + ssh.file("${WHICH}.hosts")}, false, "has changed", 2},
		{"borrowed key", withKey("sshKeyFile: " + ssh.file("${WHICH}")), nil, true, "denied access to the key", 3},
		{"token", overHTTP + ", auth: {username: ci, passwordEnv: SECRET}", nil, false, "HTTP 401", 3},
		{"address", "git: '" + forgeAsCI + upstream.Path + "'", nil, false, "HTTP 401", 3},
		{"GitHub job", overHTTP, []string{
			"GITHUB_ACTIONS=true", "GITHUB_SERVER_URL=" + forge.URL, "GITHUB_TOKEN=${SECRET}",
		}, false, "GITHUB_TOKEN was refused", 3},
		{"GitLab job", overHTTP, []string{"CI_SERVER_URL=" + forge.URL, "CI_JOB_TOKEN=${SECRET}"}, false, "CI_JOB_TOKEN was refused", 3},
		{"helper", overHTTP, []string{
			"PATH=" + os.Getenv("PATH"), "GIT_CONFIG_COUNT=1", "GIT_CONFIG_KEY_0=credential.helper",
			"GIT_CONFIG_VALUE_0=!echo username=ci; echo password=${SECRET} | tee /dev/stderr #",
		}, false, "credential helper was refused", 3},
		// Go bypasses proxies for localhost itself, but not for a name below it.
		{"proxy", "git: 'http://git.localhost:1" + upstream.Path + "'", []string{"NO_PROXY=", "HTTP_PROXY=" + forgeAsCI}, false, "HTTP 407", 3},
	} {
		for which, secret := range map[string]string{"right": right, "wrong": wrong} {
			t.Run(c.name+"/"+which, func(t *testing.T) {
				fill := strings.NewReplacer("${WHICH}", which, "${SECRET}", secret, "${KEY}", key[which]).Replace
				include := "{source: private, fromPath: base}"
				if c.vendored {
					include = "{overlay: app}"
				}
				w := env.NewWorkspace(t, rig.Files{
					"app/kustomization.yaml": "resources: ['ssh://" + ssh.authority + repo.Dir + "//base']\n",
					"fluxpack.yaml": fmt.Sprintf("version: 1\nsources:\n  private: {%s}\nartifacts:\n  - {name: app, include: [%s]}\n",
						strings.ReplaceAll(c.source, "${WHICH}", which), include),
				})
				w = w.WithEnv("SECRET="+secret, "FLUXPACK_CACHE_DIR="+w.Path(".fluxpack/cache"))
				for _, variable := range c.env {
					w = w.WithEnv(fill(variable))
				}
				var printed string
				for _, args := range [][]string{{"lock"}, {"build", "--output=json"}} {
					result := w.TryFluxpack(t, args...)
					printed += result.String()
					if which == "right" && result.ExitCode != 0 ||
						which == "wrong" && (result.ExitCode != c.exit || !strings.Contains(result.String(), c.denial)) {
						t.Fatal(result)
					}
				}
				left := unpacked(t, rig.ReadFiles(t, w.Dir))
				if which == "right" {
					equal(t, "the lock has the commit", strings.Contains(left["fluxpack.lock"], repo.Git(t, "rev-parse", "HEAD")), true)
					equal(t, "the layer has the file", holds(left, ".fluxpack/layout/", "name: private"), true)
					equal(t, "the cache has an entry", holds(left, ".fluxpack/cache/", ""), true)
				}
				left["output"] = printed
				for i, secret := range secrets {
					equal(t, fmt.Sprintf("secret %d shows up", i), holds(left, "", secret), false)
				}
			})
		}
	}
}

func holds(files rig.Files, prefix, text string) bool {
	for name, content := range files {
		if strings.HasPrefix(name, prefix) && strings.Contains(name+content, text) {
			return true
		}
	}
	return false
}

// unpacked replaces the content of the gzip files among files.
func unpacked(t *testing.T, files rig.Files) rig.Files {
	for name, content := range files {
		if r, err := gzip.NewReader(strings.NewReader(content)); err == nil {
			data, err := io.ReadAll(r)
			noError(t, err)
			files[name] = string(data)
		}
	}
	return files
}

// openSSH is a real sshd on loopback. Its directory holds, for each of "right"
// and "wrong", a key, an agent at NAME.sock, and NAME.hosts. It also accepts the
// key right-locked, which has a passphrase.
type openSSH struct{ dir, authority string }

func (s openSSH) file(name string) string {
	if path.Ext(name) == ".sock" {
		return filepath.Join(filepath.Dir(s.dir), name) // apart from what can be read
	}
	return filepath.Join(s.dir, name)
}

func startOpenSSH(t *testing.T, passphrase string) openSSH {
	me, err := user.Current()
	noError(t, err)
	free, err := net.Listen("tcp", "127.0.0.1:0")
	noError(t, err)
	noError(t, free.Close())
	address := free.Addr().String()
	s := openSSH{dir: t.TempDir(), authority: me.Username + "@" + address}
	write := func(name, text string) { noError(t, os.WriteFile(s.file(name), []byte(text), 0o600)) }

	for name, kind := range map[string]string{"right": "ed25519", "wrong": "ed25519", "host-ecdsa": "ecdsa", "host-rsa": "rsa"} {
		runProgram(t, nil, "ssh-keygen", "-q", "-N", "", "-t", kind, "-f", s.file(name))
	}
	runProgram(t, nil, "ssh-keygen", "-q", "-N", passphrase, "-t", "rsa", "-f", s.file("right-locked"))
	made := rig.ReadFiles(t, s.dir)
	write("authorized_keys", made["right.pub"]+made["right-locked.pub"])
	write("sshd_config", fmt.Sprintf(`ListenAddress %s
HostKey %[2]s/host-ecdsa
HostKey %[2]s/host-rsa
AuthorizedKeysFile %[2]s/authorized_keys
AuthenticationMethods publickey
DisableForwarding yes
PidFile none
StrictModes no
`, address, s.dir))
	sshd := filepath.Join(runProgram(t, nil, "./install.sh", "sshd"), "bin", "sshd")
	startDaemon(t, "tcp", address, sshd, "-D", "-e", "-f", s.file("sshd_config"))

	// The user knows only the key that a client would not ask for first.
	host := "[" + strings.Replace(address, ":", "]:", 1) + " "
	write("right.hosts", host+made["host-rsa.pub"])
	write("wrong.hosts", host+made["wrong.pub"])
	write("known_hosts", host+made["host-rsa.pub"])
	runProgram(t, nil, "ssh-keygen", "-q", "-H", "-f", s.file("known_hosts"))
	for _, name := range []string{"right", "wrong"} {
		socket := s.file(name + ".sock")
		startDaemon(t, "unix", socket, "ssh-agent", "-D", "-a", socket)
		runProgram(t, []string{"SSH_AUTH_SOCK=" + socket}, "ssh-add", s.file(name))
	}
	return s
}

func runProgram(t *testing.T, environ []string, program string, args ...string) string {
	t.Helper()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Env, cmd.Stderr = append(os.Environ(), environ...), &stderr
	out, err := cmd.Output()
	if err != nil {
		t.Fatalf("%s: %v\n%s", program, err, &stderr)
	}
	return strings.TrimSpace(string(out))
}

// startDaemon runs a program until the test ends, and waits until it listens.
func startDaemon(t *testing.T, network, address, program string, args ...string) {
	t.Helper()
	var log bytes.Buffer
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Stderr, cmd.WaitDelay = &log, time.Second
	noError(t, cmd.Start())
	t.Cleanup(func() {
		if err := cmd.Wait(); t.Failed() {
			t.Logf("%s: %v\n%s", program, err, &log)
		}
	})
	for range 300 {
		if conn, err := net.Dial(network, address); err == nil {
			noError(t, conn.Close())
			return
		}
		time.Sleep(100 * time.Millisecond)
	}
	t.Fatalf("%s does not listen on %s", program, address)
}

func noError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
