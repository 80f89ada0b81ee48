package provenance

import "cmp"

// Actor returns the login of the person who started the CI job, or else the local user's.
func Actor(getenv func(string) string) string {
	// GITHUB_ACTOR stays the same when another person runs a workflow again.
	return cmp.Or(getenv("GITHUB_TRIGGERING_ACTOR"), getenv("GITHUB_ACTOR"), getenv("GITLAB_USER_LOGIN"), getenv("USER"), getenv("USERNAME"))
}

// RunURL returns the address of the workflow run or pipeline, or "" outside CI.
func RunURL(getenv func(string) string) string {
	if id := getenv("GITHUB_RUN_ID"); id != "" {
		if source := gitHubCommit(getenv).source; source != "" {
			return source + "/actions/runs/" + id
		}
		return id
	}
	return cmp.Or(getenv("CI_PIPELINE_URL"), getenv("CI_JOB_URL"))
}
