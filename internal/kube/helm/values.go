package helm

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"

	"helm.sh/helm/v4/pkg/chart/common"
	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"helm.sh/helm/v4/pkg/strvals"

	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/memo"
)

// values returns what the controller gives to Helm.
func (r Release) values(limits limit.Limits) (map[string]any, *Fault) {
	var inline map[string]any
	if r.Values != nil {
		text, err := yamldoc.JSON(r.Values)
		if err != nil || json.Unmarshal(text, &inline) != nil {
			return nil, &Fault{Problem: "the values are not a map", Remedy: "write them as keys and values", Field: yamldoc.Keys("values")}
		}
	}
	merged := map[string]any{}
	for _, from := range r.ValuesFrom {
		if from.IsMissing {
			return nil, r.faultIn(from, "does not exist", "correct valuesKey, or set optional: true")
		}
		if from.TargetPath != "" {
			// The merge shares the maps that only the inline values have. A path through one of those changes the
			// inline values themselves, and so outlasts the last merge. Flux depends on the same accident.
			merged = loader.MergeMaps(merged, inline)
			if !from.set(merged) {
				return nil, r.faultIn(from, "cannot be set at its targetPath", "correct the path, or set literal: true if the text has a comma, a brace or a backslash")
			}
			continue
		}
		if err := admit([]byte(from.Text), limits); err != nil {
			return nil, new(refusal(err, ""))
		}
		values, err := common.ReadValues([]byte(from.Text))
		if err != nil {
			return nil, r.faultIn(from, "is not a YAML map", "correct it, or set a targetPath if it is one value")
		}
		merged = loader.MergeMaps(merged, values)
	}
	return loader.MergeMaps(merged, inline), nil
}

func (r Release) faultIn(from ValuesText, problem, remedy string) *Fault {
	field := yamldoc.Keys("valuesFrom")
	for i, source := range r.Spec.ValuesFrom {
		if source == from.ValuesSource {
			field = field.Item(i)
			break
		}
	}
	return &Fault{Problem: fmt.Sprintf("the key %s of %s %s %s", from.Key(), from.Kind, from.Name, problem), Remedy: remedy, Field: field}
}

// set writes the text at the target path as helm --set does, and reports whether it could.
func (v ValuesText) set(values map[string]any) bool {
	text, parse := v.Text, strvals.ParseInto
	isIn := func(quote string) bool { return strings.HasPrefix(text, quote) && strings.HasSuffix(text, quote) }
	switch {
	case v.Literal:
		text, parse = setSyntax().ReplaceAllString(text, `\$0`), strvals.ParseIntoString
	case isIn(`'`) || isIn(`"`):
		text, parse = strings.Trim(text, `'"`), strvals.ParseIntoString
	}
	assignment := v.TargetPath + "=" + text
	// Each index makes a list of that length.
	items := 0
	for _, match := range listIndex().FindAllStringSubmatch(assignment, -1) {
		index, _ := strconv.Atoi(match[1])
		items += min(index, strvals.MaxIndex)
	}
	return items*itemSize <= maxValue && parse(assignment, values) == nil
}

var (
	setSyntax = memo.Regexp(`[\\,\[\]{}]`)
	listIndex = memo.Regexp(`\[\+?(\d+)\]`)
)

// withoutSecrets cuts a path before the first key that is a piece of a secret: --set takes what follows a comma for a key.
func (r Release) withoutSecrets(p yamldoc.Path) yamldoc.Path {
	for i, step := range p {
		for _, from := range r.ValuesFrom {
			if from.isSecret() && from.TargetPath != "" && !step.IsItem && strings.Contains(from.Text, ","+step.Key) {
				return p[:i]
			}
		}
	}
	return p
}
