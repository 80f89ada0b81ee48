package config

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/kube/manifest"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// parse returns the root of the file's one document.
func parse(file string, data []byte, limits limit.Limits) (*yaml.Node, error) {
	data, err := textfile.ToUTF8(data)
	if err != nil {
		return nil, report.Errorf(report.RuleConfig, report.Place{File: file}, "%w", err).Fix("save the file as UTF-8")
	}
	docs, line, err := limits.Documents(data)
	switch docs = slices.DeleteFunc(docs, manifest.IsEmpty); {
	case len(docs) > 1:
		return nil, report.Errorf(report.RuleConfig, report.Place{File: file, Line: docs[1].Line}, "a config is one YAML document, and a second starts here").
			Fix("move its sources and artifacts into the first")
	case limit.IsSyntax(err):
		return nil, syntaxError(file, string(data), err)
	case err != nil:
		return nil, report.Errorf(report.RuleConfig, report.Place{File: file, Line: line}, "%w", err).Fix("write the value out")
	case len(docs) == 0:
		return nil, report.Errorf(report.RuleConfig, report.Place{File: file}, "the config is empty").Fix("start it with `version: 1` and a list of `artifacts`")
	}
	return docs[0].Content[0], nil
}

var (
	yamlErrorRE = regexp.MustCompile(`^yaml: (?:line (\d+): )?`)
	// needsQuotesRE finds the first value on a line that is a pattern, has a
	// variable or starts with a character that YAML reserves.
	needsQuotesRE = regexp.MustCompile(`(?:^\s*- |: |[\[,] ?)([*!@%][^\s,\]}]*|(?:[^\s"',\[\]{}]*\{\w+(?::-[^{}]*)?\})+[^\s"',\[\]{}]*)`)
)

// syntaxError points at the usual causes itself, because the parser reports the
// start of the enclosing block, in words that do not suggest them.
func syntaxError(file, text string, err error) error {
	if slip := manifest.FindSlip([]byte(text)); slip != nil {
		return report.Errorf(report.RuleConfig, report.Place{File: file, Line: slip.Line, Column: slip.Column}, "this is not valid YAML: %s", slip.Problem).Fix("%s", slip.Remedy)
	}
	m := yamlErrorRE.FindStringSubmatch(err.Error())
	at := report.Place{File: file}
	if m != nil {
		at.Line, _ = strconv.Atoi(m[1]) // absent on the first line and for unknown anchors
	}
	for i, line := range strings.Split(text, "\n") {
		content := strings.TrimSpace(line)
		if i+2 < at.Line || content == "" || content[0] == '#' {
			continue
		}
		loc := needsQuotesRE.FindStringSubmatchIndex(line)
		if loc == nil || yaml.Unmarshal([]byte(content), new(yaml.Node)) == nil {
			continue
		}
		value := line[loc[2]:loc[3]]
		if name, isAlias := strings.CutPrefix(value, "*"); isAlias && name != "" && strings.Contains(text, "&"+name) {
			continue
		}
		return report.Errorf(report.RuleConfig, report.Place{File: file, Line: i + 1, Column: loc[2] + 1}, "this value has a character that YAML reads as syntax").
			Fix("quote it: %q", elideCredentials(value))
	}
	return report.Errorf(report.RuleConfig, at, "this is not valid YAML: %s", yamlErrorRE.ReplaceAllString(err.Error(), "")).
		Fix("check the indentation and the quotes from here on")
}

// elideCredentials puts an ellipsis in place of the user info and the query, if text is a URL.
func elideCredentials(text string) string {
	address := transport.SplitAddress(text)
	if address.Scheme == "" && !strings.Contains(address.UserInfo, ":") && !strings.Contains(text, "://") {
		return text
	}
	return address.Elided()
}
