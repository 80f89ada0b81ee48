package scenario

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

var (
	lifeSeed  = flag.Uint64("life.seed", 1, "the seed of TestRandomLifeOfARegistry")
	lifeSteps = flag.Int("life.steps", 80, "the number of commands in each case of TestRandomLifeOfARegistry")
)

// The seed fixes the commands and the number of the write that each is killed at. Which write that is depends on the scheduler.
func TestRandomLifeOfARegistry(t *testing.T) {
	t.Parallel()
	for i, c := range []struct {
		profile registrytest.Profile
		history bool
	}{
		{registrytest.Profile{Name: "distribution"}, true},
		{registrytest.Profile{Name: "distribution"}, false},
		{registrytest.Harbor, true},
		{registrytest.Quay, true},
	} {
		t.Run(fmt.Sprintf("%s/history=%t", c.profile.Name, c.history), func(t *testing.T) {
			t.Parallel()
			l := life{newAgingFleet(t, c.profile, c.history), rand.New(rand.NewPCG(*lifeSeed, uint64(i))), map[string]int{}}
			l.finish(l.pushing())
			l.finish(l.promoting)
			for step := 1; step <= *lifeSteps && !t.Failed(); step++ {
				l.step(step)
				if step%40 == 0 {
					l.settle(c.history)
				}
			}
			t.Log(l.done)
			if l.done["killed"] == 0 || l.done["deleted"] == 0 {
				t.Error("the seed killed no command, or deleted no version")
			}
		})
	}
}

type life struct {
	*agingFleet
	*rand.Rand
	// done counts what has happened, by kind.
	done map[string]int
}

// step runs a random command, and kills one in three.
func (l life) step(n int) {
	// Half of the values come back, so that pushes adopt old manifests and tags flip between them.
	value := fmt.Sprint([]int{n + 2, l.IntN(3)}[l.IntN(2)])
	apps := [][]string{{"a"}, {"b"}, {"a", "b"}}[l.IntN(3)]
	names := [][]string{nil, nil, {"root"}, {"a"}}[l.IntN(4)]
	preview, tag := fmt.Sprint("pr-", l.IntN(3)), []string{"latest", "production"}[l.IntN(2)]
	var (
		name string
		do   command
		// refusals are the rules by which the command may rightly fail.
		refusals []report.Rule
	)
	switch roll := l.IntN(20); {
	case roll < 6:
		l.commit(value, apps...)
		name, do, refusals = "push", l.pushing(), []report.Rule{report.RuleHeld}
	case roll < 9:
		l.commit(value, apps...)
		name, do = "preview", l.pushing(preview)
	case roll < 11:
		name, do, refusals = "promote", l.promoting, []report.Rule{report.RuleHeld}
	case roll < 13:
		name, do, refusals = "rollback", l.rollingBack(tag, names...), []report.Rule{report.RuleHistory, report.RuleTag}
	case roll < 15:
		name, do = "resume", resuming(tag)
	case roll < 17:
		name, do = "close", cleaning(pipeline.Cleaning{Tags: []string{preview}}, names...)
	default:
		name, do = "clean", cleaning(keeping(l.IntN(3)), names...)
	}
	run := &fleetRun{}
	if l.IntN(3) == 0 {
		run.killAfter = 1 + l.IntN(12)
	}
	l.doing = fmt.Sprintf("seed %d, step %d (%s %v, killed after %d)", *lifeSeed, n, name, names, run.killAfter)
	rep := l.run(run, do)
	isWrong := func(f report.Finding) bool {
		return f.Severity == report.SeverityError && !slices.Contains(refusals, f.Rule)
	}
	switch {
	case run.isKilled():
		l.done["killed"]++
		name += " killed"
	case slices.ContainsFunc(rep.Findings, isWrong):
		l.t.Errorf("%s: %v", l.doing, rep.Findings)
	case rep.Failed():
		name += " refused"
	}
	l.done[name]++
	for _, removal := range rep.Removals {
		if removal.Kind == report.RemovedVersion {
			l.done["deleted"]++
		}
	}
	if name == "rollback" && l.IntN(2) == 0 {
		l.finish(resuming(tag))
	}
}

// settle shows that whatever has happened, one clean brings the registry back to the same size.
func (l life) settle(history bool) {
	l.doing += ", settling"
	if history {
		l.finish(resuming("latest"))
		l.finish(resuming("production"))
	}
	l.release(l.doing)
	l.finish(l.promoting)
	later := pipeline.Cleaning{Versions: true, Keep: 1, OlderThan: time.Hour, Tags: []string{"pr-*"}, Now: time.Now().Add(3 * time.Hour)}
	l.finish(cleaning(pipeline.Cleaning{Tags: later.Tags}))
	l.finish(cleaning(later))
	if again := l.finish(cleaning(later)); len(again.Removals) > 0 {
		l.t.Errorf("%s: a second clean found more: %v", l.doing, again.Removals)
	}
	for _, repo := range fleetRepos {
		// Two tags with a record each, a content tag and two for signatures. A registry that cannot remove a tag
		// keeps the last preview's too, with a record or two.
		const most = 7 + 6
		if tags := l.tagged(repo, ""); len(tags) > most {
			l.t.Errorf("%s: %s has %d tags: %q", l.doing, repo, len(tags), tags)
		}
	}
	if len(l.tagged("root", "pr-")) == 0 {
		l.expectVersions(1)
	}
}
