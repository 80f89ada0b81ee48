package provenance

import (
	"cmp"
	"slices"
	"strings"
	"time"
)

const sha1Digits, sha256Digits = 40, 64

// ciCommits returns the commit that started the job, for each CI system whose
// variables name one.
func ciCommits(getenv func(string) string) []commit {
	return slices.DeleteFunc([]commit{gitHubCommit(getenv), gitLabCommit(getenv)}, func(c commit) bool {
		return !isObjectID(c.id)
	})
}

func isObjectID(s string) bool {
	return (len(s) == sha1Digits || len(s) == sha256Digits) && strings.Trim(s, "0123456789abcdef") == ""
}

func gitHubCommit(getenv func(string) string) commit {
	c := commit{
		id: strings.ToLower(getenv("GITHUB_SHA")),
		// A pull request keeps its refs/pull/N/merge: the commit is on no branch.
		ref: cmp.Or(shortRef(getenv("GITHUB_REF")), getenv("GITHUB_REF_NAME")),
	}
	if repository := getenv("GITHUB_REPOSITORY"); repository != "" {
		server := cmp.Or(getenv("GITHUB_SERVER_URL"), "https://github.com")
		c.source = normalizeSource(server + "/" + repository)
	}
	return c
}

func gitLabCommit(getenv func(string) string) commit {
	c := commit{
		id:     strings.ToLower(getenv("CI_COMMIT_SHA")),
		source: normalizeSource(cmp.Or(getenv("CI_PROJECT_URL"), getenv("CI_REPOSITORY_URL"))),
		// A merge request goes by its own ref: its branch may be a fork's "main".
		ref: cmp.Or(getenv("CI_COMMIT_TAG"), getenv("CI_COMMIT_BRANCH"), getenv("CI_MERGE_REQUEST_REF_PATH"), getenv("CI_COMMIT_REF_NAME")),
	}
	if t, err := time.Parse(time.RFC3339, getenv("CI_COMMIT_TIMESTAMP")); err == nil {
		c.time = t.UTC()
	}
	return c
}
