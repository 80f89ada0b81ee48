package apiserver

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// mistype words a value of the wrong type.
func mistype(at yamldoc.Path, want form, v any) Fault {
	got := formOf(v)
	f := Fault{Path: at, Value: textOf(v), Problem: fmt.Sprintf("must be %s, not %s", want, got), Remedy: "write " + string(want)}
	_, notNumber := strconv.ParseFloat(f.Value, 64)
	switch {
	case v == nil:
		f.Problem, f.Remedy = "has no value", "write "+string(want)+", or remove it"
	case want == anyForm:
		f.Problem, f.Remedy = "has a value of the wrong type", "correct it"
	case want == bytesForm:
		f.Problem, f.Remedy = "must be base64", "encode it, or put plain text under a Secret's stringData or a ConfigMap's data"
	case want == stringForm && f.Value != "":
		f.Remedy = "quote it"
	case got == stringForm && (want == quantityForm || want == timeForm), got == numberForm && (want == integerForm || want == portForm):
		f.Problem, f.Remedy = "must be "+string(want), "correct it"
	case got == stringForm && ((want == integerForm || want == numberForm) && notNumber == nil || want == booleanForm && (f.Value == "true" || f.Value == "false")):
		f.Remedy = "remove the quotes"
	case want == listForm:
		f.Remedy = `write a list, with "- " before each entry`
	}
	return f
}

// plainWords replaces the messages that lecture on regular expressions, or that speak of the server's insides.
var plainWords = []struct{ phrase, problem, remedy string }{
	{"RFC 1123 subdomain", "must have only lower-case letters, digits, '-' and '.', and start and end with a letter or digit", ""},
	{"RFC 1123 label", "must have only lower-case letters, digits and '-', and start and end with a letter or digit", ""},
	{"DNS-1035 label", "must have only lower-case letters, digits and '-', start with a letter, and end with a letter or digit", ""},
	{"a valid label must be", "must have only letters, digits, '-', '_' and '.', and start and end with a letter or digit", ""},
	{"a valid config key", "must have a key of only letters, digits, '-', '_' and '.'", "rename it"},
	{"name part must consist", "must be named with only letters, digits, '-', '_' and '.', starting and ending with a letter or digit", "rename it"},
	{"must consist of alphanumeric characters, '-', '_' or '.', and must start", "must be a name such as app or example.com/app", "rename it"},
	{"`selector` does not match", "does not match spec.selector", "give the template every label that the selector asks for"},
	{"(oneOf)", "must have exactly one of the forms that its definition allows", ""},
	{"(anyOf)", "must have one of the forms that its definition allows", ""},
	{"(allOf)", "must meet all the conditions of its definition", ""},
	{"must not validate the schema", "has a form that its definition forbids", ""},
	{"name or generateName is required", "is required", "add it"},
	{"must specify a volume type", "must have a source of its files", "add one, such as csi or nfs, or in a pod emptyDir or configMap"},
	{"must specify a handler type", "must have an action", "add one, such as exec or httpGet"},
	{`(\.[0-9]+)?(ms|s|m|h))+$`, "must be a duration with the units h, m, s or ms", "write it as 10m, 1h30m or 24h"},
	{`(\.[0-9]+)?(ms|s|m))+$`, "must be a duration with the units m, s or ms", "write it as 60s or 5m"},
	{"a valid percent string", "must be a whole number or a percentage", "write it as 2 or 25%"},
	{"not a valid selector operator", "is not an operator of selectors", "use one of In, NotIn, Exists, DoesNotExist"},
	{"must be spec.names.plural+", "must be the plural name, a dot and the group", "write it as widgets.example.com"},
	{"must be spec.version+", "must be the version, a dot and the group", "write it as v1.metrics.example.com"},
	{"unknown time zone", "is not a time zone", "use a name such as Europe/Oslo or Etc/UTC"},
	{"name part must be non-empty", "may not be empty", "fill it in"},
	{"only v1 may have an empty group", "is required", "add it"},
}

var (
	inBodyRE    = regexp.MustCompile(`^.*? in body `)
	ofTypeRE    = regexp.MustCompile(`^must be of type ([\w,-]+)`)
	lectureRE   = regexp.MustCompile(`\s*\((e\.g\. .*)?regex used for validation is .*`)
	predicateRE = regexp.MustCompile(`^(must|may|cannot|can|is|has|does|requires|exceeds) `)
	// saysRequiredRE matches the details that add nothing to "is required".
	saysRequiredRE = regexp.MustCompile(`^(\w+ )?(can not be empty|must be specified|is not specified|is mandatory|must not be empty( for specified .*| at the root)?)$`)
	celRE          = regexp.MustCompile(`^.*?compilation failed: ERROR: <input>:(\d+):(\d+): (.*?)( \(in container ''\)| expecting \{.*)?$`)
	fullStopRE     = regexp.MustCompile(`(\S)\.$`)
)

