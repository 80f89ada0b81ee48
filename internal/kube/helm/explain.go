package helm

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
)

const templateRemedy = "compare the values with the chart's values.yaml"

var (
	// position finds NAME:LINE in Helm's errors, from the outermost template to the innermost.
	position = memo.Regexp(`(?m)(?:^|template: | at \()([^\s:()][^:(\n]*):(\d+)`)
	// lastAction finds the innermost action that failed, and why.
	lastAction = memo.Regexp(`(?s).*executing "[^"\n]*" at <(.*?)>:\s+(.*)$`)
	// The errors of text/template that have only types and names from the template.
	nilPointer = memo.Regexp(`^nil pointer evaluating .*\.(\w+)$`)
	notAMap    = memo.Regexp(`^can't evaluate field (\w+) in type `)
	wrongType  = memo.Regexp(`^(?:wrong type for value|invalid value); expected ([\w\[\]{}. ]+)(?:; got ([\w\[\]{}. ]+))?$`)
	failedCall = memo.Regexp(`^error calling (\w+): `)
	noTemplate = memo.Regexp(`(?:no template|template) ("[^"\n]*") (?:associated with|not defined)`)
	fieldChain = memo.Regexp(`^\$?\w*(\.\w+)+$`)
	randomCall = memo.Regexp(`^` + fnRandom + ` "(\w+)"`)
)

// fail stops the templates with the chart's own message.
func (r *rendering) fail(message string) error {
	r.failure = &Fault{Problem: "the chart refuses the values" + r.quote(message), Remedy: templateRemedy}
	return errStopped
}

// lacks stops the templates for a required value. The fields are those that the template reads it from, if any.
func (r *rendering) lacks(fields, message string) error {
	r.failure = &Fault{Problem: "the chart requires a value that is not set" + r.quote(message), Remedy: "set it"}
	// The fields may be from a secret that was passed to tpl.
	if !r.HoldsSecrets() || r.isInChart(fields) {
		r.failure.Value = valuePath(strings.Split(fields, "."))
	}
	return errStopped
}

// quote returns a colon and a chart's message on one line, or "" if a secret may be in that in any form.
func (r *rendering) quote(message string) string {
	const longest = 400
	if r.HoldsSecrets() && !r.isInChart(strconv.Quote(message)) {
		return " (its message is left out, as it may hold a secret)"
	}
	line := []rune(strings.Join(strings.Fields(message), " "))
	if len(line) > longest {
		line = append(line[:longest], '…')
	}
	return strings.TrimSuffix(": "+string(line), ": ")
}

func (r *rendering) isInChart(text string) bool {
	for _, t := range r.templates {
		if bytes.Contains(t.text, []byte(text)) {
			return true
		}
	}
	return false
}

// explain words an error of Helm's engine. That may quote values, so only what is also in the chart's text is taken from it.
func (r *rendering) explain(err error) *Fault {
	message := err.Error()
	fault := r.failure
	if fault == nil {
		fault = r.paraphrase(message)
	}
	var scope yamldoc.Path
	for _, at := range position().FindAllStringSubmatch(message, -1) {
		if t, ok := r.templates[at[1]]; ok {
			// A helper of a library chart reads the values of the chart that includes it.
			if fault.Template == "" {
				scope = t.scope
			}
			fault.Template = at[1] + ":" + at[2]
		}
	}
	if fault.Value != nil {
		fault.Value = slices.Concat(scope, fault.Value)
		if fault == r.failure {
			fault.Remedy = "set " + fault.Value.String()
		}
	}
	return fault
}

func (r *rendering) paraphrase(message string) *Fault {
	fault := &Fault{Problem: "the template fails", Remedy: templateRemedy}
	if strings.HasPrefix(message, "parse error") {
		_, reason, _ := strings.Cut(message, "): ")
		return &Fault{Problem: "the template cannot be parsed: " + reason, Remedy: "correct the chart, or choose another version of it"}
	}
	if strings.Contains(message, "has a nested reference name") || strings.Contains(message, "exceeded maximum template depth") {
		return new(refusal(errTooDeep, ""))
	}
	if strings.Contains(message, "cannot parse template") {
		fault.Problem = "the text that is passed to tpl is not a valid template"
		return fault
	}
	if m := noTemplate().FindStringSubmatch(message); m != nil {
		fault.Problem, fault.Remedy = "the template includes one that is not defined", "check that the chart has all its dependencies"
		if r.isInChart(m[1]) {
			fault.Problem = fmt.Sprintf("the template includes %s, which is not defined", m[1])
		}
		return fault
	}
	last := lastAction().FindStringSubmatch(message)
	if last == nil {
		return fault
	}
	action, reason := last[1], strings.TrimSpace(last[2])
	// An action in a text for tpl is a piece of a value.
	canName := func(text string) bool { return !r.HoldsSecrets() || r.isInChart(text) }
	var fields []string
	if fieldChain().MatchString(action) && canName(action) {
		fields = strings.Split(action, ".")
	}
	// about words a fault in the first n fields.
	about := func(n int, clause string) {
		fault.Problem = "the template reads a value that " + clause
		if n > 0 && n < len(fields) {
			fault.Problem = fmt.Sprintf("the template reads %s, but %s %s", action, cmp.Or(strings.Join(fields[:n], "."), "the dot"), clause)
		} else if n > 0 {
			fault.Problem = fmt.Sprintf("%s %s", action, clause)
		}
		fault.Value = valuePath(fields[:max(0, n)])
	}
	if m := nilPointer().FindStringSubmatch(reason); m != nil {
		about(slices.Index(fields, m[1]), "is not set")
	} else if m := notAMap().FindStringSubmatch(reason); m != nil {
		about(slices.Index(fields, m[1]), "is not a map")
	} else if m := wrongType().FindStringSubmatch(reason); m != nil {
		about(len(fields), fmt.Sprintf("is %s, where %s is needed", typeInWords(m[2]), typeInWords(m[1])))
	} else if strings.HasPrefix(reason, "range can't iterate") {
		about(len(fields), "is neither a list nor a map")
	} else if m := randomCall().FindStringSubmatch(action); m != nil && isRandom(m[1]) {
		fault.Problem = fmt.Sprintf("the function %s refuses its arguments", m[1])
	} else if m := failedCall().FindStringSubmatch(reason); m != nil && canName(m[1]) {
		fault.Problem = fmt.Sprintf("the function %s refuses its arguments", m[1])
	}
	return fault
}

func typeInWords(goType string) string {
	switch {
	case goType == "" || goType == "interface {}":
		return "not set"
	case strings.HasPrefix(goType, "map[") || goType == "common.Values":
		return "a map"
	case strings.HasPrefix(goType, "[]"):
		return "a list"
	case goType == "string":
		return "a string"
	case goType == "bool":
		return "a boolean"
	case strings.HasPrefix(goType, "int"):
		return "an integer"
	case strings.HasPrefix(goType, "float"):
		return "a number"
	}
	return "another type"
}

// valuePath returns the fields after Values, or nil.
func valuePath(fields []string) yamldoc.Path {
	if i := slices.Index(fields, "Values"); i >= 0 && i+1 < len(fields) {
		return yamldoc.Keys(fields[i+1:]...)
	}
	return nil
}
