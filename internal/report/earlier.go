package report

import (
	"regexp"
	"slices"
	"strconv"
)

// IsOld reports whether the other side of a comparison has the finding too.
func (f Finding) IsOld() bool { return f.New != nil && !*f.New }

// Earlier is the findings about the version of an artifact that a run compares with. Each accounts for one finding of
// the run at most, so a second instance of an old fault is new. The zero value has none.
type Earlier struct {
	unclaimed map[fault][]Finding
}

// fault is equal for findings that say the same thing, wherever in a file they are.
type fault struct {
	rule Rule
	text string
}

var (
	// fileRE matches a file within a message. Its directory and source differ between an artifact and a checkout.
	fileRE = regexp.MustCompile(`(?:[^\s"'(]*/)?([^\s"'(/]+\.(?:ya?ml|json|env))\b(?::\d+)*(?: \(source [^)]+\))?`)
	lineRE = regexp.MustCompile(`\b(line|column) \d+`)
	// severalRE matches the start of a message that names the first of several objects with one fault.
	severalRE = regexp.MustCompile(`^.*? (?:has|and (\d+) more have) (no namespace in )`)
)

func faultOf(f Finding) fault {
	text := severalRE.ReplaceAllString(f.Message, "$2")
	return fault{f.Rule, lineRE.ReplaceAllString(fileRE.ReplaceAllString(text, "$1"), "$1")}
}

// Add records findings. One with no file stands for the same finding in any file, as after a file was renamed.
func (e *Earlier) Add(findings ...Finding) {
	if e.unclaimed == nil {
		e.unclaimed = map[fault][]Finding{}
	}
	for _, f := range findings {
		key := faultOf(f)
		e.unclaimed[key] = append(e.unclaimed[key], f)
	}
}

// Mark sets New, in place, on each finding that has no mark yet. An error that was only a warning is new.
func (e *Earlier) Mark(findings []Finding) {
	// The closest matches go first, so that of two instances it is the added one that is left over.
	for _, isAt := range []func(old, f Finding) bool{
		func(old, f Finding) bool { return old.Place == f.Place },
		func(old, f Finding) bool { return old.Source == f.Source && old.File == f.File },
		func(old, _ Finding) bool { return old.File == "" },
	} {
		for i, f := range findings {
			if f.New == nil && e.claim(f, isAt) {
				findings[i].New = new(false)
			}
		}
	}
	for i, f := range findings {
		if f.New == nil {
			findings[i].New = new(true)
		}
	}
}

func (e *Earlier) claim(f Finding, isAt func(old, f Finding) bool) bool {
	key := faultOf(f)
	i := slices.IndexFunc(e.unclaimed[key], func(old Finding) bool {
		if old.Severity == SeverityWarning && f.Severity == SeverityError {
			return false
		}
		oldStart, oldCount := objectsOf(old)
		start, count := objectsOf(f)
		// Mending some of the objects leaves an old fault, though another object may now be the first.
		return count < oldCount || start == oldStart && isAt(old, f)
	})
	if i >= 0 {
		e.unclaimed[key] = slices.Delete(e.unclaimed[key], i, i+1)
	}
	return i >= 0
}

// objectsOf returns the part of a message that names several objects, and how many more than one they are.
func objectsOf(f Finding) (start string, more int) {
	if m := severalRE.FindStringSubmatch(f.Message); m != nil {
		start = m[0]
		more, _ = strconv.Atoi(m[1]) // 0 for one object
	}
	return start, more
}
