package source_test

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"
	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/fluxpack/fluxpack/internal/files/textfile/texttest"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source"
	"github.com/fluxpack/fluxpack/internal/source/git"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

// sshSite is a server, and a user who knows its key and has none in ~/.ssh.
type sshSite struct {
	t                  *testing.T
	repo               *sourcetest.Repo
	key                sourcetest.SSHKey
	hostKey            ssh.PublicKey
	home, address, git string
}

func newSSHSite(t *testing.T, output func(io.Writer) io.Writer) *sshSite {
	s := &sshSite{t: t, repo: newRepo(t), key: sourcetest.NewSSHKey(t), home: isolateLogins(t)}
	s.repo.Commit(version("1"))
	s.address, s.hostKey = sourcetest.StartSSH(t, sourcetest.SSHOptions{Root: s.repo.Dir, Key: s.key, Output: output})
	s.git = "git: ssh://git@" + s.address + s.repo.Dir
	s.write("known_hosts", knownhosts.Line([]string{s.address}, s.hostKey))
	t.Setenv("KEY", s.key.PEM(t, ""))
	return s
}

const keyFromEnv = "auth: {sshKeyEnv: KEY}"

// write puts a file in ~/.ssh and returns its path.
func (s *sshSite) write(name, text string) string {
	file := filepath.Join(s.home, ".ssh", name)
	must(s.t, os.MkdirAll(filepath.Dir(file), 0o700))
	must(s.t, os.WriteFile(file, []byte(text+"\n"), 0o600))
	return file
}

func startAgent(t *testing.T, handle func(net.Conn)) {
	dir, err := os.MkdirTemp("", "agent") // t.TempDir may be too long for a socket
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	t.Setenv("SSH_AUTH_SOCK", sourcetest.Listen(t, "unix", filepath.Join(dir, "s"), handle))
}

func TestSSHNamedKeys(t *testing.T) {
	s := newSSHSite(t, nil)
	plain, other := s.key.PEM(t, ""), sourcetest.NewSSHKey(t).PEM(t, "")
	for _, lineBreak := range []string{"\n", `\n`, "\r\n", `\r\n`} {
		t.Setenv("KEY", strings.ReplaceAll(plain, "\n", lineBreak))
		wantFiles(t, open(t, s.git, keyFromEnv), version("1"))
	}
	if got, want := open(t, s.git, "auth: {sshKeyFile: "+s.write("plain", plain)+"}").URL, "ssh://"+s.address+s.repo.Dir; got != want {
		t.Errorf("URL = %q, want %q", got, want)
	}
	locked := "auth: {sshKeyFile: " + s.write("locked", s.key.PEM(t, rightSecret))
	open(t, s.git, locked+", passwordEnv: RIGHT}")
	fail(t, s.git, locked+", passwordEnv: WRONG}").blamesInput("passphrase does not open").at(1)
	fail(t, s.git, locked+"}").blamesInput("needs a passphrase").at(1)
	fail(t, s.git, "auth: {sshKeyEnv: KEY, username: other}").blamesRemote("denied access")

	s.write("id_ed25519", plain) // must not stand in for a key that is named
	t.Setenv("KEY", other)
	fail(t, s.git, keyFromEnv).blamesRemote("denied access to the key in KEY")
	fail(t, s.git, "auth: {sshKeyFile: "+s.write("other", other)+"}").blamesRemote("denied access", "other")
	fail(t, s.git, "auth: {sshKeyEnv: RIGHT}").blamesInput("no private key").at(1)
	fail(t, s.git, "auth: {sshKeyEnv: UNSET}").blamesInput("UNSET is not set").at(1)
	fail(t, s.git, "auth: {sshKeyFile: absent}").blamesInput("cannot read the SSH key").at(1)
	fail(t, s.git, "auth: {sshKeyFile: BEGIN PRIVATE KEY "+secret+"}").blamesInput("takes a path").at(1)
}

func TestSSHAgentAndUsualKeys(t *testing.T) {
	s := newSSHSite(t, nil)
	fail(t, s.git).blamesInput("no SSH key", "sshKeyFile")
	t.Setenv("SSH_AUTH_SOCK", filepath.Join(s.home, "gone"))
	fail(t, s.git).blamesInput("the agent was left out")

	keys := agent.NewKeyring()
	startAgent(t, func(conn net.Conn) { _ = agent.ServeAgent(keys, conn) })
	must(t, keys.Add(agent.AddedKey{PrivateKey: sourcetest.NewSSHKey(t).Private}))
	s.write("id_rsa", sourcetest.NewSSHKey(t).PEM(t, ""))
	fail(t, s.git).blamesRemote("denied access to the agent's keys and", "id_rsa")
	file := s.write("id_ed25519", s.key.PEM(t, ""))
	wantFiles(t, open(t, s.git), version("1"))
	must(t, os.Remove(file))
	must(t, keys.Add(agent.AddedKey{PrivateKey: s.key.Private}))
	wantFiles(t, open(t, s.git), version("1"))
}