// word turns a refusal into a fault.
func (d *draft) word(e refusal) Fault {
	v := valueAt(d.written, e.path)
	f := Fault{Path: e.path, Value: textOf(v), DependsOnVersion: e.dependsOnVersion, NeedsGate: e.needsGate}
	if bad := textOf(e.BadValue); bad != "" && bad == lastOf(e.path).Key && d.custom == nil {
		f.Value = bad
	}
	detail, _, _ := strings.Cut(e.Detail, "\n")
	detail = inBodyRE.ReplaceAllString(detail, "")
	if match := ofTypeRE.FindStringSubmatch(detail); match != nil {
		if want := schemaForms[match[1]]; want != "" {
			return mistype(e.path, want, v)
		} else if match[1] == "int32" || match[1] == "int64" {
			return mistype(e.path, integerForm, v)
		} else if strings.Contains(match[1], ",") {
			return mistype(e.path, portForm, v)
		}
		detail = "must have the format " + match[1]
	}
	if e.Type == field.ErrorTypeInvalid && e.BadValue == "" && !exists(d.written, e.path) && lectureRE.MatchString(detail) {
		f.Problem, f.Remedy = "is required", "add it"
		return f
	}
	detail = celRE.ReplaceAllString(detail, "is not valid CEL, at line $1, column $2: $3")
	for _, words := range plainWords {
		if strings.Contains(detail, words.phrase) {
			f.Problem, f.Remedy = words.problem, cmp.Or(words.remedy, "correct it")
			return f
		}
	}
	detail = tidy(detail, f.Value)
	if d.isSecretData(e.path) && e.Type == field.ErrorTypeInvalid && !predicateRE.MatchString(detail) {
		// A parser's complaint quotes what it read.
		detail = "does not have the form that the Secret's type asks for"
	}
	f.Problem, f.Remedy = d.phrase(e, detail, f.Value)
	return f
}

// tidy takes the value and the regular expression out of a message.
func tidy(detail, value string) string {
	detail = lectureRE.ReplaceAllString(detail, "")
	if value != "" {
		detail = strings.NewReplacer(": "+strconv.Quote(value), "", ": ["+value+"]", "", strconv.Quote(value), "the value", " ("+value+")", "").Replace(detail)
		detail = strings.TrimSuffix(detail, ": "+value)
	}
	if rest, found := strings.CutPrefix(detail, "should "); found {
		detail = "must " + rest
	}
	return fullStopRE.ReplaceAllString(strings.TrimSpace(strings.ReplaceAll(detail, "`", "")), "$1")
}

func (d *draft) phrase(e refusal, detail, value string) (problem, remedy string) {
	// with says what is wrong by the detail, alone if that is a predicate.
	with := func(lead string) string {
		switch {
		case detail == "":
			return lead
		case predicateRE.MatchString(detail) && (e.Type != field.ErrorTypeRequired || exists(d.written, e.path)):
			return detail
		}
		return lead + ": " + detail
	}
	switch e.Type {
	case field.ErrorTypeRequired:
		problem, remedy = "is required", "add it"
		if exists(d.written, e.path) {
			problem, remedy = "may not be empty", "fill it in"
		}
		if values, found := strings.CutPrefix(detail, "valid values: "); found {
			return problem, "use one of " + strings.Join(quotedIn(values), ", ")
		}
		if saysRequiredRE.MatchString(detail) {
			return problem, remedy
		}
		return with(problem), remedy
	case field.ErrorTypeNotSupported:
		values := slices.DeleteFunc(e.supported(), func(s string) bool { return s == "" })
		problem, remedy = "has a value that is not supported", "use one of "+strings.Join(values, ", ")
		if !exists(d.written, e.path) {
			problem = "is required"
		}
		if near := report.Nearest(value, values); near != "" {
			remedy = "did you mean " + near + "?"
		} else if len(values) == 0 {
			remedy = "remove it"
		}
		return problem, remedy
	case field.ErrorTypeDuplicate:
		if last := lastOf(e.path); !last.IsItem {
			return "repeats the " + last.Key + " of an earlier entry", "remove or change one of the two"
		}
		return "repeats an earlier entry", "remove or change one of the two"
	case field.ErrorTypeNotFound:
		if strings.Contains(e.Field, ".volumeMounts") || strings.Contains(e.Field, ".volumeDevices") {
			return "names no volume of the pod", "add the volume, or correct the name"
		}
		return with("names nothing that the object has"), "correct the name"
	case field.ErrorTypeForbidden:
		return with("is not allowed"), "remove or change it"
	case field.ErrorTypeTooLong:
		return with("is too long"), "shorten it"
	case field.ErrorTypeTooMany:
		return with("has too many entries"), "remove some"
	default:
		return with("is not valid"), "correct it"
	}
}

var frozenRE = regexp.MustCompile(`^(field is immutable|may not change once set|cannot change roleRef)$|is immutable after creation|updates to statefulset spec|pod updates may not change`)

// wordChange turns the refusal of an update into a fault.
func (d *draft) wordChange(e refusal) Fault {
	f := d.word(e)
	f.Cause, f.Remedy = Immutable, "undo the change, or replace the object: give it a new name, or let Flux force it"
	switch {
	case frozenRE.MatchString(e.Detail):
		f.Problem = "cannot be changed once the object exists"
	case strings.Contains(e.Detail, "when `immutable` is set"):
		f.Problem = "cannot be changed, because the object is marked immutable"
	case strings.Contains(e.Detail, "can not be less than"):
		f.Problem = "cannot shrink"
	case !exists(d.written, e.path) && e.Type == field.ErrorTypeForbidden:
		f.Problem = "is kept from the object in the cluster, and " + f.Problem
	}
	return f
}
