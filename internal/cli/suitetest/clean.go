package suitetest

import (
	"slices"
	"strings"
	"testing"
)

// cleanTag closes a preview that has the manifest of latest.
func (s *suite) cleanTag(t *testing.T) {
	s.publishes(t, "tagged", "push", "--tag=pr-1", "--sign-key=cosign.key")
	doc := s.exits(t, 0, "clean", "--tag=pr-*")
	if stays := slices.Contains(s.tags(t, "app"), "pr-1"); stays != s.KeepsTags || stays != (len(doc.Findings) > 0) {
		t.Errorf("the tag stays: %t, with %+v", stays, doc.Findings)
	}
	s.holds(t, "app:latest", s.apps[3])
}

// cleanVersions leaves what latest and production hold, and nothing of the other two versions.
func (s *suite) cleanVersions(t *testing.T) {
	args := []string{"clean", "--keep=1", "--older-than=0s"}
	before := s.tags(t, "app", "--all")
	s.exits(t, 0, append(args, "--dry-run")...)
	if after := s.tags(t, "app", "--all"); !slices.Equal(after, before) {
		t.Errorf("the dry run left %q of %q", after, before)
	}

	if s.KeepsManifests {
		s.exits(t, 3, args...)
	} else {
		s.exits(t, 0, args...)
	}
	for name, versions := range map[string][]string{"app": s.apps, "root": s.roots} {
		s.holds(t, name+":latest", versions[3])
		s.holds(t, name+":production", versions[1])
		tags := strings.Join(s.tags(t, name, "--all"), " ")
		for _, old := range []string{versions[0], versions[2]} {
			_, _, code := s.Run(t, "inspect", s.url(name+"@"+old))
			isSigned := strings.Contains(tags, strings.Replace(old, ":", "-", 1))
			if (code == 0) != s.KeepsManifests || isSigned != s.KeepsManifests {
				t.Errorf("inspect of %s@%s exits %d, and the tags are %s", name, old, code, tags)
			}
		}
	}
}
