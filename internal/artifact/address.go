package artifact

import (
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

const layoutScheme = "layout:"

var driveRE = regexp.MustCompile(`^(\\\\\?\\)?[A-Za-z]:[\\/]`)

// Address is a place in a registry or, when Dir is set, in an OCI layout.
type Address struct {
	Ref       ociref.Ref
	Dir, Name string
}

// ParseAddress reads oci://HOST/PATH[:TAG][@DIGEST] or layout:DIR[:NAME]. DIR
// ends at the first colon that is not that of a Windows drive.
func ParseAddress(text string) (Address, error) {
	rest, isLayout := strings.CutPrefix(text, layoutScheme)
	if !isLayout {
		ref, err := ociref.Parse(text)
		if err != nil {
			return Address{}, report.Errorf(report.RuleUsage, report.Place{}, "%w", err).
				Fix("write oci://HOST/REPO[:TAG] or layout:DIR[:NAME]")
		}
		return Address{Ref: ref}, nil
	}
	drive := driveRE.FindString(rest)
	dir, name, named := strings.Cut(rest[len(drive):], ":")
	dir = drive + dir
	if dir == "" || named && name == "" {
		return Address{}, report.Errorf(report.RuleUsage, report.Place{}, "%q lacks a directory, or a name after its last colon", text).
			Fix("write layout:DIR or layout:DIR:NAME")
	}
	return Address{Dir: dir, Name: name}, nil
}

// IsLayout reports whether the address is on disk.
func (a Address) IsLayout() bool { return a.Dir != "" }

// String gives the address as it is typed.
func (a Address) String() string {
	switch {
	case !a.IsLayout():
		return a.Ref.URL()
	case a.Name == "":
		return layoutScheme + a.Dir
	}
	return layoutScheme + a.Dir + ":" + a.Name
}
