package builder

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"sort"
	"strings"
	"unicode/utf8"

	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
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

// explain turns kustomize's failure to build dir into an error at the place to edit.
func (p *plan) explain(dir string, failure error) error {
	if err := p.brokenFiles(); err != nil {
		return err
	}
	k, cause := p.kustomizations[dir], failure.Error()
	for _, m := range nesting.FindAllStringSubmatchIndex(failure.Error(), -1) {
		if inner, _ := unmount(failure.Error()[m[2]:m[3]]); p.kustomizations[inner] != nil {
			k, cause = p.kustomizations[inner], failure.Error()[m[1]:]
		}
	}
	at := k.field("")
	culprit, found := p.culprit(dir, k, failure)
	if found {
		at = k.entry(culprit.field, culprit.index)
	}

	if m := duplicateID.FindStringSubmatch(cause); m != nil {
		return p.duplicate(at, m[1], m[2], m[3])
	}
	if m := namespaceConflict.FindStringSubmatch(cause); m != nil {
		return p.duplicate(at, m[1], m[2], "")
	}
	if badDotenv.MatchString(cause) && culprit.index < len(k.generated(culprit.field)) {
		if err := p.brokenDotenv(k, k.generated(culprit.field)[culprit.index].EnvSources); err != nil {
			return err
		}
	}
	message, remedy, readsValues := translate(cause, culprit.field)
	if p.ciphertext && readsValues {
		return fmt.Errorf("%s: %w", at, ErrEncrypted)
	}
	if at.file == "" && culprit.field == "patches" {
		message = fmt.Sprintf("spec.patches[%d]: %s", culprit.index-len(yamldoc.Items(child(k.written, "patches"))), message)
	}
	return at.fault(message, remedy)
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

// brokenFiles reports each file of objects that kustomize cannot read.
func (p *plan) brokenFiles() error {
	var faults []error
	for _, name := range slices.Sorted(maps.Keys(p.files)) {
		data, _ := p.fs.read(name)
		if _, err := parseObjects(data); err != nil {
			faults = append(faults, p.invalidObjects(name, data, err))
		}
	}
	return errors.Join(faults...)
}

func (p *plan) invalidObjects(file string, data []byte, cause error) *Error {
	docs, _, err := p.documents(data)
	if err != nil {
		return place{file, errorLine(err)}.fault("this is not valid YAML: "+paraphrase(err.Error()), "correct the syntax, or leave the file out")
	}
	for _, d := range declarationsOf(file, docs) {
		if d.kind == "" || d.name == "" {
			return d.fault("this document is not a Kubernetes object: it lacks a kind or a metadata.name", identityRemedy)
		}
	}
	return place{file: file}.fault("kustomize cannot read this file: "+paraphrase(cause.Error()), "correct the file, or leave it out")
}

// duplicate reports an object that is there twice. at is the entry that brings it in again.
func (p *plan) duplicate(at place, kind, name, namespace string) *Error {
	found := p.candidates(kind, name)
	narrow := func(keep func(declaration) bool) {
		if kept := slices.DeleteFunc(slices.Clone(found), func(d declaration) bool { return !keep(d) }); len(kept) > 1 {
			found = kept
		}
	}
	if len(found) > 0 {
		longest := slices.MaxFunc(found, func(a, b declaration) int { return len(a.name) - len(b.name) })
		found = slices.DeleteFunc(found, func(d declaration) bool { return d.name != longest.name })
	}
	narrow(func(d declaration) bool { return d.namespace == "" || d.namespace == namespace })
	narrow(func(d declaration) bool { return d.namespace == strings.TrimPrefix(namespace, "[noNs]") })
	switch len(found) {
	case 0:
		return at.fault(fmt.Sprintf("%s %s is in the build twice", kind, name), "remove or rename one of them")
	case 1:
		return at.fault(fmt.Sprintf("%s %s, declared at %s, is included twice", kind, name, found[0].place),
			"refer to it once; if Flux's scan finds both a base and its overlay, point the path at the overlay")
	}
	return found[1].fault(fmt.Sprintf("%s %s is declared twice, at %s and at %s", kind, name, found[0].place, found[1].place),
		"remove or rename one of them, or turn one into a patch")
}

// brokenDotenv finds the line that a generator refuses. It names no key, as a
// line of a value that runs over several lines counts as one.
func (p *plan) brokenDotenv(k *kustomization, refs []string) error {
	seen := map[string]place{}
	for _, ref := range refs {
		at := place{file: k.join(ref)}
		data, _ := p.fs.read(at.file)
		for line := range strings.Lines(string(bytes.TrimPrefix(data, []byte("\ufeff")))) {
			at.line++
			if !utf8.ValidString(line) {
				return at.fault("this line of a dotenv file is not UTF-8", "save the file as UTF-8, or list it under files")
			}
			key, _, _ := strings.Cut(strings.TrimSpace(line), "=")
			if key == "" || key[0] == '#' {
				continue
			}
			if first, ok := seen[key]; ok {
				return at.fault(fmt.Sprintf("this line repeats the key at %s", first), "set each key once, on one line")
			}
			seen[key] = at
		}
	}
	return nil
}
