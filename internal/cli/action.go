package cli

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	githubServer   = "https://github.com"
	githubRegistry = "ghcr.io"
)

// actionCommand is the body of action.yml.
func (a *app) actionCommand() *cobra.Command {
	return &cobra.Command{
		Use:    "action",
		Short:  "Run the command that the GitHub Action's inputs describe",
		Hidden: true,
		Args:   cobra.NoArgs,
		RunE:   func(cmd *cobra.Command, _ []string) error { return a.runAction(cmd.Context()) },
	}
}

func (a *app) runAction(ctx context.Context) error {
	args, err := actionArgs()
	if err != nil {
		return err
	}
	a.checkIfDenied = secretInput("password") == "" && isForkPullRequest()
	if err := a.actionLogin(); err != nil {
		return err
	}
	err = setenv("COSIGN_PASSWORD", secretInput("sign-password"))
	if input("comment") == "true" {
		err = errors.Join(err, setenv("GITHUB_TOKEN", input("token")))
	}
	if err != nil {
		return err
	}

	root := a.rootCommand()
	root.SetArgs(args)
	a.startCI(root, args)
	if err := root.ExecuteContext(ctx); err != nil {
		if _, ours := errors.AsType[*report.Error](err); ours {
			return err
		}
		return usagef("the input args: %w", err).Fix("write one argument per line, as in --timeout=5m; see fluxpack %s --help", args[0])
	}
	// The output "changed" tells of a difference.
	if a.exitCode == exitDifferent {
		a.exitCode = exitOK
	}
	return nil
}

// setenv leaves the job's own variable alone when there is no value.
func setenv(name, value string) error {
	if value == "" {
		return nil
	}
	return os.Setenv(name, value)
}

// actionLogin binds the password, or else the job's token, to one host.
func (a *app) actionLogin() error {
	user, password, host := input("username"), secretInput("password"), strings.ToLower(input("registry"))
	if host != "" && ociref.CheckHost(host) != nil {
		return usagef("the input registry is not a host").Fix("write HOST or HOST:PORT, with no scheme or path")
	}
	if host == "" && (user != "" || password != "") {
		var err error
		if host, err = a.actionHost(); err != nil {
			return err
		}
	}
	if password == "" {
		if host != "" && host != githubRegistry && !a.checkIfDenied {
			return usagef("the input password is empty, so nothing logs in to %s", host).
				Fix("check that this job can read the secret, or leave out username and registry")
		}
		// The token of an Enterprise Server means nothing to ghcr.io, and must not go there.
		if input("token") == "" || os.Getenv("GITHUB_SERVER_URL") != githubServer || os.Getenv("FLUXPACK_CREDS") != "" {
			return nil
		}
		password, host = input("token"), githubRegistry
	}
	if host == githubRegistry {
		user = cmp.Or(user, os.Getenv("GITHUB_ACTOR"), "github") // it takes any name
	}
	if user == "" {
		return usagef("the input password is set, but username is empty").Fix("name the user that logs in to %s", host)
	}
	return errors.Join(setenv("FLUXPACK_CREDS", user+":"+password), setenv("FLUXPACK_CREDS_HOST", host))
}

// actionHost returns the one host that the artifacts go to.
func (a *app) actionHost() (string, error) {
	var hosts []string
	switch {
	case input("url") != "":
		ref, err := inputURL()
		return ref.Host, err
	case input("path") != "":
	case strings.HasSuffix(input("from"), ".json"):
		saved, err := readReport(input("from"))
		if err != nil {
			return "", err
		}
		hosts = reportHosts(saved)
	default:
		a.configFile = cmp.Or(input("config"), a.configFile)
		cfg, err := a.loadConfig()
		if err != nil {
			return "", err
		}
		hosts = artifactHosts(cfg)
	}
	if hosts = slices.Compact(slices.Sorted(slices.Values(hosts))); len(hosts) != 1 {
		return "", usagef("username and password are for one host, but the artifacts go to %s", cmp.Or(strings.Join(hosts, " and "), "none")).
			Fix("name the host in the input registry")
	}
	return hosts[0], nil
}

// isForkPullRequest reports whether GitHub withholds the repository's secrets
// from this run because its code comes from a fork.
func isForkPullRequest() bool {
	type side struct {
		Repo struct {
			FullName string `json:"full_name"`
		} `json:"repo"`
	}
	var event struct {
		PullRequest struct {
			Head side `json:"head"`
			Base side `json:"base"`
		} `json:"pull_request"`
	}
	data, err := os.ReadFile(os.Getenv("GITHUB_EVENT_PATH"))
	return os.Getenv("GITHUB_EVENT_NAME") == "pull_request" && err == nil && json.Unmarshal(data, &event) == nil &&
		event.PullRequest.Head != event.PullRequest.Base
}

var denialRE = regexp.MustCompile(`\b(401 Unauthorized|403 Forbidden)\b`)

// checkInstead replaces the report of a diff that failed only because it was
// denied with that of the checks. A dead registry stays a failure.
func checkInstead(ctx context.Context, req pipeline.Request, diff *report.Report) *report.Report {
	otherError := slices.ContainsFunc(diff.Findings, func(f report.Finding) bool {
		return f.Severity == report.SeverityError && (f.Rule != report.RuleRemote || !denialRE.MatchString(f.Message))
	})
	if !diff.Failed() || otherError || req.Checks.Off {
		return diff
	}
	rep := pipeline.Check(ctx, req)
	rep.Add("", report.Warningf(report.RuleFork, report.Place{}, "nothing was compared: a fork's pull request has no credentials and was denied, so this result is that of the checks alone").
		Fix("to see the diff, push the change to a branch of this repository"))
	return rep
}
