package ci

import (
	"cmp"
	"context"
	"os/exec"
	"strings"
)

// PullRequestBase returns the commit that the job's pull request is to be compared with, and fetches it into the
// checkout that holds dir if that lacks it. It returns "" outside a pull request, and if the commit cannot be had.
func (e Env) PullRequestBase(ctx context.Context, dir string) string {
	event, err := readEvent(e.Get("GITHUB_EVENT_PATH"))
	base := event.PullRequest.Base.SHA
	if err != nil || base == "" {
		return ""
	}
	// GitHub checks out a merge with the target branch, which may have moved on since the event's base.
	commit, _ := git(ctx, dir, "cat-file", "commit", "HEAD")
	header, _, _ := strings.Cut(commit, "\n\n")
	if parents := strings.Split(header, "\nparent "); len(parents) == 3 && strings.HasPrefix(parents[2], event.PullRequest.Head.SHA+"\n") {
		base = parents[1]
	}
	return FetchBase(ctx, dir, base)
}

// FetchBase returns a name for rev in the checkout that holds dir, or "". It fetches a commit that the checkout lacks,
// as actions/checkout gets only one. That is left to git, which has the job's login.
func FetchBase(ctx context.Context, dir, rev string) string {
	commitOf := func(rev string) string {
		hash, _ := git(ctx, dir, "rev-parse", "--quiet", "--verify", "--end-of-options", rev+"^{commit}")
		return hash
	}
	if commitOf(rev) != "" {
		return rev
	}
	// In a refspec these would name a ref to write, or many refs.
	if strings.ContainsAny(rev, ":*") {
		return ""
	}
	shallow, _ := git(ctx, dir, "rev-parse", "--is-shallow-repository")
	start, suffix := rev, ""
	if i := strings.IndexAny(rev, "~^"); i > 0 {
		start, suffix = rev[:i], rev[i:]
	}
	args := []string{"fetch", "--quiet", "--no-tags", "--no-recurse-submodules"}
	if shallow == "true" && suffix == "" {
		args = append(args, "--depth=1")
	} else if shallow == "true" {
		args = append(args, "--unshallow")
	}
	if _, err := git(ctx, dir, append(args, "--", "origin", cmp.Or(commitOf(start), strings.TrimPrefix(start, "origin/")))...); err != nil {
		return ""
	}
	return commitOf("FETCH_HEAD" + suffix)
}

// git returns the output of a command. Its messages are dropped, since they can quote an address with its token.
func git(ctx context.Context, dir string, args ...string) (string, error) {
	cmd := exec.CommandContext(ctx, "git", args...)
	cmd.Dir = dir
	cmd.Env = append(cmd.Environ(), "GIT_TERMINAL_PROMPT=0")
	out, err := cmd.Output()
	if err != nil {
		return "", err
	}
	return strings.TrimSpace(string(out)), nil
}
