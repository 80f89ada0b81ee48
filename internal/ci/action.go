package ci

import (
	"cmp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	githubServer   = "https://github.com"
	githubRegistry = "ghcr.io"
)

// Action is the run that the inputs of action.yml describe.
type Action struct {
	// Args starts with the command, and has no flag of one value twice. Extra is the input args.
	Args, Extra []string
	// Command is the name of the command, or NoCommand.
	Command string
	// OutputFile, unless it is "", takes what the command would print as its result.
	OutputFile string
	// Env is the job's environment, with the inputs' secrets in the variables that the commands read.
	Env Env
	// WithoutSecrets says that GitHub withheld the password, because the code comes from a fork or from Dependabot.
	WithoutSecrets bool
}

// ReadAction reads the Action's inputs from env.
func ReadAction(env Env, program Program) (Action, error) {
	command, extra, err := program.find(env.input("command"), env.inputList("args", "\n"))
	if err != nil {
		return Action{}, err
	}
	action := Action{Command: command.Name, Extra: extra, OutputFile: env.input("output-file")}
	if action.Args, err = env.actionArgs(program, command); err != nil {
		return Action{}, err
	}
	if strings.HasPrefix(command.Name, "render secret") && action.OutputFile == "" {
		return Action{}, report.Usagef("%s would print a Secret to the job's log", command.Name).Fix("name a file in the input output-file")
	}
	action.WithoutSecrets = env.secretInput("password") == "" && env.isUntrustedPullRequest()
	env, err = env.withLogin(action.WithoutSecrets, func() (string, error) { return env.actionHost(program, command, extra) })
	if err != nil {
		return Action{}, err
	}
	// Git sources on the job's own server log in with this. One that the workflow sets may reach more repositories, so it stays.
	token := cmp.Or(env.Get("GITHUB_TOKEN"), env.input("token"))
	action.Env = env.With("COSIGN_PASSWORD", env.secretInput("sign-password")).With("GITHUB_TOKEN", token)
	return action, nil
}

// ActionFiles returns the names of the files that the Action's inputs give it to read.
func (e Env) ActionFiles() []string { return []string{e.input("config"), e.input("from")} }

// withLogin binds the password, or else the job's token, to one host.
func (e Env) withLogin(withoutSecrets bool, defaultHost func() (string, error)) (Env, error) {
	user, password, host := e.input("username"), e.secretInput("password"), strings.ToLower(e.input("registry"))
	if host != "" && ociref.CheckHost(host) != nil {
		return nil, report.Usagef("the input registry is not a host").Fix("write HOST or HOST:PORT, with no scheme or path")
	}
	if host == "" && (user != "" || password != "") {
		var err error
		if host, err = defaultHost(); err != nil {
			return nil, err
		}
	}
	if password == "" {
		if host != "" && host != githubRegistry && !withoutSecrets {
			return nil, report.Usagef("the input password is empty, so nothing logs in to %s", host).
				Fix("check that this job can read the secret, or leave out username and registry")
		}
		// The token of an Enterprise Server means nothing to ghcr.io, and must not go there.
		if e.input("token") == "" || e.Get("GITHUB_SERVER_URL") != githubServer || e.Get("FLUXPACK_CREDS") != "" {
			return e, nil
		}
		password, host = e.input("token"), githubRegistry
	}
	if host == githubRegistry {
		user = cmp.Or(user, e.Get("GITHUB_ACTOR"), "github") // it takes any name
	}
	if user == "" {
		return nil, report.Usagef("the input password is set, but username is empty").Fix("name the user that logs in to %s", host)
	}
	return e.With("FLUXPACK_CREDS", user+":"+password).With("FLUXPACK_CREDS_HOST", host), nil
}

// actionHost returns the one host that the artifacts go to.
func (e Env) actionHost(program Program, command Command, extra []string) (string, error) {
	addresses := []string{e.lowerURL()}
	// Beside files to pack, an address in args would be the value of a flag such as --source.
	if !command.has("path") {
		addresses = append(addresses, extra...)
	}
	var hosts []string
	for _, arg := range addresses {
		if ref, err := ociref.Parse(arg); err == nil {
			hosts = append(hosts, ref.Host)
		}
	}
	switch {
	case len(hosts) > 0, e.input("path") != "":
	case strings.HasSuffix(e.input("from"), ".json"):
		saved, err := ReadReport(e.input("from"))
		if err != nil {
			return "", err
		}
		hosts = ReportHosts(saved)
	default:
		var err error
		if hosts, err = program.ConfigHosts(e.input("config")); err != nil {
			return "", err
		}
	}
	hosts = slices.Compact(slices.Sorted(slices.Values(hosts)))
	if len(hosts) != 1 {
		return "", report.Usagef("username and password are for one host, but the artifacts go to %s",
			cmp.Or(strings.Join(hosts, " and "), "none")).Fix("name the host in the input registry")
	}
	return hosts[0], nil
}

// isUntrustedPullRequest reports whether the run is for a pull request that gets none of the repository's secrets.
func (e Env) isUntrustedPullRequest() bool {
	event, err := readEvent(e.Get("GITHUB_EVENT_PATH"))
	isUntrusted := event.PullRequest.Head.Repo != event.PullRequest.Base.Repo || e.Get("GITHUB_ACTOR") == "dependabot[bot]"
	return e.Get("GITHUB_EVENT_NAME") == "pull_request" && err == nil && isUntrusted
}
