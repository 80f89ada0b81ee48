package ci

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"

	"github.com/fluxpack/fluxpack/internal/report"
)

func unavailable(format string, args ...any) *report.Error {
	return report.Errorf(report.RuleComment, report.Place{}, format, args...)
}

// thread finds the request that the job runs for.
func (f Forge) thread() (*thread, error) {
	switch {
	case f.Getenv("CI_MERGE_REQUEST_IID") != "":
		return f.gitlab()
	case f.Getenv("GITHUB_EVENT_PATH") != "":
		return f.github()
	}
	return nil, notInRequest()
}

func notInRequest() error {
	return unavailable("this job does not run for a pull or merge request").
		Fix("use --comment on GitHub's pull_request event, or in a GitLab merge request pipeline")
}

func (f Forge) gitlab() (*thread, error) {
	const access = "set FLUXPACK_GITLAB_TOKEN to an access token with the api scope; the job token cannot write notes"
	token := strings.TrimSpace(cmp.Or(f.Getenv("FLUXPACK_GITLAB_TOKEN"), f.Getenv("GITLAB_TOKEN")))
	base, project := strings.TrimSuffix(f.Getenv("CI_API_V4_URL"), "/"), f.Getenv("CI_MERGE_REQUEST_PROJECT_ID")
	switch {
	case token == "":
		return nil, unavailable("there is no GitLab token").Fix(access)
	case base == "" || project == "":
		return nil, unavailable("CI_API_V4_URL or CI_MERGE_REQUEST_PROJECT_ID is not set").Fix("pass both on from the job's environment")
	}
	api, err := f.api("GitLab", access, f.Getenv("CI_SERVER_TLS_CA_FILE"), http.Header{"Private-Token": {token}})
	notes := fmt.Sprintf("%s/projects/%s/merge_requests/%s/notes", base, url.PathEscape(project),
		url.PathEscape(f.Getenv("CI_MERGE_REQUEST_IID")))
	return &thread{
		api: api, list: notes, item: notes + "/", editMethod: http.MethodPut,
		identify: func(ctx context.Context) (func(note) bool, error) {
			var me account
			_, err := api.call(ctx, http.MethodGet, base+"/user", nil, &me)
			return func(n note) bool { return n.Author.ID == me.ID }, err
		},
	}, err
}

func (f Forge) github() (*thread, error) {
	const access = "pass GITHUB_TOKEN, with the permission pull-requests: write; a pull request from a fork gets a read-only one"
	number, err := pullRequestNumber(f.Getenv("GITHUB_EVENT_PATH"))
	// The Action comments with its input, also where the workflow sets GITHUB_TOKEN for Git sources.
	token := strings.TrimSpace(cmp.Or(f.Getenv(inputVariable("token")), f.Getenv("GITHUB_TOKEN")))
	repository := f.Getenv("GITHUB_REPOSITORY")
	base := strings.TrimSuffix(f.Getenv("GITHUB_API_URL"), "/")
	switch {
	case err != nil:
		return nil, err
	case token == "":
		return nil, unavailable("GITHUB_TOKEN is not set").Fix(access)
	case base == "" || repository == "":
		return nil, unavailable("GITHUB_API_URL or GITHUB_REPOSITORY is not set").Fix("pass both on from the job's environment")
	}
	api, err := f.api("GitHub", access, "", http.Header{"Authorization": {"Bearer " + token}, "Accept": {"application/vnd.github+json"}})
	issues := base + "/repos/" + repository + "/issues/"
	return &thread{
		api: api, list: fmt.Sprint(issues, number, "/comments"), item: issues + "comments/", editMethod: http.MethodPatch,
		identify: func(ctx context.Context) (func(note) bool, error) {
			login, err := githubLogin(ctx, api, base)
			return func(n note) bool { return n.User.Login == login }, err
		},
	}, err
}

// githubLogin returns who the token writes as. The REST API tells only a
// person's token; that of a job or an app has to ask GraphQL.
func githubLogin(ctx context.Context, api *api, base string) (string, error) {
	var me account
	if _, err := api.call(ctx, http.MethodGet, base+"/user", nil, &me); !isRefusal(err) {
		return me.Login, err
	}
	var answer struct {
		Data struct{ Viewer account }
	}
	// GitHub Enterprise Server has /api/v3 and /api/graphql.
	_, err := api.call(ctx, http.MethodPost, strings.TrimSuffix(base, "/v3")+"/graphql", json.RawMessage(`{"query":"{viewer{login}}"}`),
		&answer)
	if err != nil && !isRefusal(err) {
		return "", err
	}
	return strings.TrimSuffix(cmp.Or(answer.Data.Viewer.Login, "github-actions"), "[bot]") + "[bot]", nil
}

// githubEvent is the part of a webhook's payload that tells of a pull request.
type githubEvent struct {
	PullRequest struct {
		Number     int
		Head, Base struct {
			Repo struct {
				FullName string `json:"full_name"`
			}
		}
	} `json:"pull_request"`
	Issue struct {
		Number      int
		PullRequest *struct{} `json:"pull_request"`
	}
}

func readEvent(file string) (event githubEvent, err error) {
	data, err := os.ReadFile(file)
	if err == nil {
		err = json.Unmarshal(data, &event)
	}
	return event, err
}

func pullRequestNumber(eventFile string) (int, error) {
	event, err := readEvent(eventFile)
	switch {
	case err != nil:
		return 0, unavailable("cannot read GITHUB_EVENT_PATH: %w", err)
	case event.PullRequest.Number > 0:
		return event.PullRequest.Number, nil
	case event.Issue.PullRequest != nil:
		return event.Issue.Number, nil
	}
	return 0, notInRequest()
}
