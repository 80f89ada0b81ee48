package suitetest

import (
	"slices"
	"testing"
)

var steps = []struct {
	name string
	run  func(*suite, *testing.T)
}{
	{"preview", (*suite).preview},
	{"push", (*suite).push},
	{"diff", (*suite).diff},
	{"promote", (*suite).promote},
	{"copy", (*suite).copy},
	{"list", (*suite).list},
	{"rollback", (*suite).rollback},
	{"clean a tag", (*suite).cleanTag},
	{"clean versions", (*suite).cleanVersions},
}

// preview reads repositories that do not exist yet.
func (s *suite) preview(t *testing.T) {
	s.edit(t, "one")
	s.exits(t, 1, "diff")
	if doc := s.exits(t, 0, "push", "--dry-run"); doc.Artifacts[0].Status != "pushed" {
		t.Errorf("the dry run plans %+v", doc.Artifacts)
	}
}

func (s *suite) push(t *testing.T) {
	s.release(t, "one")
	s.holds(t, "app:latest", s.apps[0])
	s.holds(t, "root:latest", s.roots[0])
	s.publishes(t, "unchanged", "push", "--sign-key=cosign.key")
}

func (s *suite) diff(t *testing.T) {
	s.exits(t, 0, "diff")
	s.edit(t, "two")
	s.exits(t, 1, "diff")
	s.release(t, "two")
	s.exits(t, 0, "diff")
	s.holds(t, "app@"+s.apps[0], s.apps[0])
}

func (s *suite) promote(t *testing.T) {
	s.exits(t, 2, "promote", "--from=no-such-tag", "--tag=production")
	s.publishes(t, "tagged", "promote", "--from=latest", "--tag=production")
	s.publishes(t, "unchanged", "promote", "--from=latest", "--tag=production")
	s.holds(t, "root:production", s.roots[1])
}

// copy goes through a layout, so it both reads all that belongs to an artifact and writes it.
func (s *suite) copy(t *testing.T) {
	s.publishes(t, "pushed", "copy", s.url("app:production"), "layout:transfer")
	s.exits(t, 0, "copy", "layout:transfer", s.url("mirror:v1"), "--dry-run")
	s.publishes(t, "pushed", "copy", "layout:transfer", s.url("mirror:v1"))
	s.publishes(t, "unchanged", "copy", s.url("app:production"), s.url("mirror:v1"))
	s.holds(t, "mirror:v1", s.apps[1])
}

func (s *suite) list(t *testing.T) {
	if got := s.tags(t, "app"); !slices.Equal(got, []string{"latest", "production"}) {
		t.Errorf("the tags are %q", got)
	}
}

func (s *suite) rollback(t *testing.T) {
	s.release(t, "bad")
	s.publishes(t, "tagged", "rollback")
	s.holds(t, "app:latest", s.apps[1])
	s.holds(t, "root:latest", s.roots[1])

	s.edit(t, "mended")
	if doc := s.exits(t, 2, "push"); doc.Findings[0].Rule != "held" {
		t.Errorf("the push was refused with %+v", doc.Findings)
	}
	s.publishes(t, "resumed", "resume")
	s.release(t, "mended")

	want := []move{
		{"push", s.apps[3]}, {"resume", s.apps[1]}, {"rollback", s.apps[1]}, {"push", s.apps[2]}, {"push", s.apps[1]}, {"push", s.apps[0]},
	}
	if got := s.exits(t, 0, "history", "app", "--tag=latest").History; !slices.Equal(got, want) {
		t.Errorf("the history is\n%v\nwant\n%v", got, want)
	}
}
