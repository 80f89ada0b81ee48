package provenance

import (
	"net/url"
	"path"
	"regexp"
	"strings"
)

// scpRE matches [user@]host:path. A host of one letter is a Windows drive.
var scpRE = regexp.MustCompile(`^(?:[^/]*@)?(\[[0-9a-fA-F:.]+\]|[\w.-]{2,}):([^:].*)$`)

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
	if m := scpRE.FindStringSubmatch(remote); m != nil && !strings.Contains(remote, "://") {
		remote = "ssh://" + m[1] + "/" + m[2]
	}
	u, err := url.Parse(remote)
	// An @ in the path is the end of a password that held a slash.
	if err != nil || u.Hostname() == "" || strings.Contains(u.Path, "@") {
		return ""
	}

	keepPort := false // the port of another protocol says nothing about the web's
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
