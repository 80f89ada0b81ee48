package provenance

import (
	"os"
	"path"
	"regexp"
	"strings"

	"github.com/bmatcuk/doublestar/v4"
)

// braceRE matches an escaped character or a brace. Braces mean nothing to Git,
// and alternatives to doublestar.
var braceRE = regexp.MustCompile(`\\.|[{}]`)

// ignoreRule is one line of a .gitignore. go-git's patterns are not used, because
// they also match a file through its parent directory, so that "!*/" would bring
// back every file. In Git it brings back only directories.
type ignoreRule struct {
	// prefix is the directory of the rule's file with a slash, or "" at the root.
	prefix   string
	glob     string
	anchored bool
	dirOnly  bool
	negated  bool
}

// readRules parses a file of rules for the directory dir.
func readRules(file, dir string) []ignoreRule {
	if !isFile(file) {
		return nil
	}
	data, _ := os.ReadFile(file)
	var rules []ignoreRule
	for line := range strings.Lines(strings.TrimPrefix(string(data), "\ufeff")) {
		line = strings.TrimRight(line, "\r\n")
		if trimmed := strings.TrimRight(line, " "); trimmed != line && strings.HasSuffix(trimmed, `\`) {
			line = trimmed + " "
		} else {
			line = trimmed
		}
		if line != "" && !strings.HasPrefix(line, "#") {
			rules = append(rules, parseRule(line, dir))
		}
	}
	return rules
}

func parseRule(line, dir string) ignoreRule {
	var rule ignoreRule
	if dir != "." {
		rule.prefix = dir + "/"
	}
	line, rule.negated = strings.CutPrefix(line, "!")
	line, rule.dirOnly = strings.CutSuffix(line, "/")
	rule.anchored = strings.Contains(line, "/")
	if strings.HasSuffix(line, "/**") {
		line += "/*" // what a directory holds, but not the directory
	}
	rule.glob = braceRE.ReplaceAllStringFunc(strings.TrimPrefix(line, "/"), func(match string) string {
		if len(match) == 1 {
			return `\` + match
		}
		return match
	})
	return rule
}

// matches takes a path from the root that lies below the rule's directory.
func (r ignoreRule) matches(name string, isDir bool) bool {
	if r.dirOnly && !isDir {
		return false
	}
	subject := path.Base(name)
	if r.anchored {
		subject = strings.TrimPrefix(name, r.prefix)
	}
	matched, err := doublestar.Match(r.glob, subject)
	return err == nil && matched
}
