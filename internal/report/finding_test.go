package report

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"testing"

	"github.com/google/go-cmp/cmp"
)

var here = Place{File: "fluxpack.yaml", Line: 3, Column: 5}

// opaqueError wraps an error without repeating its text.
type opaqueError struct{ cause error }

func (opaqueError) Error() string   { return "giving up" }
func (e opaqueError) Unwrap() error { return e.cause }

func TestFindings(t *testing.T) {
	typo := Errorf("config", here, "unknown key").Fix("write %q", "url")
	dead := Remotef("no answer")
	saying := func(e *Error, message string) Finding {
		f := e.Finding
		f.Message = message
		return f
	}
	plain := Finding{Severity: SeverityError, Rule: "error", Message: "plain"}

	for name, tc := range map[string]struct {
		err  error
		want []Finding
	}{
		"nil":     {},
		"plain":   {errors.New("plain"), []Finding{plain}},
		"one":     {typo, []Finding{{Severity: SeverityError, Rule: "config", Place: here, Message: "unknown key", Remedy: `write "url"`}}},
		"wrapped": {fmt.Errorf("shop: %w (twice)", dead), []Finding{saying(dead, "shop: no answer (twice)")}},
		"nested joins": {
			errors.Join(typo, errors.Join(dead, errors.New("plain"))),
			[]Finding{typo.Finding, dead.Finding, plain},
		},
		"wrapped join": {
			fmt.Errorf("shop: %w", errors.Join(typo, dead)),
			[]Finding{saying(typo, "shop: unknown key"), saying(dead, "shop: no answer")},
		},
		"two causes of one problem": {
			fmt.Errorf("%w: %w", context.DeadlineExceeded, dead),
			[]Finding{saying(dead, "context deadline exceeded: no answer")},
		},
		"wrapper with its own words": {opaqueError{dead}, []Finding{saying(dead, "giving up: no answer")}},
	} {
		if diff := cmp.Diff(tc.want, Findings(tc.err)); diff != "" {
			t.Errorf("%s:\n%s", name, diff)
		}
	}
}

func TestLocate(t *testing.T) {
	elsewhere := Place{File: "app.yaml"}
	err := Locate(errors.Join(Remotef("fetching: %w", context.Canceled), Errorf("build", elsewhere, "bad")), here)
	want := []Finding{
		{Severity: SeverityError, Rule: RuleRemote, Place: here, Message: "fetching: context canceled"},
		{Severity: SeverityError, Rule: "build", Place: elsewhere, Message: "bad"},
	}
	if diff := cmp.Diff(want, Findings(err)); diff != "" {
		t.Error(diff)
	}
	if !errors.Is(err, context.Canceled) {
		t.Error("the cause is lost")
	}
	if err := Locate(nil, here); err != nil {
		t.Errorf("Locate(nil) = %v", err)
	}
}

func TestIsRemote(t *testing.T) {
	dead := Remotef("no answer")
	for _, tc := range []struct {
		err  error
		want bool
	}{
		{nil, false},
		{errors.New("plain"), false},
		{fmt.Errorf("shop: %w", dead), true},
		{errors.Join(dead, dead), true},
		{errors.Join(dead, Errorf("config", here, "bad")), false},
		{Errorf("lock", here, "pin is gone: %w", dead), false},
	} {
		if got := IsRemote(tc.err); got != tc.want {
			t.Errorf("IsRemote(%v) = %v", tc.err, got)
		}
	}
}

func TestPlaceString(t *testing.T) {
	for want, p := range map[string]Place{
		"":                       {},
		"fluxpack.yaml:3:5":      here,
		"a.yaml":                 {File: "a.yaml", Column: 2},
		"a.yaml:2 (source base)": {Source: "base", File: "a.yaml", Line: 2},
		"source base":            {Source: "base"},
	} {
		if got := p.String(); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestTidyIgnoresTheOrderOfArrival(t *testing.T) {
	warning := Warningf("unreached", Place{File: "a", Line: 9}, "unused")
	want := []Finding{
		Errorf("build", Place{File: "z"}, "bad").Finding,
		warning.Fix("add it"),
		warning.Fix("remove it"),
		Warningf("unreached", Place{File: "a", Line: 10}, "unused"),
	}
	shuffled := slices.Concat(want, want)
	slices.Reverse(shuffled)
	if diff := cmp.Diff(want, Tidy(shuffled)); diff != "" {
		t.Error(diff)
	}
	if !HasErrors(want) || HasErrors(want[1:]) {
		t.Error("HasErrors does not follow the severity")
	}
}

func TestNearest(t *testing.T) {
	keys := []string{"url", "tag", "tags", "fromPath", "toPath", "branch"}
	for word, want := range map[string]string{
		"from_path": "fromPath", "TOPATH": "toPath", "brnach": "branch", "tagz": "tag", "tags": "tags",
		"x": "", "": "", "interval": "",
	} {
		if got := Nearest(word, keys); got != want {
			t.Errorf("Nearest(%q) = %q, want %q", word, got, want)
		}
	}
}
