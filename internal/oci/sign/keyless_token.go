package sign

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// The variables through which CI systems offer an identity.
const (
	tokenVariable            = "SIGSTORE_ID_TOKEN"
	gitHubURLVariable        = "ACTIONS_ID_TOKEN_REQUEST_URL"
	gitHubCredentialVariable = "ACTIONS_ID_TOKEN_REQUEST_TOKEN"
)

const (
	gitHubRemedy = "give the job `permissions: {id-token: write}`, which a pull request from a fork never gets"
	gitLabRemedy = "give the job `id_tokens: {" + tokenVariable + ": {aud: sigstore}}`"
)

var jwtRE = regexp.MustCompile(`^[\w-]+\.[\w-]+\.[\w-]+$`)

// tokenSource returns an OIDC token for the audience "sigstore".
type tokenSource func(context.Context, http.RoundTripper) (string, error)

// findTokenSource prefers a token that was put in the environment on purpose.
func findTokenSource(getenv func(string) string) (tokenSource, error) {
	if token := strings.TrimSpace(getenv(tokenVariable)); token != "" {
		if !jwtRE.MatchString(token) {
			return nil, report.Errorf(report.RuleKeyless, report.Place{}, "%s does not hold an OIDC token", tokenVariable).
				Fix("set it to a JWT for the audience sigstore; in GitLab CI, %s", gitLabRemedy)
		}
		return func(context.Context, http.RoundTripper) (string, error) { return token, nil }, nil
	}
	if address, credential := getenv(gitHubURLVariable), getenv(gitHubCredentialVariable); address != "" && credential != "" {
		return gitHubTokens(address, credential)
	}
	missing := report.Errorf(report.RuleKeyless, report.Place{}, "keyless signing needs the OIDC token of a CI job, and there is none")
	switch {
	case getenv("GITHUB_ACTIONS") != "":
		return nil, missing.Fix(gitHubRemedy)
	case getenv("GITLAB_CI") != "":
		return nil, missing.Fix(gitLabRemedy)
	}
	return nil, missing.Fix("in GitHub Actions, %s; in GitLab CI, %s; elsewhere, use --sign-key", gitHubRemedy, gitLabRemedy)
}

// gitHubTokens asks anew each time: GitHub's tokens expire before a certificate does.
func gitHubTokens(address, credential string) (tokenSource, error) {
	endpoint, err := secureURL(address)
	if err != nil {
		return nil, report.Errorf(report.RuleKeyless, report.Place{}, "%s: %w", gitHubURLVariable, err).
			Fix("leave the variable as the runner sets it")
	}
	query := endpoint.Query()
	query.Set("audience", "sigstore")
	endpoint.RawQuery = query.Encode()
	return func(ctx context.Context, base http.RoundTripper) (string, error) {
		token, err := requestToken(ctx, serviceClient(ctx, base), endpoint, credential)
		if err != nil {
			return "", report.Remotef("cannot get an OIDC token from GitHub Actions at %s: %w", transport.Redact(address), transport.Cause(err))
		}
		return token, nil
	}, nil
}

func requestToken(ctx context.Context, client *http.Client, endpoint *url.URL, credential string) (string, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, endpoint.String(), http.NoBody)
	if err != nil {
		return "", err
	}
	req.Header.Set("Authorization", "Bearer "+credential)
	resp, err := client.Do(req)
	if err != nil {
		return "", err
	}
	defer func() { _ = resp.Body.Close() }()
	body, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerSize))
	if err != nil {
		return "", err
	}
	var answer struct{ Value string }
	if json.Unmarshal(body, &answer) != nil || !jwtRE.MatchString(answer.Value) {
		return "", errors.New("the answer holds no token")
	}
	return answer.Value, nil
}
