package builder

import (
	"iter"
	"path"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
)

// Position is where a person would make an edit: in a file of the source, or in the spec of the Flux Kustomization.
type Position struct {
	// File is a path in the source. It is "" for the spec.
	File string
	// Spec leads from the spec to one of its fields.
	Spec yamldoc.Path
	// Line is in File, or else in the text that the field holds. It is 0 where no one line is meant.
	Line int
}

// Locate returns where a field of the object got its value: the last patch or setting that wrote it, or else its
// declaration. For a field that is absent it locates the nearest one above, and for no field the object's first line.
// The first call on any object of a build may run that build again.
func (o Object) Locate(field yamldoc.Path) Position {
	from := o.origin()
	if len(from.declarations) == 0 { // a plugin generated it
		return from.kustomizations[from.graph.Dirs[0].Path].field("generators")
	}
	own := from.declarations[len(from.declarations)-1]
	built, steps := field.Follow(o.Node)
	if field = field[:steps]; steps == 0 {
		return own.at
	}
	var writes []write
	for _, d := range from.declarations {
		writes = append(writes, madeBy(d.by, from.writesOfDeclaration(d, o, field))...)
	}
	for _, p := range from.patches {
		writes = append(writes, madeBy(p.by, p.writes(o, field))...)
	}
	if built.Value.Kind == yaml.ScalarNode {
		for _, w := range slices.Backward(writes) {
			if w.steps == steps && (w.value == nil || w.value.Value == built.Value.Value) {
				// A later setting overwrites the field even with the same value, so an edit at w would change nothing.
				if at, ok := from.setting(own, w.by, o, field, built.Value.Value); ok && isSetOutright(field) {
					return at
				}
				return w.at
			}
		}
		if at, ok := from.setting(own, own.by, o, field, built.Value.Value); ok {
			return at
		}
		// Something that has no line of its own changed the value, as a prefix changes a name.
		slices.Reverse(writes)
	}
	// A map or a list belongs to whatever first had it.
	best := write{at: own.at}
	for _, w := range writes {
		if w.steps > best.steps {
			best = w
		}
	}
	return best.at
}

// HoldsAnchor reports whether a top-level field has a YAML anchor where the object is declared. The build leaves none.
func (o Object) HoldsAnchor(key string) bool {
	for _, d := range o.origin().declarations {
		for _, n := range yamldoc.Walk(yamldoc.Field(d.node, key)) {
			if n.Anchor != "" {
				return true
			}
		}
	}
	return false
}

// write is a place that has the first steps of a field's path.
type write struct {
	at    Position
	steps int
	// value is what stands there. It is nil for a generator's input, which is sure to be the field's value.
	value *yaml.Node
	// by is the kustomization that lists the declaration or the patch.
	by *kustomization
}

func madeBy(k *kustomization, writes []write) []write {
	for i := range writes {
		writes[i].by = k
	}
	return writes
}

func (o *origin) writesOfDeclaration(d *declaration, built Object, field yamldoc.Path) []write {
	if d.generator == nil {
		found, steps := follow(d.node, built.Node, field)
		return []write{{at: Position{File: d.at.File, Line: found.Key.Line}, steps: steps, value: found.Value}}
	}
	if len(field) != 2 || field[0].Key != "data" && field[0].Key != "binaryData" {
		return nil
	}
	if at, ok := o.generatorInput(d, field[1].Key); ok {
		return []write{{at: at, steps: 2}}
	}
	return nil
}

// generatorInput locates the literal, the line of a dotenv file, or the file that gives a generated object one key.
func (o *origin) generatorInput(d *declaration, key string) (Position, bool) {
	k, g := d.by, d.generator
	if items := k.items(g.field); g.index < len(items) {
		for _, literal := range yamldoc.Items(yamldoc.FieldFold(items[g.index], "literals")) {
			if strings.HasPrefix(literal.Value, key+"=") {
				return Position{File: k.file, Line: literal.Line}, true
			}
		}
	}
	for _, name := range g.args.EnvSources {
		for line, written := range dotenvKeys(o.data(k.join(name))) {
			if written == key {
				return Position{File: k.join(name), Line: line}, true
			}
		}
	}
	for _, source := range g.args.FileSources {
		written, name, keyed := strings.Cut(source, "=")
		if !keyed {
			written, name = path.Base(source), source
		}
		if written == key {
			return Position{File: k.join(name)}, true
		}
	}
	return Position{}, false
}

