package ignore

import (
	"strings"
	"unicode/utf8"

	"github.com/fluxpack/fluxpack/internal/report"
)

// ParseFile reads the lines of the .sourceignore in dir; file is its place. A
// line that starts with ./ matches nothing in Flux. It stays that way, with a
// warning: obeying it would remove files that a cluster applies today.
func ParseFile(lines []string, dir string, file report.Place) (List, []report.Finding) {
	var list List
	var warnings []report.Finding
	for i, line := range lines {
		if isBlank(line) {
			continue
		}
		file.Line = i + 1
		if anchored, ok := anchorDotSlash(line); ok {
			warnings = append(warnings, report.Warningf(report.RuleIgnorePattern, file,
				"the pattern %q matches nothing, because it starts with ./", line).Fix("write %q", anchored))
		}
		if !utf8.ValidString(line) {
			warnings = append(warnings, report.Warningf(report.RuleIgnorePattern, file,
				"the pattern %q matches nothing, because it is not UTF-8", line).Fix("save the file as UTF-8"))
		}
		list = append(list, Compile(Rule{Pattern: line, Place: file}, line, dir))
	}
	return list, warnings
}

// Parse reads patterns that start at a source's root and were given at a place
// other than the zero one. A leading ./ is taken for /, with a warning.
func Parse(patterns []string, at report.Place) (List, []report.Finding) {
	var list List
	var warnings []report.Finding
	for _, written := range patterns {
		if isBlank(written) {
			continue
		}
		text, mended := anchorDotSlash(written)
		if mended {
			warnings = append(warnings, report.Warningf(report.RuleIgnorePattern, at,
				"the ignore pattern %q starts with ./, which gitignore syntax lacks; it is read as %q", written, text).
				Fix("write %q", text))
		}
		list = append(list, Compile(Rule{Pattern: written, Place: at}, text, "."))
	}
	return list, warnings
}

func isBlank(line string) bool {
	return strings.HasPrefix(line, "#") || strings.TrimSpace(line) == ""
}

func anchorDotSlash(text string) (string, bool) {
	if strings.HasPrefix(text, "./") || strings.HasPrefix(text, "!./") {
		return strings.Replace(text, "./", "/", 1), true
	}
	return text, false
}
