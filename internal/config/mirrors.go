package config

import (
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// Mirrors maps the start of an address to what replaces it when a chart or a vendored remote is read.
type Mirrors map[string]string

// Redirect returns where to read address from. The longest prefix that ends with a whole segment wins. The user and
// the password of a redirected address stay behind, since they are not for the mirror.
func (m Mirrors) Redirect(address string) string {
	parts := transport.SplitAddress(address)
	redirected, longest := address, 0
	for _, from := range slices.Sorted(maps.Keys(m)) {
		prefix := mirroredPrefix(from)
		rest, ok := strings.CutPrefix(parts.Scheme+parts.Location, prefix)
		if strings.HasSuffix(prefix, ":") { // the scp form's host alone
			rest = "/" + strings.TrimPrefix(rest, "/")
		}
		if ok && len(prefix) > longest && (rest == "" || rest[0] == '/') {
			redirected, longest = strings.TrimRight(m[from], "/")+rest+parts.Query+parts.Fragment, len(prefix)
		}
	}
	return redirected
}

func mirroredPrefix(key string) string { return strings.TrimRight(transport.Redact(key), "/") }

// mirrors quotes no address, since one may hold a password.
func (d *decoder) mirrors(c *Config) {
	at, seen := c.Of("mirrors"), map[string]bool{}
	for _, from := range slices.Sorted(maps.Keys(c.Mirrors)) {
		to, prefix := c.Mirrors[from], mirroredPrefix(from)
		isSCP := !strings.Contains(from, "://") && strings.Contains(from, "@") && scpRE.MatchString(from)
		switch {
		case !isServerPrefix(from) && !isSCP:
			d.failf(at, "the key %q of mirrors is not the start of an address", prefix).
				Fix("write it with its scheme and no query, as in https://charts.example.com or oci://ghcr.io/acme")
		case !isServerPrefix(to):
			d.failf(at, "the mirror of %s is not the start of a server's address", prefix).
				Fix("start it with https://, http://, oci:// or ssh://, and leave out any query")
		case strings.HasPrefix(from, ociref.Scheme) != strings.HasPrefix(to, ociref.Scheme):
			d.failf(at, "only one of %s and its mirror is a registry", prefix).Fix("start both with oci://, or neither")
		case seen[prefix]:
			d.failf(at, "%s has two mirrors", prefix).Fix("keep one")
		}
		seen[prefix] = true
	}
}

func isServerPrefix(text string) bool {
	u, err := url.Parse(text)
	return err == nil && u.Hostname() != "" && !strings.ContainsAny(text, "?#") &&
		slices.Contains([]string{"https", "http", "oci", "ssh"}, u.Scheme)
}
