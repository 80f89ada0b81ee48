package transport_test

import (
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/fluxpack/fluxpack/internal/transport"
)

func TestCheckRedirect(t *testing.T) {
	for _, c := range []struct {
		hops              []string
		refused, loggedIn bool
	}{
		{hops: []string{"https://a.test/1", "https://a.test/2"}, loggedIn: true},
		{hops: []string{"https://a.test", "https://sub.a.test"}},
		{hops: []string{"https://a.test", "https://a.test:8443"}},
		{hops: []string{"https://a.test", "http://a.test"}, refused: true},
		{hops: []string{"http://a.test", "https://a.test", "http://b.test"}, refused: true},
	} {
		var via []*http.Request
		for _, hop := range c.hops {
			via = append(via, httptest.NewRequestWithContext(t.Context(), http.MethodGet, hop, nil))
		}
		next := via[len(via)-1]
		next.Header = http.Header{"Authorization": {"secret"}, "Referer": {"?secret"}}
		err := transport.CheckRedirect(next, via[:len(via)-1])
		if (err != nil) != c.refused || err == nil && (next.Referer() != "" || (next.Header.Get("Authorization") != "") != c.loggedIn) {
			t.Errorf("%v: %v, with the headers %v", c.hops, err, next.Header)
		}
	}
}
