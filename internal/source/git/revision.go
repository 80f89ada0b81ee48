package git

import (
	"context"
	"encoding/hex"
	"errors"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/go-git/go-git/v5/plumbing"
	"github.com/go-git/go-git/v5/storage/filesystem"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

var (
	revisionRE    = regexp.MustCompile(`^([^~^:@\s][^~^:\s]*)((?:[~^]\d{0,6})*)$`)
	ancestorRE    = regexp.MustCompile(`([~^])(\d*)`)
	abbreviatedRE = regexp.MustCompile(`^[0-9a-fA-F]{4,39}$`)
)

// ResolveRevision reads rev as git rev-parse does, in a repository on this host: a hash, the start of one, HEAD,
// a tag, a branch or a remote's branch, and then any number of ~N and ^N.
func (d *Driver) ResolveRevision(ctx context.Context, rev string) (driver.Pin, error) {
	parts := revisionRE.FindStringSubmatch(rev)
	if parts == nil || strings.Contains(rev, "..") || strings.Contains(rev, "@{") {
		return driver.Pin{}, report.Errorf(report.RuleBase, report.Place{}, "%q does not name one commit", rev).
			Fix("give a branch, a tag or a hash, such as origin/main or HEAD~1")
	}
	repo := d.repo.(*disk)
	if err := repo.open(); err != nil {
		return driver.Pin{}, err
	}
	hash, err := d.resolveStart(ctx, repo, parts[1])
	if err != nil {
		return driver.Pin{}, err
	}
	// Each step is the number of a parent.
	var steps []int
	for _, suffix := range ancestorRE.FindAllStringSubmatch(parts[2], -1) {
		n, err := strconv.Atoi(suffix[2])
		if err != nil {
			n = 1
		}
		if suffix[1] == "~" {
			steps = append(steps, slices.Repeat([]int{1}, n)...)
		} else if n > 0 {
			steps = append(steps, n)
		}
	}
	for i := 0; ; i++ {
		if _, err := repo.store.get(hash); errors.Is(err, plumbing.ErrObjectNotFound) {
			return driver.Pin{}, repo.lacks(rev, parts[1])
		}
		if hash, err = repo.peel(plumbing.NewHashReference("", hash)); err != nil {
			return driver.Pin{}, err
		}
		pin := driver.Pin{Commit: hash.String()}
		commit, _, err := d.commit(ctx, pin)
		switch {
		case err != nil || i == len(steps):
			return pin, err
		case steps[i] > len(commit.ParentHashes):
			return driver.Pin{}, report.Errorf(report.RuleBase, report.Place{},
				"there is no %s: commit %.12s has no parent %d", rev, hash, steps[i]).
				Fix("name a commit that `git log` shows")
		}
		hash = commit.ParentHashes[steps[i]-1]
	}
}

// resolveStart returns the object that a revision names before its suffixes.
func (d *Driver) resolveStart(ctx context.Context, repo *disk, name string) (plumbing.Hash, error) {
	for _, ref := range []string{name, "remotes/" + name, "remotes/" + name + "/HEAD"} {
		if pin, err := d.resolveAny(ctx, ref); err == nil {
			return plumbing.NewHash(pin.Commit), nil
		}
	}
	commits, err := repo.store.commitsStartingWith(name)
	switch {
	case err != nil:
		return plumbing.ZeroHash, unreadable(d.name, err)
	case len(commits) == 1:
		return commits[0], nil
	case len(commits) > 1:
		return plumbing.ZeroHash, report.Errorf(report.RuleBase, report.Place{}, "%d commits start with %s", len(commits), name).
			Fix("give more digits")
	}
	if _, err := d.resolveAny(ctx, "remotes/origin/"+name); err == nil {
		return plumbing.ZeroHash, repo.lacks(name, name).Fix("did you mean origin/%s?", name)
	}
	return plumbing.ZeroHash, repo.lacks(name, name)
}

// lacks is the error for a revision that is not in the checkout. start is the revision without its suffixes.
func (d *disk) lacks(rev, start string) *report.Error {
	fetch := "origin " + start
	if branch := strings.TrimPrefix(start, "origin/"); !plumbing.IsHash(start) {
		fetch = "origin " + branch + ":refs/remotes/origin/" + branch
	}
	if !d.repo.IsShallow() {
		return report.Errorf(report.RuleBase, report.Place{}, "the checkout has no commit %s", rev).
			Fix("check the name, or fetch it: git fetch %s", fetch)
	}
	fetch = "--depth=1 " + fetch
	if rev != start || abbreviatedRE.MatchString(start) {
		fetch = "--unshallow"
	}
	return report.Errorf(report.RuleBase, report.Place{}, "the checkout is a shallow clone, and has no commit %s", rev).
		Fix("run `git fetch %s`, or clone all history: fetch-depth: 0 on GitHub, GIT_DEPTH: 0 on GitLab", fetch)
}

// commitsStartingWith returns none unless digits can be an abbreviated hash.
func (s *store) commitsStartingWith(digits string) ([]plumbing.Hash, error) {
	if !abbreviatedRE.MatchString(digits) {
		return nil, nil
	}
	prefix, _ := hex.DecodeString(digits[:len(digits)/2*2]) // The expression admits only hex digits.
	var commits []plumbing.Hash
	for _, part := range s.parts {
		objects, ok := part.(*filesystem.ObjectStorage)
		if !ok {
			continue
		}
		hashes, err := objects.HashesWithPrefix(prefix)
		if err != nil {
			return nil, err
		}
		for _, hash := range hashes {
			_, err := objects.EncodedObject(plumbing.CommitObject, hash)
			if err == nil && strings.HasPrefix(hash.String(), strings.ToLower(digits)) && !slices.Contains(commits, hash) {
				commits = append(commits, hash)
			}
		}
	}
	return commits, nil
}
