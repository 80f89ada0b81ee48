package rig

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"testing"
)

// The account of a Gitea from StartGitea, whose name starts the path of each repository.
const (
	GiteaUser     = "ci"
	GiteaPassword = "s3cret-pw"
)

const giteaConfig = `[server]
HTTP_ADDR = %[1]s
HTTP_PORT = %[2]s
ROOT_URL = http://%[1]s:%[2]s/
DISABLE_SSH = true
[database]
DB_TYPE = sqlite3
[security]
INSTALL_LOCK = true
[indexer]
ISSUE_INDEXER_TYPE = db
[cron.update_checker]
ENABLED = false
[log]
LEVEL = Error
`

// giteaScript starts a Gitea that has one account. Gitea does not run as root, so root hands over to the user nobody.
const giteaScript = `#!/bin/sh
set -e
if [ "$(id -u)" = 0 ]; then
  chown -R nobody .
  exec setpriv --reuid=nobody --regid=nogroup --clear-groups --pdeathsig=keep "$0"
fi
export GITEA_WORK_DIR="$PWD" USER="$(id -un)"
./gitea --config app.ini migrate
./gitea --config app.ini admin user create --username %s --password %s --email ci@example.com --must-change-password=false
exec ./gitea --config app.ini web
`

// StartGitea starts a Gitea for one test, and returns its container registry.
func (r *Rig) StartGitea(t testing.TB) *Registry {
	t.Helper()
	// The user nobody can enter neither a test's own directories nor the cache of programs.
	dir, err := os.MkdirTemp("", "fluxpack-gitea-")
	must(t, err)
	t.Cleanup(func() { must(t, os.RemoveAll(dir)) })
	g, port := r.groupWith(t, "gitea"), freePort()
	must(t, exec.CommandContext(t.Context(), "cp", "-L", g.rig.program("gitea"), dir).Run())
	g.dir, g.rig.tools = dir, dir
	must(t, g.write("app.ini", fmt.Sprintf(giteaConfig, loopback, port)))
	must(t, os.Mkdir(filepath.Join(dir, "bin"), 0o755))
	must(t, os.WriteFile(g.rig.program("start-gitea"), fmt.Appendf(nil, giteaScript, GiteaUser, GiteaPassword), 0o755))

	host := loopback + ":" + port
	p, err := g.start(t.Context(), server{
		program: "start-gitea",
		env:     []string{"PATH=/usr/local/bin:/usr/bin:/bin"},
		ready:   answers("http://" + host + "/api/healthz"),
	})
	must(t, err)
	return &Registry{Host: host, process: p}
}
