package apiserver

import (
	"regexp"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// A refusal is an error of the server's, with the place in the user's object that it is about.
type refusal struct {
	*fieldError
	path yamldoc.Path
	// inChoice says that the refusal is within choice, a value that meets no branch of a oneOf or an anyOf.
	inChoice         bool
	choice           yamldoc.Path
	dependsOnVersion bool
	needsGate        bool
}

// fieldError lets a refusal embed the type under another name than that of its method Error.
type fieldError = field.Error

func (e refusal) same(other refusal) bool { return e.Error() == other.Error() }

func (e refusal) sameRule(other refusal) bool { return e.Field == other.Field && e.Type == other.Type }

var (
	quotedRE = regexp.MustCompile(`"((?:[^"\\]|\\.)*)"`)
	choiceRE = regexp.MustCompile(`^"([^"]*)" must (not )?validate `)
	// Inside the server, what all versions of a CRD have in common moves up into its spec.
	sharedByVersions = strings.NewReplacer(
		"spec.validation", "spec.versions[0].schema",
		"spec.subresources", "spec.versions[0].subresources",
		"spec.additionalPrinterColumns", "spec.versions[0].additionalPrinterColumns",
		"spec.selectableFields", "spec.versions[0].selectableFields",
	)
)

// supported returns the values of the enum that was missed.
func (e refusal) supported() []string {
	if e.Type != field.ErrorTypeNotSupported {
		return nil
	}
	return quotedIn(e.Detail)
}

func quotedIn(text string) (values []string) {
	for _, match := range quotedRE.FindAllStringSubmatch(text, -1) {
		values = append(values, match[1])
	}
	return values
}

// locateAll finds the place of each error, and leaves out those that only follow from others.
func (d *draft) locateAll(errs field.ErrorList) []refusal {
	var all []refusal
	for _, err := range errs {
		// The server resets the status before it validates.
		if err.Type != field.ErrorTypeInternal && !strings.HasPrefix(err.Field, "status.") &&
			!strings.HasPrefix(err.Detail, "some validation rules were not checked") {
			all = append(all, refusal{fieldError: err, path: d.locate(err)})
		}
	}
	for _, choice := range all {
		for i := range all {
			if choiceRE.MatchString(choice.Detail) && within(all[i].path, choice.path) {
				all[i].inChoice, all[i].choice = true, choice.path
			}
		}
	}
	// The server walks maps, in no order.
	slices.SortStableFunc(all, func(a, b refusal) int { return comparePaths(a.path, b.path) })
	return slices.DeleteFunc(slices.Clone(all), func(e refusal) bool {
		return slices.ContainsFunc(all, func(cause refusal) bool { return cause.fieldError != e.fieldError && d.follows(e, cause) })
	})
}

// follows reports whether e is a mere consequence of cause.
func (d *draft) follows(e, cause refusal) bool {
	switch {
	case e.Type == field.ErrorTypeNotFound:
		// The server forgets a volume that has any fault.
		i := slices.Index(cause.path, yamldoc.Step{Key: "volumes"})
		if i < 0 || len(cause.path) < i+2 || within(e.path, cause.path[:i+1]) {
			return false
		}
		name := cause.path[:i+2].Key("name")
		return slices.Equal(cause.path, name) || textOf(valueAt(d.written, name)) == textOf(e.BadValue) || d.isUnknown(name)
	case strings.Contains(e.Detail, "`selector` does not match"):
		return strings.HasPrefix(cause.Field, "spec.selector") && !strings.Contains(cause.Detail, "immutable") ||
			strings.HasPrefix(cause.Field, "spec.template") && !exists(d.written, yamldoc.Keys("spec", "template"))
	case strings.HasPrefix(e.Detail, "Checked value must be"):
		return strings.HasSuffix(e.Detail, " in "+cause.Field)
	case e.Field == "spec.selector" && e.Detail == "", e.Detail == "invalid label selector", e.Detail == "`selector` not auto-generated":
		return strings.HasPrefix(cause.Field, e.Field+".")
	case choiceRE.MatchString(e.Detail):
		return within(cause.path, e.path) && !choiceRE.MatchString(cause.Detail)
	case d.kind.Kind == crdKind && (e.Field == "spec.names.singular" || e.Field == "spec.names.listKind"):
		// Their defaults are made from the kind.
		return cause.Field == "spec.names.kind" && !exists(d.written, e.path)
	case d.kind.Kind == crdKind && e.Field == "spec.version":
		return strings.HasPrefix(cause.Field, "spec.versions")
	}
	return false
}

// onePerCause keeps one refusal for each place, and none about a default that was copied from a faulty value.
func (d *draft) onePerCause(refusals []refusal) (kept []refusal) {
	for _, e := range refusals {
		if !slices.ContainsFunc(kept, func(k refusal) bool { return slices.Equal(k.path, e.path) && !d.apart(k, e) }) &&
			!slices.ContainsFunc(refusals, func(other refusal) bool {
				return other.Type == field.ErrorTypeTypeInvalid && e.Type != other.Type && within(e.path, other.path) ||
					!exists(d.written, e.path) && exists(d.written, other.path) && textOf(e.BadValue) != "" && textOf(e.BadValue) == textOf(other.BadValue)
			}) {
			kept = append(kept, e)
		}
	}
	return kept
}

// apart reports whether two refusals at one place have different causes, as two CEL rules of one map do.
func (d *draft) apart(a, b refusal) bool {
	_, isMap := valueAt(d.written, a.path).(fields)
	return d.custom != nil && isMap && a.Detail != b.Detail && !a.inChoice
}

// locate maps the path of an error, which is that of the server's internal type, to the user's object.
func (d *draft) locate(err *field.Error) yamldoc.Path {
	text := err.Field
	if match := choiceRE.FindStringSubmatch(err.Detail); match != nil {
		text = match[1]
	}
	if d.kind.Kind == crdKind && d.custom == nil {
		text = sharedByVersions.Replace(text)
	}
	if d.custom == nil && !exists(d.written, yamldoc.Keys("spec", "clusterIPs")) {
		text = strings.Replace(text, "spec.clusterIPs[0]", "spec.clusterIP", 1)
	}
	at, whole := d.follow(strings.TrimPrefix(text, "<nil>"))
	if d.isSecretData(at) {
		// Flux moves stringData into data.
		plain := slices.Concat(yamldoc.Keys("stringData"), at[1:])
		if exists(d.written, plain) || !exists(d.written, at[:1]) && exists(d.written, plain[:1]) {
			return plain
		}
		return at
	}
	bad := textOf(err.BadValue)
	if bad == "" || d.custom != nil && !strings.HasPrefix(text, "metadata") {
		return at
	}
	// The error may name the map or the list that has the value, or a default that was copied from it.
	from := at
	for !exists(d.object, from) {
		from, whole = parentOf(from), false
	}
	if found := search(from, valueAt(d.object, from), bad, whole); found != nil {
		return found
	}
	// A Job's name becomes a label of its pods.
	if name := yamldoc.Keys("metadata", "name"); lastOf(at).Key == "labels" && valueAt(d.object, name) == bad {
		return name
	}
	return at
}

// search returns the path of the shallowest value below v with that text. With keys, an entry's key counts too.
func search(at yamldoc.Path, v any, text string, keys bool) (best yamldoc.Path) {
	consider := func(found yamldoc.Path) {
		if found != nil && (best == nil || len(found) < len(best)) {
			best = found
		}
	}
	switch v := v.(type) {
	case fields:
		if _, found := v[text]; found && keys {
			return at.Key(text)
		}
		for _, key := range keysOf(v) {
			consider(search(at.Key(key), v[key], text, keys))
		}
	case []any:
		for i, item := range v {
			consider(search(at.Item(i), item, text, keys))
		}
	default:
		if textOf(v) == text {
			return at
		}
	}
	return best
}

// follow reads a path in Kubernetes' notation for as long as the object's shape has it.
func (d *draft) follow(text string) (at yamldoc.Path, whole bool) {
	s := d.shape
	for text = strings.TrimPrefix(text, "."); text != ""; text = strings.TrimPrefix(text, ".") {
		step, rest := nextStep(text, valueAt(d.object, at), s)
		if s != nil {
			steps, child := declared(s, step)
			if steps == nil {
				return at, false
			}
			at, s = slices.Concat(at, steps), child
		} else {
			at = slices.Concat(at, yamldoc.Path{step})
		}
		text = rest
	}
	return at, true
}

// nextStep cuts the first step from text. Keys may have dots and brackets, so those of v go first.
func nextStep(text string, v any, s shape) (step yamldoc.Step, rest string) {
	m, isMap := v.(fields)
	for key := range m {
		for _, written := range []string{key, "[" + key + "]"} {
			after, found := strings.CutPrefix(text, written)
			if found && len(key) > len(step.Key) && (after == "" || after[0] == '.' || after[0] == '[') {
				step.Key, rest = key, after
			}
		}
	}
	if step.Key != "" {
		return step, rest
	}
	if text[0] != '[' {
		end := strings.IndexAny(text+".", ".[")
		return yamldoc.Step{Key: text[:end]}, text[end:]
	}
	inner, rest, _ := strings.Cut(text[1:], "]")
	if i, err := strconv.Atoi(inner); err == nil && i >= 0 && !isMap && (s == nil || s.form() != mapForm) {
		return yamldoc.Step{Index: i, IsItem: true}, rest
	}
	return yamldoc.Step{Key: inner}, rest
}

// declared returns the way from s to what the server calls step, or nil. The server's paths skip "metadata" and
// "spec" here and there, and are loose with letter case and plurals.
func declared(s shape, step yamldoc.Step) (yamldoc.Path, shape) {
	if child, ok := s.child(step); ok {
		return yamldoc.Path{step}, child
	}
	if _, isGo := s.(goShape); !isGo || step.IsItem {
		return nil, nil
	}
	for _, name := range s.names() {
		if strings.EqualFold(strings.TrimSuffix(name, "s"), strings.TrimSuffix(step.Key, "s")) {
			return declared(s, yamldoc.Step{Key: name})
		}
	}
	for _, skipped := range []string{"metadata", "spec"} {
		if between, _ := s.child(yamldoc.Step{Key: skipped}); between != nil {
			if child, ok := between.child(step); ok {
				return yamldoc.Keys(skipped, step.Key), child
			}
		}
	}
	return nil, nil
}

func (d *draft) isSecretData(at yamldoc.Path) bool {
	return d.custom == nil && d.kind.Kind == "Secret" && len(at) > 0 && (at[0].Key == "data" || at[0].Key == "stringData")
}
