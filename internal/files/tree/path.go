package tree

import (
	"fmt"
	"path"
	"strings"
	"unicode"
	"unicode/utf8"
)

// OutputMarker is the file in which fluxpack lists, one to a line, the
// directories beside it that it wrote. The line "." is its whole directory.
// What it lists never ships.
const OutputMarker = ".fluxpack-output"

// CheckPath returns an error unless name is a clean, relative slash path below
// the root that source-controller can unpack.
func CheckPath(name string) error {
	var problem string
	switch {
	case name == "" || name == ".":
		problem = "names no file"
	case Escapes(name):
		problem = "leaves its root"
	case path.Clean(name) != name:
		problem = "is not in its shortest form"
	case strings.Contains(name, `\`):
		problem = "holds a backslash, which Flux refuses to unpack"
	case strings.Contains(name, "../"):
		problem = `has a directory that ends in "..", which Flux refuses to unpack`
	case !utf8.ValidString(name):
		problem = "is not valid UTF-8"
	case strings.ContainsFunc(name, unicode.IsControl):
		problem = "holds a control character"
	default:
		return nil
	}
	return fmt.Errorf("path %q %s", name, problem)
}

// Escapes reports whether name is absolute or climbs above its root.
func Escapes(name string) bool {
	name = path.Clean(name)
	return path.IsAbs(name) || name == ".." || strings.HasPrefix(name, "../")
}

// Within reports whether the clean path name is dir or lies below it.
func Within(dir, name string) bool {
	return dir == "." || name == dir || strings.HasPrefix(name, dir+"/")
}

// Rel returns the relative path that leads from dir to name. Both are clean
// and start at the same root.
func Rel(dir, name string) string {
	up := ""
	for !Within(dir, name) {
		dir, up = path.Dir(dir), up+"../"
	}
	if dir != "." {
		name = strings.TrimPrefix(name, dir)
	}
	return path.Clean("./" + up + name)
}
