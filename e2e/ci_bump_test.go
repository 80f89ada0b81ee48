package e2e_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// ghStandIn takes the place of the GitHub CLI in each step. It lists as many pull requests as it has been asked to create.
const ghStandIn = `gh() { if [ "$2" = list ]; then wc -l <"$FIXTURE/pulls"; else echo "$*" >>"$FIXTURE/pulls"; fi; }`

func TestActionExampleBumps(t *testing.T) {
	t.Parallel()
	const config = `version: 2
sources: {base: {oci: %q, semver: 1.x}}
artifacts: [{name: shop, include: [{source: base}], flux: {kustomization: {targetNamespace: default}}}]`
	url := env.Registry.NewRepository(t)
	release := func(version, manifest string) {
		env.NewWorkspace(t, rig.Files{"cm.yaml": manifest}).Push(t, url+":"+version, "--path", ".", "--no-check")
	}
	release("1.0.0", configMap("shop", "one"))
	s := exampleShop{Workspace: env.NewWorkspace(t, rig.Files{"fluxpack.yaml": fmt.Sprintf(config, url)})}
	s.Fluxpack(t, "lock")
	s.Commit(t, "Start")
	env.Git.Host(t, s.Workspace)
	s.Write(t, rig.Files{"gh.sh": ghStandIn, "pulls": ""})

	// run returns how many pull requests have been opened.
	run := func(passes bool) int {
		s.workflow(t, "bump.yml", passes, "schedule", "--env", "BASH_ENV="+s.Path("gh.sh"))
		return strings.Count(rig.ReadFiles(t, s.Dir)["pulls"], "pr create")
	}
	proposed := func() string {
		s.Git(t, "fetch", "origin")
		return s.Git(t, "show", "origin/fluxpack-lock:fluxpack.lock")
	}
	equal(t, "pull requests with nothing new", run(true), 0)
	release("1.1.0", configMap("shop", "two"))
	equal(t, "pull requests after a release", run(true), 1)
	logHas(t, proposed(), "ref: 1.1.0")
	release("1.2.0", configMap("shop", "three"))
	equal(t, "pull requests after another", run(true), 1)
	release("1.3.0", "size: small\n")
	run(false)
	logHas(t, proposed(), "ref: 1.2.0")
}
