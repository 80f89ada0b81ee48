package ci

import (
	"slices"
	"strings"
)

// Env is the environment of a run. It has the contract of os.LookupEnv.
type Env func(name string) (value string, ok bool)

// Get returns "" for a variable that is not set.
func (e Env) Get(name string) string {
	value, _ := e(name)
	return value
}

// With returns e with one variable replaced. An empty value leaves the variable as it is.
func (e Env) With(name, value string) Env {
	return func(asked string) (string, bool) {
		if asked == name && value != "" {
			return value, true
		}
		return e(asked)
	}
}

// OnGitHub reports whether GitHub's runner reads the run's output.
func (e Env) OnGitHub() bool {
	return e.Get("GITHUB_ACTIONS") == "true" && e.Get("FLUXPACK_CI") != "off"
}

// LogSafe passes text through defuse if a runner could take it for a command.
func (e Env) LogSafe(text string, defuse func(string) string) string {
	if e.OnGitHub() {
		return defuse(text)
	}
	return text
}

// IsJobToken knows the job tokens of GitHub Actions, GitLab CI and Azure
// Pipelines by their prefixes, or by the variables that hold them.
func (e Env) IsJobToken(value string) bool {
	variables := []string{"CI_JOB_TOKEN", "CI_REGISTRY_PASSWORD", "CI_DEPENDENCY_PROXY_PASSWORD", "SYSTEM_ACCESSTOKEN"}
	held := value != "" && slices.ContainsFunc(variables, func(name string) bool { return e.Get(name) == value })
	return held || strings.HasPrefix(value, "ghs_") || strings.HasPrefix(value, "glcbt-")
}
