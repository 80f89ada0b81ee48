package report

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
)

// Error is a finding that travels as a Go error. Several are returned together
// with errors.Join.
type Error struct {
	Finding
	cause error
}

// Errorf returns an error about the command, the config or the content. It
// keeps a %w operand as its cause.
func Errorf(rule Rule, at Place, format string, args ...any) *Error {
	cause := fmt.Errorf(format, args...)
	f := Finding{Severity: SeverityError, Rule: rule, Place: at, Message: cause.Error()}
	if inner, ok := errors.AsType[*Error](cause); ok && inner.Rule == rule {
		f.Cause = inner.Cause
	}
	if inner, ok := limitIn(cause); ok {
		f.Rule, f.Place, f.Remedy = RuleLimit, cmp.Or(inner.Place, at), inner.Remedy
	}
	return &Error{Finding: f, cause: cause}
}

// Usagef returns an error under RuleUsage.
func Usagef(format string, args ...any) *Error {
	return Errorf(RuleUsage, Place{}, format, args...)
}

// Remotef returns an error under RuleRemote.
func Remotef(format string, args ...any) *Error {
	return Errorf(RuleRemote, Place{}, format, args...)
}

// Fix sets the remedy, unless it is that of a limit, and returns e.
func (e *Error) Fix(format string, args ...any) *Error {
	if e.Rule != RuleLimit {
		e.Remedy = fmt.Sprintf(format, args...)
	}
	return e
}

// Error leaves out place and remedy, which Findings recovers, so that wrapping
// does not repeat them.
func (e *Error) Error() string { return e.Message }

func (e *Error) Unwrap() error { return e.cause }

// Findings turns err into one finding per joined error. Context added by
// wrapping stays in the message.
func Findings(err error) []Finding {
	if err == nil {
		return nil
	}
	for inner := err; inner != nil; inner = errors.Unwrap(inner) {
		var found []Finding
		switch e := inner.(type) { //nolint:errorlint // this loop is the unwrapping
		case *Error:
			found = []Finding{e.Finding}
		case interface{ Unwrap() []error }:
			if !isJoin(inner, e.Unwrap()) {
				return []Finding{classify(err)}
			}
			for _, member := range e.Unwrap() {
				found = append(found, Findings(member)...)
			}
		default:
			continue
		}
		before, after, quoted := strings.Cut(err.Error(), inner.Error())
		if !quoted { // a wrapper with words of its own
			before += ": "
		}
		for i := range found {
			found[i].Message = before + found[i].Message + after
		}
		return found
	}
	return []Finding{classify(err)}
}

// isJoin tells errors.Join from an fmt.Errorf with several %w, which is one problem.
func isJoin(err error, members []error) bool {
	return len(members) > 0 && err.Error() == errors.Join(members...).Error()
}

func classify(err error) Finding {
	f := Finding{Severity: SeverityError, Rule: RuleOther}
	if e, ok := errors.AsType[*Error](err); ok {
		f = e.Finding
	}
	f.Message = err.Error()
	return f
}

// Locate gives the errors in err that have no place the one at which the
// failed thing was asked for.
func Locate(err error, at Place) error {
	var located []error
	for _, f := range Findings(err) {
		if f.Place == (Place{}) {
			f.Place = at
		}
		located = append(located, &Error{Finding: f, cause: err})
	}
	return errors.Join(located...)
}

// IsLimit reports whether err is, or holds, the refusal of an input that is past a limit.
func IsLimit(err error) bool {
	_, ok := limitIn(err)
	return ok
}

func limitIn(err error) (Finding, bool) {
	for _, f := range Findings(err) {
		if f.Rule == RuleLimit {
			return f, true
		}
	}
	return Finding{}, false
}

// IsRemote reports whether err is a failure of remotes and nothing else.
func IsRemote(err error) bool {
	for _, f := range Findings(err) {
		if f.Rule != RuleRemote {
			return false
		}
	}
	return err != nil
}
