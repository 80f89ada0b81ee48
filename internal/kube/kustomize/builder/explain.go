package builder

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"
)

// step is one entry of a list in a kustomization.
type step struct {
	field string
	index int
}

// stepFields are the lists of a kustomization, in the order in which they act.
var stepFields = []string{
	"resources", "configurations", "crds", "configMapGenerator", "secretGenerator", "generators", "components",
	"patchesStrategicMerge", "patches", "labels", "patchesJson6902", "replicas", "images", "replacements",
	"transformers", "validators", "vars",
}

var (
	nesting = regexp.MustCompile(`(?:recursed accumulation of|couldn't make target for) path '([^']*)': `)
	address = regexp.MustCompile(`0x[0-9a-f]+`)
)

// explain turns kustomize's failure to build dir into a finding at the place to edit.
func (b *build) explain(dir string, failure error) {
	k, cause := b.kustomizations[dir], failure.Error()
	for _, m := range nesting.FindAllStringSubmatchIndex(failure.Error(), -1) {
		if inner, _ := unmount(failure.Error()[m[2]:m[3]]); b.kustomizations[inner] != nil {
			k, cause = b.kustomizations[inner], failure.Error()[m[1]:]
		}
	}
	at := k.field("")
	culprit, found := b.culprit(dir, k, failure)
	if found {
		at = k.entry(culprit.field, culprit.index)
	}
	if m := duplicateID.FindStringSubmatch(cause); m != nil {
		b.failDuplicate(at, m[1], m[2], m[3])
		return
	}
	if m := namespaceConflict.FindStringSubmatch(cause); m != nil {
		b.failDuplicate(at, m[1], m[2], "")
		return
	}
	for _, g := range generators(&k.Kustomization) {
		if (step{g.field, g.index}) == culprit && badDotenv.MatchString(cause) && b.failDotenv(k, g.args.EnvSources) {
			return
		}
	}
	message, remedy, readsValues := translate(cause, culprit.field)
	switch {
	case b.ciphertext && readsValues:
		b.needsKey = true
	case at.File == "":
		b.fail(at, fmt.Sprintf("spec.%s: %s", at.Spec, message), remedy)
	default:
		b.fail(at, message, remedy)
	}
}

// culprit finds the entry of k that makes the build fail. kustomize does not
// say, so it bisects for the fewest entries that give the same failure.
func (p *plan) culprit(dir string, k *kustomization, failure error) (step, bool) {
	var fields map[string]json.RawMessage
	if data, err := json.Marshal(k.Kustomization); err != nil || json.Unmarshal(data, &fields) != nil {
		return step{}, false
	}
	var steps []step
	lists := map[string][]json.RawMessage{}
	for _, field := range stepFields {
		var list []json.RawMessage
		if json.Unmarshal(fields[field], &list) != nil {
			continue // absent
		}
		lists[field], fields[field] = list, json.RawMessage("[]")
		for i := range list {
			steps = append(steps, step{field, i})
		}
	}
	want := address.ReplaceAllString(failure.Error(), "")
	n := sort.Search(len(steps)+1, func(n int) bool {
		kept := maps.Clone(fields)
		for i, s := range steps[:n] {
			if i == n-1 || steps[i+1].field != s.field {
				kept[s.field], _ = json.Marshal(lists[s.field][:s.index+1]) // valid JSON always marshals
			}
		}
		data, _ := json.Marshal(kept)
		_, err := p.run(dir, map[string][]byte{k.file: data})
		return err != nil && address.ReplaceAllString(err.Error(), "") == want
	})
	if n == 0 || n > len(steps) {
		return step{}, false
	}
	return steps[n-1], true
}

// failDuplicate reports an object that is built twice. at is the entry that brings it in again.
func (b *build) failDuplicate(at Position, kind, name, namespace string) {
	// Prefixes, suffixes and a hash may have been added to the declared name, so the longest part of it is the likeliest.
	var found []*declaration
	for _, d := range b.declarations() {
		switch {
		case d.Kind != kind || !strings.Contains(name, d.Name):
		case len(found) == 0 || len(d.Name) > len(found[0].Name):
			found = []*declaration{d}
		case d.Name == found[0].Name:
			found = append(found, d)
		}
	}
	narrow := func(keep func(*declaration) bool) {
		if kept := slices.DeleteFunc(slices.Clone(found), func(d *declaration) bool { return !keep(d) }); len(kept) > 1 {
			found = kept
		}
	}
	narrow(func(d *declaration) bool { return d.Namespace == "" || d.Namespace == namespace })
	narrow(func(d *declaration) bool { return d.Namespace == strings.TrimPrefix(namespace, "[noNs]") })
	switch len(found) {
	case 0:
		b.fail(at, fmt.Sprintf("%s %s is in the build twice", kind, name), "remove or rename one of them")
	case 1:
		b.fail(at, fmt.Sprintf("%s %s, declared at %s, is included twice", kind, name, b.place(found[0].at)),
			"refer to it once; if Flux's scan finds both a base and its overlay, point the path at the overlay")
	default:
		b.fail(found[1].at, fmt.Sprintf("%s %s is declared twice, at %s and at %s", kind, name, b.place(found[0].at), b.place(found[1].at)),
			"remove or rename one of them, or turn one into a patch")
	}
}

// failDotenv reports the line that a generator refuses, if it finds one. It names no key,
// since a line of a value that runs over several lines counts as one.
func (b *build) failDotenv(k *kustomization, refs []string) bool {
	seen := map[string]Position{}
	for _, ref := range refs {
		name := k.join(ref)
		data, _ := b.fs.read(name)
		if i := slices.IndexFunc(bytes.Split(data, []byte("\n")), func(line []byte) bool { return !utf8.Valid(line) }); i >= 0 {
			b.fail(Position{File: name, Line: i + 1}, "this line of a dotenv file is not UTF-8", "save the file as UTF-8, or list it under files")
			return true
		}
		for line, key := range dotenvKeys(data) {
			at := Position{File: name, Line: line}
			if first, ok := seen[key]; ok {
				b.fail(at, fmt.Sprintf("this line repeats the key at %s", b.place(first)), "set each key once, on one line")
				return true
			}
			seen[key] = at
		}
	}
	return false
}
