package report

import (
	"slices"
	"testing"
)

func TestEarlierMarks(t *testing.T) {
	at := func(file string, line int, message string) Finding {
		return Findingf(true, RuleBuild, Place{File: file, Line: line}, "%s", message)
	}
	warning := at("a.yaml", 1, "bad")
	warning.Severity = SeverityWarning
	const lack = " no namespace in path ., which Flux refuses"
	for name, c := range map[string]struct {
		before Finding
		after  []Finding
		want   []bool
	}{
		"moved lines":       {at("a.yaml", 1, "also on line 3"), []Finding{at("a.yaml", 8, "also on line 10")}, []bool{false}},
		"a file's address":  {at("a.yaml", 1, "see x/b.yaml:3"), []Finding{at("a.yaml", 1, "see d/x/b.yaml:5:2 (source s)")}, []bool{false}},
		"a second instance": {at("a.yaml", 9, "bad"), []Finding{at("a.yaml", 1, "bad"), at("a.yaml", 9, "bad")}, []bool{true, false}},
		"another file":      {at("a.yaml", 1, "bad"), []Finding{at("b.yaml", 1, "bad")}, []bool{true}},
		"a renamed file":    {at("", 0, "bad"), []Finding{at("b.yaml", 1, "bad")}, []bool{false}},
		"another value":     {at("a.yaml", 1, "port 1"), []Finding{at("a.yaml", 1, "port 2")}, []bool{true}},
		"once a warning":    {warning, []Finding{at("a.yaml", 1, "bad")}, []bool{true}},
		"fewer objects":     {at("a.yaml", 1, "A and 1 more have"+lack), []Finding{at("b.yaml", 1, "B has"+lack)}, []bool{false}},
		"more objects":      {at("a.yaml", 1, "A has"+lack), []Finding{at("a.yaml", 1, "A and 1 more have"+lack)}, []bool{true}},
		"another object":    {at("a.yaml", 1, "A has"+lack), []Finding{at("a.yaml", 1, "B has"+lack)}, []bool{true}},
	} {
		var earlier Earlier
		earlier.Add(c.before)
		earlier.Mark(c.after)
		var got []bool
		for _, f := range c.after {
			got = append(got, *f.New)
		}
		if !slices.Equal(got, c.want) {
			t.Errorf("%s: new is %v, want %v", name, got, c.want)
		}
	}
}
