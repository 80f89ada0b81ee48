package config

import (
	"path"
	"reflect"
	"regexp"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Check tunes what an artifact must satisfy before it is packed.
type Check struct {
	Pos
	// Off is set by `check: false`.
	Off        bool
	AllowEmpty bool `key:"allowEmpty"`
	// MaxDelete bounds what one push may remove. Off does not lift it.
	MaxDelete MaxDelete `key:"maxDelete"`
	// Protect has the kinds whose deletion needs leave, if the key is set. AllowDelete gives leave.
	Protect     []string     `key:"protect"`
	AllowDelete []ObjectGlob `key:"allowDelete"`
	// Vars stands in for what postBuild.substituteFrom reads in the cluster.
	Vars       map[string]string `key:"vars" text:"empty"`
	Skip       []Skip            `key:"skip"`
	Error      []Raise           `key:"error"`
	Warn       []Lower           `key:"warn"`
	Kubernetes KubernetesVersion `key:"kubernetes" text:"env"`
	Given      []Given           `key:"given"`
	// Helm is nil where the config does not say whether charts are rendered.
	Helm *bool `key:"helm"`
	// Complete says that the cluster has nothing that is not in sight, so what is missing is an error.
	Complete bool `key:"complete"`
	// PlainKeys are the keys of Secrets whose values may be readable.
	PlainKeys []KeyGlob `key:"plainKeys"`
}

// KeyGlob matches keys of Secrets.
type KeyGlob string

var keyGlobRE = regexp.MustCompile(`^[\w.*?-]+$`)

func (g *KeyGlob) decode(d *decoder, n *yaml.Node, f field) {
	decodeParsed(d, n, f, g, func(text string) (KeyGlob, error) {
		if !keyGlobRE.MatchString(text) {
			// The text stays out of the message: it may be KEY=VALUE.
			return "", report.Errorf(report.RuleConfig, report.Place{}, "this entry of plainKeys can match no key of a Secret").
				Fix(`write the key alone, with * or ? as wildcards, as in "*.crt"`)
		}
		return KeyGlob(text), nil
	})
}

// IsPlainKey reports whether the value of that key of a Secret may be readable.
func (c Check) IsPlainKey(key string) bool {
	return slices.ContainsFunc(c.PlainKeys, func(glob KeyGlob) bool {
		matches, _ := path.Match(string(glob), key) // a KeyGlob is well formed
		return matches
	})
}

// RendersCharts reports whether the artifact's HelmReleases are rendered.
func (a Artifact) RendersCharts() bool {
	if a.Check.Helm != nil {
		return *a.Check.Helm
	}
	return a.Defaults.RendersCharts
}

// SOPS holds what every encrypted file must satisfy.
type SOPS struct {
	Pos
	Recipients []string `key:"recipients" text:"recipient"`
}

// decode reads `check: false` or the mapping.
func (c *Check) decode(d *decoder, n *yaml.Node, f field) {
	if n.Tag == "!!bool" {
		c.At, c.Off = d.place(n), !d.boolean(n, f)
		return
	}
	d.object(n, reflect.ValueOf(c).Elem(), f)
}

// SkippableRules are the rules whose findings can be switched off.
var SkippableRules = report.SkippableRules()

// Skip switches a rule off, for the files that match Glob if there is one.
type Skip struct {
	Rule report.Rule
	Glob string
}

// ParseSkip reads RULE or RULE:GLOB.
func ParseSkip(text string) (Skip, error) { return parseRuleGlob(text, "to skip", SkippableRules) }

// parseRuleGlob reads RULE or RULE:GLOB for one of rules. purpose completes "there is no rule x".
func parseRuleGlob(text, purpose string, rules []string) (Skip, error) {
	rule, glob, hasGlob := strings.Cut(text, ":")
	if !slices.Contains(rules, rule) {
		err := report.Errorf(report.RuleConfig, report.Place{}, "there is no rule %q %s", rule, purpose)
		if near := report.Nearest(rule, rules); near != "" {
			return Skip{}, err.Fix("did you mean %q?", near)
		}
		return Skip{}, err.Fix("the rules are %s", strings.Join(rules, ", "))
	}
	glob = strings.TrimSpace(glob)
	if hasGlob && glob == "" {
		return Skip{}, report.Errorf(report.RuleConfig, report.Place{}, "no glob follows %q", text).
			Fix("add one, or remove the colon to cover every file")
	}
	if _, err := pattern.Parse(glob); err != nil {
		return Skip{}, report.Errorf(report.RuleConfig, report.Place{}, "%s: %w", rule, err)
	}
	return Skip{report.Rule(rule), glob}, nil
}

func (s *Skip) decode(d *decoder, n *yaml.Node, f field) {
	f.pattern = true
	decodeParsed(d, n, f, s, ParseSkip)
}

// Covers reports whether s switches f off. The glob is tried on the finding's
// file and the directories above it; one with no slash also on their names alone.
func (s Skip) Covers(f report.Finding) bool {
	if isOfRule := f.Rule == s.Rule || f.Formerly == s.Rule; !isOfRule || s.Glob == "" {
		return isOfRule
	}
	glob := s.Glob
	if !strings.Contains(strings.TrimSuffix(glob, "/"), "/") {
		glob = "**/" + glob
	}
	p, err := pattern.Parse(glob)
	for name := f.File; err == nil && name != path.Dir(name); name = path.Dir(name) {
		if _, ok := p.Match(name, name != f.File); ok {
			return true
		}
	}
	return false
}