// dotenvKeys yields the key on each line of a dotenv file that has one.
func dotenvKeys(data []byte) iter.Seq2[int, string] {
	return func(yield func(int, string) bool) {
		lines, _ := textfile.Lines(data) // a file that is no text has no key
		for i, line := range lines {
			key, _, _ := strings.Cut(strings.TrimSpace(line), "=")
			if key != "" && key[0] != '#' && !yield(i+1, key) {
				return
			}
		}
	}
}

func (p *patch) writes(built Object, field yamldoc.Path) []write {
	if p.body.Kind != yaml.SequenceNode {
		if isIdentity(field) {
			return nil // a merge patch has these only to name its object
		}
		found, steps := follow(p.body, built.Node, field)
		return []write{{at: p.position(found.Key.Line), steps: steps, value: found.Value}}
	}
	var writes []write
	for _, op := range yamldoc.Items(p.body) {
		value := yamldoc.Lookup(op, "value")
		steps, ok := pointsAt(yamldoc.Scalar(op, "path"), field)
		if !ok || value.Value == nil || yamldoc.Scalar(op, "op") == "test" {
			continue
		}
		there := field[:steps].In(built.Node)
		if steps > 0 && field[steps-1].IsItem && isOtherItem(value.Value, there) {
			continue
		}
		found, more := follow(value.Value, there, field[steps:])
		writes = append(writes, write{at: p.position(found.Key.Line), steps: steps + more, value: found.Value})
	}
	return writes
}

func isIdentity(field yamldoc.Path) bool {
	return slices.Contains([]string{"apiVersion", "kind", "metadata.name", "metadata.namespace"}, field.String())
}

// position locates a line of the patch's body.
func (p *patch) position(line int) Position {
	switch {
	case p.file != "":
		return Position{File: p.file, Line: line}
	case p.text != nil:
		return Position{File: p.entry.File, Line: yamldoc.LineWithin(p.text, line)}
	}
	return Position{Spec: p.entry.Spec.Key("patch"), Line: line}
}

var unescapePointer = strings.NewReplacer("~1", "/", "~0", "~")

// pointsAt reports whether a JSON pointer can name the first steps of field, and how many.
func pointsAt(pointer string, field yamldoc.Path) (steps int, ok bool) {
	tokens := strings.Split(pointer, "/")[1:]
	if len(tokens) > len(field) {
		return 0, false
	}
	for i, token := range tokens {
		step := field[i]
		if step.IsItem && token != "-" && token != strconv.Itoa(step.Index) || !step.IsItem && unescapePointer.Replace(token) != step.Key {
			return 0, false
		}
	}
	return len(tokens), true
}

// follow is Path.Follow in written, for a path in built, whose lists may be in another order.
func follow(written, built *yaml.Node, field yamldoc.Path) (last yamldoc.Entry, steps int) {
	last = yamldoc.Entry{Key: written, Value: written}
	for i, step := range field {
		list := built
		built = step.From(built).Value
		if step.IsItem {
			step.Index = indexOfItem(yamldoc.Items(last.Value), built, step.Index, len(list.Content))
		}
		next := step.From(last.Value)
		if next.Value == nil {
			return last, i
		}
		last = next
	}
	return last, len(field)
}

// mergeKeys are the fields by which Kubernetes tells the items of its lists apart.
var mergeKeys = []string{"mountPath", "devicePath", "name", "containerPort", "port", "ip", "topologyKey", "type"}

// indexOfItem returns the index among written of item, which is at index in a built list of that length, or -1.
func indexOfItem(written []*yaml.Node, item *yaml.Node, index, length int) int {
	if index < len(written) && !isOtherItem(written[index], item) {
		return index
	}
	same := slices.IndexFunc(written, func(w *yaml.Node) bool { return !isOtherItem(w, item) })
	if same < 0 && len(written) == length {
		return index // a transformer has changed it
	}
	return same
}

// isOtherItem reports whether two items of a list are known to be different ones.
func isOtherItem(a, b *yaml.Node) bool {
	for _, key := range mergeKeys {
		if yamldoc.Field(a, key) != nil && yamldoc.Field(b, key) != nil {
			return yamldoc.Scalar(a, key) != yamldoc.Scalar(b, key)
		}
	}
	return yamldoc.Scalar(a) != yamldoc.Scalar(b)
}
