package source_test

import (
	"testing"

	"golang.org/x/crypto/ssh/knownhosts"

	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

func TestRemoteSHA256RepositoryIsNamed(t *testing.T) {
	site := newSSHSite(t, nil)
	root := site.repo.Dir
	site.repo.Git("init", "--quiet", "--object-format=sha256", "wide")
	site.repo.Git("-C", "wide", "commit", "--quiet", "--allow-empty", "--message=Start")
	server := sourcetest.StartGit(t, sourcetest.GitOptions{Root: root})
	fail(t, "git: "+server.URL+"/wide").blamesInput("names its objects by sha256", "use path")

	address, hostKey := sourcetest.StartSSH(t, sourcetest.SSHOptions{Root: root + "/wide", Key: site.key})
	site.write("known_hosts", knownhosts.Line([]string{address}, hostKey))
	fail(t, "git: ssh://git@"+address+root+"/wide", keyFromEnv).blamesInput("names its objects by sha256")
}
