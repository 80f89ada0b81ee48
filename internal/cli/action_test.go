package cli

import (
	"os"
	"testing"
)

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
			t.Setenv("FLUXPACK_CREDS", "")
			t.Setenv("FLUXPACK_CREDS_HOST", "")
			t.Setenv("GITHUB_SERVER_URL", githubServer)
			t.Setenv("GITHUB_ACTOR", "octocat")
			t.Setenv(inputVariable("token"), "job-token")
			t.Setenv(inputVariable("url"), "oci://localhost:1/shop")
			t.Setenv(c.variable, c.value)
			if input("password") != "" {
				t.Setenv(inputVariable("username"), "ci")
			}
			if err := new(app).actionLogin(); err != nil {
				t.Fatal(err)
			}
			if got := os.Getenv("FLUXPACK_CREDS") + " at " + os.Getenv("FLUXPACK_CREDS_HOST"); got != c.want {
				t.Errorf("the login is %q, want %q", got, c.want)
			}
		})
	}
}
