package ci

import "testing"

// No test may reach ghcr.io, so this one stops at the login that a run would use.
func TestActionGivesTheJobTokenOnlyToGHCR(t *testing.T) {
	for name, c := range map[string]struct{ variable, value, want string }{
		"by default":        {inputVariable("registry"), "", "octocat:job-token at ghcr.io"},
		"a password wins":   {inputVariable("password"), " pw \n", "ci: pw  at localhost:1"},
		"the job's login":   {"FLUXPACK_CREDS", "own", "own at "},
		"no token":          {inputVariable("token"), "", " at "},
		"Enterprise Server": {"GITHUB_SERVER_URL", "https://github.example.com", " at "},
	} {
		t.Run(name, func(t *testing.T) {
			vars := map[string]string{
				"GITHUB_SERVER_URL": githubServer, "GITHUB_ACTOR": "octocat",
				inputVariable("token"): "job-token", inputVariable("url"): "oci://localhost:1/shop", inputVariable("path"): ".",
			}
			vars[c.variable] = c.value
			if c.variable == inputVariable("password") {
				vars[inputVariable("username")] = "ci"
			}
			program := Program{Commands: []Command{{Name: "push", Flags: []string{"config", "creds", "path"}}}}
			action, err := ReadAction(func(name string) (string, bool) { return vars[name], vars[name] != "" }, program)
			if err != nil {
				t.Fatal(err)
			}
			if got := action.Env.Get("FLUXPACK_CREDS") + " at " + action.Env.Get("FLUXPACK_CREDS_HOST"); got != c.want {
				t.Errorf("the login is %q, want %q", got, c.want)
			}
		})
	}
}
