package apiserver

import (
	"cmp"
	"encoding/base64"
	"fmt"
	"hash/crc32"
	"iter"
	"math"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/validation/field"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// A gap is a place in a draft whose value says nothing, because it is unknown or has been reported already.
type gap struct {
	path yamldoc.Path
	// form is "" where the value was left as it is.
	form form
	// open says that the key is unknown, so that the parent may have any entry.
	open bool
}

// standIn replaces v with a value of the right type. Equal texts get equal stand-ins, and others mostly do not.
func (d *draft) standIn(at yamldoc.Path, v any, s shape) {
	if s == nil {
		d.gaps = append(d.gaps, gap{path: at})
		return
	}
	g := gap{path: at, form: s.form()}
	d.gaps = append(d.gaps, g)
	value := g.filler(1024 + int64(crc32.ChecksumIEEE([]byte(textOf(v)))%50000))
	// A value that breaks an enum or a length would keep the server from running the CEL rules.
	if custom, ok := s.(schemaShape); ok && custom.schema.ValueValidation != nil {
		rules := custom.schema.ValueValidation
		if text, isText := value.(string); len(rules.Enum) > 0 {
			value = runtime.DeepCopyJSONValue(rules.Enum[0].Object)
		} else if isText && rules.MaxLength != nil {
			value = text[:min(int64(len(text)), max(*rules.MaxLength, 0))]
		}
	}
	if value == nil && d.custom != nil {
		return
	}
	put(d.object, at, value)
}

// filler returns the nth value of the gap's form.
func (g gap) filler(n int64) any {
	switch g.form {
	case stringForm:
		return fmt.Sprint("x", n)
	case bytesForm:
		return base64.StdEncoding.EncodeToString(fmt.Appendf(nil, `{"x":%d}`, n))
	case booleanForm:
		return n == 1
	case integerForm, numberForm, quantityForm, portForm:
		return n
	case mapForm:
		return fields{}
	case listForm:
		return []any{}
	default:
		return nil
	}
}

// certain returns the refusals that hold whatever the gaps are filled with, one for each cause.
func (d *draft) certain(r resource, g gates) []refusal {
	errs := r.create(g, d.object)
	d.unjudged = slices.ContainsFunc(errs, func(e *field.Error) bool { return e.Type == field.ErrorTypeInternal })
	all := d.locateAll(slices.Concat(errs, d.keyless))
	refusals := slices.DeleteFunc(slices.Clone(all), d.excused)
	if d.custom == nil && len(d.gaps) > 0 {
		// Go code does not tell which fields a rule reads, so see whether other values lift the refusal.
		for fill := range trials(all, refusals) {
			if len(refusals) == 0 {
				break
			}
			object := clone(d.object)
			for _, gap := range d.gaps {
				if gap.form != "" {
					put(object, gap.path, fill(gap))
				}
			}
			again := d.locateAll(slices.Concat(r.create(g, object), d.keyless))
			refusals = slices.DeleteFunc(refusals, func(e refusal) bool { return !slices.ContainsFunc(again, e.same) })
		}
	}
	return d.onePerCause(refusals)
}

// trials yields ways to fill the gaps: with nothing, with extremes, with what a reference misses, and with each
// value that an enum supports.
func trials(all, doubted []refusal) iter.Seq[func(gap) any] {
	ways := []func(gap) any{
		func(gap) any { return nil },
		func(g gap) any { return g.filler(1) },
		func(g gap) any {
			if g.form == quantityForm {
				return "1Ei"
			}
			return g.filler(math.MaxUint16)
		},
	}
	for _, e := range doubted {
		if e.Type == field.ErrorTypeNotFound {
			ways = append(ways, func(g gap) any {
				if g.form == stringForm {
					return textOf(e.BadValue)
				}
				return g.filler(1)
			})
		}
	}
	enums, longest := map[string][]string{}, 0
	for _, e := range all {
		if values := e.supported(); len(values) > 0 && !slices.ContainsFunc(doubted, e.same) {
			enums[e.path.String()], longest = values, max(longest, len(values))
		}
	}
	for i := range longest {
		ways = append(ways, func(g gap) any {
			if values := enums[g.path.String()]; len(values) > 0 && g.form == stringForm {
				return values[i%len(values)]
			}
			return g.filler(1)
		})
	}
	return slices.Values(ways)
}

// excused reports whether a refusal is plainly due to a gap, or to a fault that the draft has already.
func (d *draft) excused(e refusal) bool {
	if e.Type == field.ErrorTypeDuplicate || strings.Contains(e.Detail, "must be unique") {
		if slices.ContainsFunc(d.repeats, func(item yamldoc.Path) bool { return within(e.path, item) }) {
			return true
		}
	}
	return slices.ContainsFunc(d.gaps, func(g gap) bool {
		key, parent := lastOf(g.path).Key, parentOf(g.path)
		switch {
		case within(e.path, g.path), e.Type == field.ErrorTypeDuplicate && d.custom != nil && within(g.path, e.path):
			return true
		case g.open && (slices.Equal(e.path, parent) || within(e.path, parent) && !exists(d.written, e.path)):
			return true
		case d.custom != nil:
			return e.inChoice && within(g.path, e.choice) || d.ruleReads(e, g.path)
		case g.open || g.form == mapForm || g.form == listForm:
			// No stand-in comes near to what a map or a list may hold, so only rules about one scalar count.
			related := e.Type == field.ErrorTypeNotFound || e.Type == field.ErrorTypeInvalid && textOf(e.BadValue) == ""
			return related && within(e.path, g.path[:1]) && (e.Type != field.ErrorTypeNotFound || len(parent) < len(e.path) && within(e.path, parent)) ||
				e.Type == field.ErrorTypeRequired && within(g.path, e.path) ||
				slices.Equal(parentOf(e.path), parent) && !exists(d.written, e.path) ||
				d.isSecretData(e.path) && d.isSecretData(g.path) && !exists(d.written, e.path)
		}
		return d.kind.Kind == crdKind && key != "" && e.Field == "metadata.name" && strings.Contains(e.Detail, "."+key)
	})
}

// ruleReads reports whether a refusal may come from a CEL rule that reads the value at a path.
func (d *draft) ruleReads(e refusal, read yamldoc.Path) bool {
	s := d.shape
	for depth := 0; depth < len(read) && depth <= len(e.path) && within(read, e.path[:depth]); depth++ {
		custom, ok := s.(schemaShape)
		if !ok {
			break
		}
		for _, rule := range custom.schema.XValidations {
			gave := rule.MessageExpression != "" || strings.Contains(e.Detail, strings.TrimSpace(cmp.Or(rule.Message, rule.Rule)))
			// CEL escapes the names that are no identifiers.
			name := read[depth].Key
			if gave && (len(custom.schema.Properties) == 0 || strings.Contains(rule.Rule, name) || strings.ContainsAny(name, "-./_")) {
				return true
			}
		}
		s, _ = s.child(read[depth])
	}
	return false
}