func TestSSHKnownHosts(t *testing.T) {
	s := newSSHSite(t, nil)
	right := knownhosts.Line([]string{s.address}, s.hostKey)
	wrong := knownhosts.Line([]string{s.address}, sourcetest.NewSSHKey(t).PublicKey())
	with := func(text string) string {
		return "auth: {sshKeyEnv: KEY, knownHostsFile: " + s.write("hosts", text) + "}"
	}

	open(t, s.git, with(knownhosts.Line([]string{knownhosts.HashHostname(knownhosts.Normalize(s.address))}, s.hostKey)))
	open(t, s.git, with(wrong+"\n"+right))
	fail(t, s.git, with(wrong)).blamesInput("has changed", ssh.FingerprintSHA256(s.hostKey)).at(1)
	fail(t, s.git, with("")).blamesInput("is unknown", "ssh-keyscan -p").at(1)
	fail(t, s.git, with(knownhosts.Line([]string{"127.0.0.1:1"}, s.hostKey))).blamesInput("is unknown")
	fail(t, s.git, with(right+"\n@revoked "+right)).blamesInput("is revoked")
	fail(t, s.git, with("not a key")).blamesInput("cannot read the known hosts", "line 1")
	fail(t, s.git, "auth: {knownHostsFile: absent}").blamesInput("absent").at(1)

	must(t, os.Remove(s.write("known_hosts", "")))
	fail(t, s.git, keyFromEnv).blamesInput("is unknown").at(0)
	t.Setenv("SSH_KNOWN_HOSTS", s.write("empty", "")+string(os.PathListSeparator)+s.write("listed", right))
	open(t, s.git, keyFromEnv)
}

func TestSSHFilesAsTheyWereSaved(t *testing.T) {
	s := newSSHSite(t, nil)
	texttest.EachFile(t, s.key.PEM(t, ""), func(t *testing.T, file string) { open(t, s.git, "auth: {sshKeyFile: "+file+"}") })

	hosts := texttest.Saved(knownhosts.Line([]string{s.address}, s.hostKey) + "\n")
	with := func(form string) string {
		return "auth: {sshKeyEnv: KEY, knownHostsFile: " + s.write("hosts", hosts[form]) + "}"
	}
	open(t, s.git, with("CRLF"))
	fail(t, s.git, with("BOM and CRLF")).blamesInput("byte order mark").at(1)
	fail(t, s.git, with("PowerShell UTF-16")).blamesInput("UTF-16").at(1)
}

func TestSSHRepositories(t *testing.T) {
	s := newSSHSite(t, nil)
	middle := s.repo.Commit(version("2"))
	s.repo.Commit(version("3"))
	wantFiles(t, open(t, s.git, keyFromEnv, "commit: "+middle), version("2"))
	s.repo.Git("clone", "-q", "--bare", ".", "../it's a $copy!")
	wantFiles(t, open(t, s.git+"/../it's%20a%20$copy!", keyFromEnv), version("3"))
	fail(t, s.git+"-typo", keyFromEnv).blamesRemote("does not appear to be a git repository")
	// The refusal ends one connection, and the history takes another.
	s.repo.Git("config", "uploadpack.allowReachableSHA1InWant", "true")
	fail(t, s.git, keyFromEnv, "commit: "+strings.Repeat("a", 40)).blamesInput("has no commit")
}

type writerFunc func([]byte) (int, error)

func (f writerFunc) Write(p []byte) (int, error) { return f(p) }

func TestSSHSilenceNeverHangs(t *testing.T) {
	for _, stage := range []string{"agent", "handshake", "HEAD", "PACK"} {
		t.Run(stage, func(t *testing.T) {
			silent := make(chan struct{}, 8)
			keepSilent := func() { silent <- struct{}{}; <-t.Context().Done() }
			s := newSSHSite(t, func(w io.Writer) io.Writer {
				return writerFunc(func(p []byte) (int, error) {
					if bytes.Contains(p, []byte(stage)) {
						keepSilent()
					}
					return w.Write(p)
				})
			})
			s.write("id_ed25519", s.key.PEM(t, ""))
			switch stage {
			case "agent":
				startAgent(t, func(net.Conn) { keepSilent() })
			case "handshake":
				s.git = "git: ssh://" + sourcetest.Listen(t, "tcp", "127.0.0.1:0", func(net.Conn) { keepSilent() }) + "/repo"
			}
			opts := options(t)
			opts.Retry.Attempts, opts.Retry.Stall = 1, time.Hour
			ctx, cancel := context.WithCancel(t.Context())
			go func() { <-silent; cancel() }()
			if _, err := source.Open(ctx, parse(t, s.git), opts); !errors.Is(err, context.Canceled) {
				t.Errorf("cancelled: %v", err)
			}
			opts.Retry.Stall = 300 * time.Millisecond
			if _, err := source.Open(t.Context(), parse(t, s.git), opts); !report.IsRemote(err) || !strings.Contains(err.Error(), "stalled") {
				t.Errorf("stalled: %v", err)
			}
		})
	}
}

func TestSCPForm(t *testing.T) {
	for address, want := range map[string]string{
		"git@Example.com:team/a.git": "git Example.com team/a.git",
		"example.com:/srv/a":         " example.com /srv/a",
		"me@[::1]:~/a":               "me ::1 ~/a",
	} {
		u, err := git.ParseAddress(address)
		must(t, err)
		if got := u.User.Username() + " " + u.Hostname() + " " + u.Path; got != want || u.Scheme != "ssh" {
			t.Errorf("%s gives %s %q, want %q", address, u.Scheme, got, want)
		}
	}
	fail(t, "git: git:"+secret+"@127.0.0.1:repo").blamesInput("not a URL")
	fail(t, "git: git@127.0.0.1:--help").blamesInput("names no repository")
}
