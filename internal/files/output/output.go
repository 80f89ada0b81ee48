// Package output changes a directory on the local disk, all or nothing.
//
// Everything is first written to a staging directory inside the destination and
// then renamed into place. After an error or a cancelled context the earlier
// output is whole and nothing temporary is left. Files that fluxpack did not
// write are never replaced. Modes are 0644 and 0755, less the umask.
package output

import (
	"errors"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// OwnPrefix starts the name of every entry that fluxpack keeps for itself in a
// destination: the marker, the lock and staging directories.
const OwnPrefix = ".fluxpack-"

// OtherDirectory ends the remedy for a destination that cannot be written.
const OtherDirectory = "name another directory"

const (
	fileMode = 0o644
	execMode = 0o755
	dirMode  = 0o755
)

// Named is the files of one artifact.
type Named struct {
	Name  string
	Files *tree.Tree
}

// checkNames makes sure that each name can be a directory and a line of the marker.
func checkNames(artifacts []Named) error {
	var errs []error
	seen := map[string]bool{}
	for _, a := range artifacts {
		switch name := a.Name; {
		case tree.CheckPath(name) != nil, strings.Contains(name, "/"), name != strings.TrimSpace(name),
			strings.HasPrefix(name, "#"), strings.HasPrefix(name, OwnPrefix):
			errs = append(errs, report.Errorf(report.RuleOutput, report.Place{}, "%q cannot name an artifact on disk", name).
				Fix("use letters, digits and dashes"))
		case seen[name]:
			errs = append(errs, report.Errorf(report.RuleOutput, report.Place{}, "two artifacts are named %q", name).
				Fix("rename one"))
		}
		seen[a.Name] = true
	}
	return errors.Join(errs...)
}
