package config

import "testing"

func TestRedirect(t *testing.T) {
	mirrors := Mirrors{
		"https://charts.example.com/":     "https://proxy.test/all/",
		"https://charts.example.com/team": "https://team.test",
		"oci://ghcr.io":                   "oci://harbor.test/ghcr",
		"git@github.com:":                 "https://git.test/github",
		"git@github.com:acme":             "ssh://git@git.test/acme",
	}
	for address, want := range map[string]string{
		"https://charts.example.com":                "https://proxy.test/all",
		"https://charts.example.com/team/a.tgz?x=1": "https://team.test/a.tgz?x=1",
		"https://charts.example.com/teams/a.tgz":    "https://proxy.test/all/teams/a.tgz",
		"https://me:pw@charts.example.com/a":        "https://proxy.test/all/a",
		"https://charts.example.com.other.test/a":   "https://charts.example.com.other.test/a",
		"https://charts.example.com:8443/a":         "https://charts.example.com:8443/a",
		"http://charts.example.com/a":               "http://charts.example.com/a",
		"oci://ghcr.io/acme/shop":                   "oci://harbor.test/ghcr/acme/shop",
		"git@github.com:other/shop.git":             "https://git.test/github/other/shop.git",
		"git@github.com:acme/shop.git":              "ssh://git@git.test/acme/shop.git",
		"":                                          "",
	} {
		if got := mirrors.Redirect(address); got != want {
			t.Errorf("Redirect(%q) = %q, want %q", address, got, want)
		}
	}
}
