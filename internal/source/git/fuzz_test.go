package git

import (
	"testing"
)

// FuzzJoinAddress checks that the relative address of a submodule never leads to another server.
func FuzzJoinAddress(f *testing.F) {
	f.Add("https://git.example.com/a/b.git", "../c.git")
	f.Add("git@[::1]:/a/b", "./../../x@y:z")
	f.Fuzz(func(t *testing.T, base, relative string) {
		from, err := ParseAddress(base)
		if err != nil || from.Hostname() == "" {
			return
		}
		joined, ok := joinAddress(base, "../"+relative)
		if to, err := ParseAddress(joined); ok && err == nil && to.Hostname() != "" && !SameServer(from, to) {
			t.Fatalf("%q leads to %q", base, joined)
		}
	})
}
