package config

import (
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/kube"
	"github.com/fluxpack/fluxpack/internal/report"
)

// ObjectGlob matches objects by KIND/NAMESPACE/NAME, or by KIND/NAME where they have no namespace.
type ObjectGlob string

// Matches reports whether g names the object.
func (g ObjectGlob) Matches(id kube.ID) bool {
	matches, _ := path.Match(string(g), id.String()) // it was validated
	return matches
}

func parseObjectGlob(text string) (ObjectGlob, error) {
	parts := strings.Split(text, "/")
	if _, err := path.Match(text, ""); err != nil || len(parts) < 2 || len(parts) > 3 || slices.Contains(parts, "") {
		return "", report.Errorf(report.RuleConfig, report.Place{}, "%q names no object", text).
			Fix("write KIND/NAMESPACE/NAME, or KIND/NAME for an object with no namespace; each part may be a glob")
	}
	return ObjectGlob(text), nil
}

func (g *ObjectGlob) decode(d *decoder, n *yaml.Node, f field) {
	f.pattern = true
	decodeParsed(d, n, f, g, parseObjectGlob)
}
