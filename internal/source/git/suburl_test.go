package git

import "testing"

func TestJoinAddress(t *testing.T) {
	for _, c := range []struct{ base, relative, want string }{
		{"https://h.test/team/app.git", "../lib.git", "https://h.test/team/lib.git"},
		{"https://h.test/team/app/", "./lib", "https://h.test/team/app/lib"},
		{"ssh://git@h.test:2222/team/app", "../../other/lib", "ssh://git@h.test:2222/other/lib"},
		{"git@h.test:team/app.git", "../lib.git", "git@h.test:team/lib.git"},
		{"git@[::1]:/srv/app", "../lib", "git@[::1]:/srv/lib"},
		{"https://h.test/app", "../../other.test/lib", ""},
		{"git@h.test:app", "../../lib", ""},
	} {
		if got, ok := joinAddress(c.base, c.relative); ok != (c.want != "") || ok && got != c.want {
			t.Errorf("%+v: got %q, %t", c, got, ok)
		}
	}
}
