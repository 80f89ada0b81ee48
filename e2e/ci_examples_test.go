package e2e_test

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/e2e/rig"
)

// exampleShop is a checkout whose one artifact is on the shared registry.
type exampleShop struct {
	rig.Workspace
	url string
}

func exampleShopFiles(url string) rig.Files {
	const config = `version: 2
artifacts: [{name: shop, url: %q, include: [{fromPath: deploy}], flux: {kustomization: {targetNamespace: default}}}]`
	return rig.Files{"fluxpack.yaml": fmt.Sprintf(config, url), "deploy/cm.yaml": configMap("shop", "zero")}
}

func newExampleShop(t *testing.T) exampleShop {
	t.Helper()
	url := env.Registry.NewRepository(t)
	return exampleShop{env.NewWorkspace(t, exampleShopFiles(url)), url}
}

// release publishes a value to staging and to production, and returns its digest.
func (s exampleShop) release(t *testing.T, value string) string {
	t.Helper()
	s.Write(t, rig.Files{"deploy/cm.yaml": configMap("shop", value)})
	s.Push(t, "--tag", "staging", "--tag", "commit-"+value)
	s.Fluxpack(t, "promote", "--from", "staging", "--tag", "production")
	return s.digest(t, "production")
}

func (s exampleShop) digest(t *testing.T, tag string) string {
	t.Helper()
	return strings.TrimSpace(s.Tool(t, "crane", "digest", bare(s.url)+":"+tag))
}

// follow has Flux apply a tag to a namespace of its own.
func (s exampleShop) follow(t *testing.T, tag string) rig.Namespace {
	t.Helper()
	ns := env.Cluster.NewNamespace(t)
	source := ns.OCIRepository(t, "shop", s.url, tag)
	ns.Kustomization(t, "shop", rig.KustomizationSpec{Source: source, Path: ".", TargetNamespace: ns.Name}).WaitReady(t)
	return ns
}

// workflow runs an example, which must pass or fail as told, and returns its log. Only the checkout and the action's source are replaced.
func (s exampleShop) workflow(t *testing.T, name string, passes bool, args ...string) string {
	t.Helper()
	action, err := os.ReadFile("../action.yml")
	if err != nil {
		t.Fatal(err)
	}
	s.Write(t, rig.Files{"action.yml": strings.Replace(string(action), "\n  binary:\n", "\n  binary:\n    default: program\n", 1)})
	result := s.Act(t, strings.NewReplacer(
		"uses: actions/checkout@v5", `run: cp -R "$FIXTURE"/. . && ln -s "$CHECKOUT/action" action && ln -s "$BINARY" program`,
		"fluxpack/fluxpack@v1.0.0", "./",
	).Replace(rig.ReadFiles(t, "../examples/github")[name]), args...)
	if (result.ExitCode == 0) != passes {
		t.Fatal(result)
	}
	return result.Stdout + result.Stderr
}

func TestActionExampleReleases(t *testing.T) {
	t.Parallel()
	s := newExampleShop(t)
	s.release(t, "one")
	staging, production := s.follow(t, "staging"), s.follow(t, "production")
	kubeconfig := env.Cluster.Kubectl(t, "config", "view", "--flatten")
	s.Write(t, rig.Files{"deploy/cm.yaml": configMap("shop", "two")})
	s.Commit(t, "Two")
	s.workflow(t, "release.yml", true, "--secret", "KUBECONFIG="+kubeconfig)
	valueIs(t, staging, "shop", "two")
	valueIs(t, production, "shop", "two")

	good := s.digest(t, "production")
	s.Write(t, rig.Files{"deploy/widget.yaml": unservedKind})
	s.Commit(t, "Add what the cluster cannot take")
	logHas(t, s.workflow(t, "release.yml", false, "--secret", "KUBECONFIG="+kubeconfig), "no matches for kind")
	equal(t, "production after a failure in staging", s.digest(t, "production"), good)
}

func TestActionExampleRollsBack(t *testing.T) {
	t.Parallel()
	s := newExampleShop(t)
	one, two, _ := s.release(t, "one"), s.release(t, "two"), s.release(t, "three")
	dispatch := func(command, to string) string {
		event, err := json.Marshal(map[string]map[string]string{"inputs": {"command": command, "to": to, "artifacts": ""}})
		if err != nil {
			t.Fatal(err)
		}
		s.Write(t, rig.Files{"event.json": string(event)})
		return s.workflow(t, "rollback.yml", true, "workflow_dispatch", "--eventpath", s.Path("event.json"))
	}
	logHas(t, dispatch("rollback", ""), "rollback (holds)")
	equal(t, "production after one step back", s.digest(t, "production"), two)
	dispatch("rollback", one)
	equal(t, "production after going to a digest", s.digest(t, "production"), one)
	exits(t, s.Workspace, 2, "promote --from staging --tag production", "resume")
	dispatch("resume", "")
	s.release(t, "four")
}

func TestActionExampleCleans(t *testing.T) {
	t.Parallel()
	s := newExampleShop(t)
	s.release(t, "one")
	logHas(t, s.workflow(t, "clean.yml", true, "workflow_dispatch"), "nothing was deleted")
	log := s.workflow(t, "clean.yml", true, "schedule")
	logHas(t, log, "There is nothing to delete")
	equal(t, "the scheduled run is dry", strings.Contains(log, "dry run"), false)
}

// newGitlabRelease returns a project with the example's release pipeline.
func newGitlabRelease(t *testing.T) (gitlabProject, exampleShop) {
	t.Helper()
	url := env.Registry.NewRepository(t)
	pipeline := rig.ReadFiles(t, "../examples/gitlab")["release.gitlab-ci.yml"]
	p := newGitlabProject(t, exampleShopFiles(url).With(rig.Files{".gitlab-ci.yml": pipeline}))
	return p, exampleShop{p.Workspace, url}
}

func TestGitLabExampleReleases(t *testing.T) {
	t.Parallel()
	p, s := newGitlabRelease(t)
	one := s.release(t, "one")
	staging := s.follow(t, "staging")
	s.Write(t, rig.Files{"deploy/cm.yaml": configMap("shop", "two")})
	s.Commit(t, "Two")
	p.run(t, true)
	valueIs(t, staging, "shop", "two")
	equal(t, "production until a person promotes", s.digest(t, "production"), one)
	p.jobs = "--manual promote"
	p.run(t, true)
	equal(t, "production after that", s.digest(t, "production"), s.digest(t, "staging"))
}

func TestGitLabExampleRollsBack(t *testing.T) {
	t.Parallel()
	p, s := newGitlabRelease(t)
	one, two, _ := s.release(t, "one"), s.release(t, "two"), s.release(t, "three")
	p.jobs = "rollback"
	p.run(t, true)
	equal(t, "production after one step back", s.digest(t, "production"), two)
	p.run(t, true, "ROLLBACK_ARGS=--to="+one)
	equal(t, "production after going to a digest", s.digest(t, "production"), one)
	p.jobs = "resume"
	p.run(t, true)
	s.release(t, "four")
}

func TestGitLabExampleCleans(t *testing.T) {
	t.Parallel()
	p, s := newGitlabRelease(t)
	one := s.release(t, "one")
	s.Write(t, rig.Files{"deploy/cm.yaml": configMap("shop", "two")})
	gitlabLogHas(t, p.run(t, true, "CI_PIPELINE_SOURCE=schedule"), "There is nothing to delete")
	equal(t, "staging after a scheduled pipeline", s.digest(t, "staging"), one)
}
