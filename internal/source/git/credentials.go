package git

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"os/exec" //nolint:depguard // only git knows how to find and run the user's credential helpers
	"strings"
	"time"
	"unicode"
)

// login is what an HTTP request authenticates with. The zero value is anonymous.
type login struct {
	username, password string
	// origin names, for messages, a login that the config does not.
	origin string
}

// jobLogin returns the token of the running CI job, if address is on the server that issued it.
func jobLogin(address *url.URL, getenv func(string) string) (login, bool) {
	for _, job := range []struct {
		running                 bool
		server, token, username string
	}{
		{getenv("GITHUB_ACTIONS") == "true", "GITHUB_SERVER_URL", "GITHUB_TOKEN", "x-access-token"},
		{true, "CI_SERVER_URL", "CI_JOB_TOKEN", "gitlab-ci-token"}, // only a job has this token
	} {
		server, err := url.Parse(getenv(job.server))
		if token := getenv(job.token); job.running && token != "" && err == nil && SameServer(server, address) {
			return login{username: job.username, password: token, origin: job.token}, true
		}
	}
	return login{}, false
}

// helperLogin asks Git's credential helpers about address. It returns the zero
// login when git is not installed or no helper has an answer, and an error when
// they outlast limit. Nobody is prompted, and nothing is stored or erased.
func helperLogin(ctx context.Context, address url.URL, username string, limit time.Duration) (login, error) {
	// Helpers read lines, so a line break could ask them about another host.
	if strings.ContainsFunc(address.Path+username, unicode.IsControl) {
		return login{}, nil
	}
	address.User = nil
	if username != "" {
		address.User = url.User(username)
	}
	ctx, cancel := context.WithTimeout(ctx, limit)
	defer cancel()
	cmd := exec.CommandContext(ctx, "git", "-c", "credential.interactive=false", "credential", "fill")
	// An empty GIT_ASKPASS also overrides core.askPass and SSH_ASKPASS.
	cmd.Env = append(os.Environ(), "GIT_TERMINAL_PROMPT=0", "GIT_ASKPASS=", "GCM_INTERACTIVE=never")
	cmd.Stdin = strings.NewReader("url=" + address.String() + "\n\n")
	var out strings.Builder
	cmd.Stdout = &out
	cmd.WaitDelay = time.Second // a helper's daemon may keep the pipe open
	switch err := cmd.Run(); {
	case ctx.Err() != nil:
		return login{}, fmt.Errorf("no answer came from Git's credential helpers within %s", limit)
	case err != nil && !errors.Is(err, exec.ErrWaitDelay):
		return login{}, nil // git fails when it would have to prompt
	}
	l := login{origin: "the login from Git's credential helper"}
	for line := range strings.Lines(out.String()) {
		switch key, value, _ := strings.Cut(strings.TrimRight(line, "\r\n"), "="); key {
		case "username":
			l.username = value
		case "password":
			l.password = value
		}
	}
	return l, nil
}
