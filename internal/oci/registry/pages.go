package registry

import (
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/report"
)

var nextLinkRE = regexp.MustCompile(`<([^>]+)>[^,]*\brel="?next\b`)

// pages calls read for r and then for each page that the last reply links to,
// until there is none or read returns no reply.
func (s *session) pages(r request, read func(r request, first bool) (*reply, error)) error {
	for seen := map[string]bool{}; !seen[r.url.String()]; {
		seen[r.url.String()] = true
		got, err := read(r, len(seen) == 1)
		if got == nil || err != nil {
			return err
		}
		// Each link may have a header of its own.
		link := nextLinkRE.FindStringSubmatch(strings.Join(got.header.Values("Link"), ","))
		if link == nil {
			return nil
		}
		if r.url, err = got.url.Parse(link[1]); err != nil || !s.isOwn(r.url) {
			break
		}
	}
	return report.Remotef("cannot %s: registry %s gave a bad link to the next page", r.action, s.host)
}
