package config

import "testing"

func TestVariablesInARepositoryAreLowerCased(t *testing.T) {
	env := map[string]string{"REPO": "Acme/Deploy", "TAG": "RC1", "WHOLE": "oci://r.example.com:5000/Acme/Base:RC1"}
	d := &decoder{env: func(name string) (string, bool) { return env[name], true }}
	for text, want := range map[string]string{
		"oci://ghcr.io/${REPO}/x":      "oci://ghcr.io/acme/deploy/x",
		"oci://ghcr.io/${REPO}:${TAG}": "oci://ghcr.io/acme/deploy:RC1",
		"${WHOLE}":                     "oci://r.example.com:5000/acme/base:RC1",
		"oci://ghcr.io/${REPO}/Typed":  "oci://ghcr.io/acme/deploy/Typed",
		"oci://ghcr.io/${NONE:-Typed}": "oci://ghcr.io/Typed",
	} {
		if got, err := d.expand(text, field{env: true, repository: true}); got != want || err != nil {
			t.Errorf("%s gives %q, %v; want %q", text, got, err, want)
		}
	}
	if got, _ := d.expand("oci://ghcr.io/${REPO}", field{env: true}); got != "oci://ghcr.io/Acme/Deploy" {
		t.Errorf("an annotation became %q", got)
	}
}
