package config

import (
	"bytes"
	"errors"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
)

// parse returns the root of the file's one document.
func parse(file string, data []byte, parser *yamldoc.Parser) (*yaml.Node, error) {
	parsed := parser.Parse(data)
	fault, isFaulty := errors.AsType[*yamldoc.Fault](parsed.Err())
	switch docs := parsed.Documents; {
	case isFaulty:
		return nil, syntaxError(file, data, fault, parser)
	case len(docs) > 1:
		at := report.Place{File: file, Line: docs[1].Node.Line}
		return nil, report.Errorf(report.RuleConfig, at, "a config is one YAML document, and a second starts here").
			Fix("move its sources and artifacts into the first")
	case len(docs) == 0:
		return nil, report.Errorf(report.RuleConfig, report.Place{File: file}, "the config is empty").
			Fix("start it with `version: %d` and a list of `artifacts`", NewestVersion)
	default:
		return docs[0].Root, nil
	}
}

func syntaxError(file string, data []byte, fault *yamldoc.Fault, parser *yamldoc.Parser) error {
	at := report.Place{File: file, Line: fault.Line, Column: fault.Column}
	if fault.Hazard != nil {
		return report.Errorf(report.RuleConfig, at, "%w", fault.Hazard).Fix("%s", fault.Remedy)
	}
	if fault.Vague {
		// The parser names the start of the enclosing block, or the line after the faulty one.
		if value, line, column := findUnquoted(data, fault.Line-1, parser); value != "" {
			at.Line, at.Column = line, column
			return report.Errorf(report.RuleConfig, at, "this value has a character that YAML reads as syntax").
				Fix("quote it: %q", elideCredentials(value))
		}
	}
	return report.Errorf(report.RuleConfig, at, "this is not valid YAML: %s", fault.Problem).Fix("%s", fault.Remedy)
}

// needsQuotesRE finds the first value on a line that is a pattern, has a
// variable or starts with a character that YAML reserves.
var needsQuotesRE = regexp.MustCompile(`(?:^\s*- |: |[\[,] ?)([*!@%][^\s,\]}]*|(?:[^\s"',\[\]{}]*\{\w+(?::-[^{}]*)?\})+[^\s"',\[\]{}]*)`)

// findUnquoted returns the first value, from a line on, that makes its line invalid for want of quotes. It returns "" for none.
func findUnquoted(data []byte, from int, parser *yamldoc.Parser) (value string, line, column int) {
	text, _ := textfile.Decode(data) // the parser got past this step
	for i, written := range strings.Split(string(text), "\n") {
		content, match := strings.TrimSpace(written), needsQuotesRE.FindStringSubmatchIndex(written)
		if i+1 < from || match == nil || content[0] == '#' || parser.Parse([]byte(content)).Err() == nil {
			continue
		}
		value = written[match[2]:match[3]]
		anchor, isAlias := strings.CutPrefix(value, "*")
		if !isAlias || anchor == "" || !bytes.Contains(text, []byte("&"+anchor)) {
			return value, i + 1, match[2] + 1
		}
	}
	return "", 0, 0
}

// elideCredentials puts an ellipsis in place of the user info and the query, if text is a URL.
func elideCredentials(text string) string {
	address := transport.SplitAddress(text)
	if address.Scheme == "" && !strings.Contains(address.UserInfo, ":") && !strings.Contains(text, "://") {
		return text
	}
	return address.Elided()
}
