package git

import (
	"net/url"
	"strings"
	"testing"

	gittransport "github.com/go-git/go-git/v5/plumbing/transport"

	"github.com/fluxpack/fluxpack/internal/report"
)

func TestRefusalNamesBitbucketsUsers(t *testing.T) {
	for host, want := range map[string]bool{"bitbucket.org": true, "git.example.com": false} {
		r := &remote{address: &url.URL{Scheme: "https", Host: host}, name: host, secret: "token"}
		remedy := report.Findings(r.failure(gittransport.ErrAuthenticationRequired))[0].Remedy
		if got := strings.Contains(remedy, "x-token-auth") && strings.Contains(remedy, "x-bitbucket-api-token-auth"); got != want {
			t.Errorf("the remedy for %s is %q", host, remedy)
		}
	}
}
