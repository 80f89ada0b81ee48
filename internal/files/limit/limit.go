// Package limit bounds what an input may cost, and words the refusal.
package limit

import (
	"fmt"
	"strings"
	"sync/atomic"

	"github.com/fluxpack/fluxpack/internal/report"
)

// Variable is the environment variable that sets limits, in the form of Set.
const Variable = "FLUXPACK_LIMITS"

// Name is one of the limits.
type Name int

// The limits. docs/limits.md says what each one counts.
const (
	// SourceSize is the bytes downloaded for one source.
	SourceSize Name = iota
	// UnpackedSize is the bytes held in memory for one source, archive or artifact.
	UnpackedSize
	// Files is the files and directories of one source, archive, artifact or build.
	Files
	// Nesting is the depth of directories, of kustomizations and of YAML.
	Nesting
	// Aliases is the values that the aliases of one YAML text add to it.
	Aliases
	// Nodes is the keys, values, lists and maps of one text of YAML or JSON.
	Nodes
	// TotalNodes is those of all texts that a run parses, and of all that it builds from them.
	TotalNodes
	count
)

var known = [count]struct {
	name     string
	fallback int64
	// unit is "" for a size.
	unit string
}{
	SourceSize:   {"source-size", 4 << 30, ""},
	UnpackedSize: {"unpacked-size", 1 << 30, ""},
	Files:        {"files", 250_000, "entries"},
	Nesting:      {"nesting", 256, "levels"},
	Aliases:      {"aliases", 250_000, "values"},
	Nodes:        {"nodes", 2_000_000, "keys and values"},
	TotalNodes:   {"total-nodes", 40_000_000, "keys and values"},
}

func (n Name) String() string { return known[n].name }

// Limits holds a value for each Name. Its zero value is the defaults.
type Limits struct {
	set [count]int64
	run *run
}

// With returns l with n set to value, which is positive.
func (l Limits) With(n Name, value int64) Limits {
	l.set[n] = value
	return l
}

// Max returns the largest amount that n lets through.
func (l Limits) Max(n Name) int64 {
	if l.set[n] == 0 {
		return known[n].fallback
	}
	return l.set[n]
}

// Check returns Exceeded if amount is past the limit, and else nil.
func (l Limits) Check(n Name, amount int64, subject string) error {
	if amount <= l.Max(n) {
		return nil
	}
	return l.Exceeded(n, subject)
}

// CheckHeld is Check for a download that is held in memory whole, and so is under both sizes.
func (l Limits) CheckHeld(size int64, subject string) error {
	return l.Check(l.held(), size, subject)
}

func (l Limits) held() Name {
	if l.Max(SourceSize) < l.Max(UnpackedSize) {
		return SourceSize
	}
	return UnpackedSize
}

// TarSize is the most that a tar within the limits can take, with its headers and padding.
func (l Limits) TarSize() int64 {
	const perEntry = 2048
	return l.Max(UnpackedSize) + l.Max(Files)*perEntry
}

// CheckDepth is Check for the depth of a clean slash path.
func (l Limits) CheckDepth(name string) error {
	if int64(strings.Count(name, "/")) < l.Max(Nesting) {
		return nil
	}
	return l.Exceeded(Nesting, fmt.Sprintf("the path that starts with %.60q", name))
}

// Exceeded returns the refusal of subject, a singular noun such as "the archive".
func (l Limits) Exceeded(n Name, subject string) *report.Error {
	err := report.Errorf(report.RuleLimit, report.Place{}, "%s exceeds the %s limit of %s",
		subject, n, strings.TrimSpace(format(n, l.Max(n))+" "+known[n].unit))
	raised := n.String() + "=" + format(n, 2*l.Max(n))
	err.Remedy = fmt.Sprintf("if that is meant, raise the limit, as with --limit %s or %s=%s", raised, Variable, raised)
	return err
}

// Meter adds up amounts under one limit. It is safe for concurrent use.
type Meter struct {
	limits  Limits
	name    Name
	subject string
	used    atomic.Int64
}

// Meter returns one that stands at zero.
func (l Limits) Meter(n Name, subject string) *Meter {
	return &Meter{limits: l, name: n, subject: subject}
}

// Take adds amount. Once it has failed it always fails, so Take(0) asks whether to go on.
func (m *Meter) Take(amount int64) error {
	most := m.limits.Max(m.name)
	if m.used.Load() > most || m.used.Add(min(max(amount, 0), most+1)) > most {
		return m.limits.Exceeded(m.name, m.subject)
	}
	return nil
}
