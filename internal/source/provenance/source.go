package provenance

import (
	"net/url"
	"path"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/transport"
)

// scpRE matches host:path. A host of one letter is a Windows drive.
var scpRE = regexp.MustCompile(`^(\[[0-9a-fA-F:.]+\]|[\w.-]{2,}):([^:].*)$`)

// webHosts maps the SSH-only hosts of the large forges to their web hosts.
var webHosts = map[string]string{
	"ssh.github.com":       "github.com",
	"altssh.gitlab.com":    "gitlab.com",
	"altssh.bitbucket.org": "bitbucket.org",
	"ssh.dev.azure.com":    "dev.azure.com",
}

// normalizeSource gives every address of one repository the same form,
// https://host/path, with no user info, query or ".git". It returns "" for a
// local path, and for anything that it cannot take apart with certainty.
func normalizeSource(remote string) string {
	parts := transport.SplitAddress(remote)
	address := parts.Scheme + parts.Location
	if m := scpRE.FindStringSubmatch(parts.Location); m != nil && parts.Scheme == "" {
		address = "ssh://" + m[1] + "/" + m[2]
	}
	u, err := url.Parse(address)
	// An unescaped character in a password could make a part of it pass for the host or the path.
	isAmbiguous := strings.ContainsAny(parts.UserInfo, "/?#")
	if err != nil || u.Hostname() == "" || isAmbiguous || strings.Contains(u.Path, "@") {
		return ""
	}

	// The port of SSH or of Git's own protocol is not that of the web server.
	keepPort := false
	switch u.Scheme {
	case "https":
		keepPort = u.Port() != "443"
	case "http":
		keepPort = u.Port() != "80"
	case "ssh", "git", "git+ssh", "ssh+git":
	default:
		return ""
	}
	host := strings.ToLower(u.Host)
	if !keepPort {
		host = strings.TrimSuffix(host, ":"+u.Port())
	}

	repo := path.Clean(strings.TrimSuffix(path.Clean("/"+u.Path), ".git"))
	if repo == "/" {
		return ""
	}
	if rest, ok := strings.CutPrefix(repo, "/v3/"); ok && host == "ssh.dev.azure.com" {
		repo = path.Join("/", path.Dir(rest), "_git", path.Base(rest))
	}
	if web, ok := webHosts[host]; ok {
		host = web
	}
	return (&url.URL{Scheme: "https", Host: host, Path: repo}).String()
}
