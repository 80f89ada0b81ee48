package transport

import (
	"net/http"
	"testing"
)

// FuzzRetryAfter checks that no header makes a run wait for a negative time, or past the limit.
func FuzzRetryAfter(f *testing.F) {
	f.Add("120", "")
	f.Add("99999999999999999999", "")
	f.Add("Sun, 06 Nov 1994 08:49:37 GMT", "Sun, 06 Nov 1994 08:49:07 GMT")
	f.Fuzz(func(t *testing.T, after, date string) {
		resp := &http.Response{
			StatusCode: http.StatusTooManyRequests, Header: http.Header{"Retry-After": {after}, "Date": {date}}, Body: http.NoBody,
		}
		if wait, _ := retryAfter(t.Context(), resp); wait < 0 || wait > maxRetryAfter {
			t.Fatalf("got %s", wait)
		}
	})
}

// FuzzSplitAddress checks that the parts make up the address again.
func FuzzSplitAddress(f *testing.F) {
	f.Add("git::https://user:p/a?s#s@host.example.com/a@sha1:b?ref=c#d")
	f.Add("git@host:a/b")
	f.Fuzz(func(t *testing.T, address string) {
		if a := SplitAddress(address); a.Scheme+a.UserInfo+a.Location+a.Query+a.Fragment != address {
			t.Fatalf("got %+v", a)
		}
	})
}
