package manifest

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"sort"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// Slip is what an editor, a paste or an export did to a file so that it is no
// YAML. The parser names none of these, and often blames another line. A Slip
// never quotes the file, which may hold secrets.
type Slip struct {
	Line, Column    int
	Problem, Remedy string
}

func (s *Slip) Error() string { return fmt.Sprintf("line %d: %s", s.Line, s.Problem) }

// slips has the text of each slip as the first group of a pattern, and what mends it.
var slips = []struct {
	re                      *regexp.Regexp
	mended, problem, remedy string
}{
	{regexp.MustCompile(`([\x00-\x08\x0b\x0c\x0e-\x1f\x7f])`), "", "the line holds a control character", "remove it; a terminal's colours leave such characters"},
	{regexp.MustCompile("(?m)^(```.*)"), "", "this is a Markdown code fence", "remove the line"},
	{regexp.MustCompile(`(?m)^ *(\t[ \t]*)`), "  ", "the line is indented with a tab", "indent with spaces"},
	{regexp.MustCompile(`(\x{a0})`), " ", "the line has a no-break space where YAML needs a plain one", "type the space again"},
	{regexp.MustCompile(`\n(\x{feff})`), "", "the line starts with a byte order mark, as where files were joined", "save the files without one before joining them"},
	{regexp.MustCompile(`(\\/)`), "/", `the line has JSON's escape \/, which Flux's YAML parser lacks`, "write / alone"},
	{regexp.MustCompile(`(?i)(\\ud[89a-f][0-9a-f]{2})`), "", `the line has a JSON surrogate pair, which Flux's YAML parser lacks`, "write the character itself"},
}

// FindSlip returns the slip that keeps data from parsing, or nil. A suspect
// counts only if mending it changes the parser's answer, since a tab or a fence
// is at home inside a string.
func FindSlip(data []byte) *Slip {
	if bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")) {
		return slipAt(data, 0, "the file is UTF-32", "save it as UTF-8")
	}
	data, err := Text(data)
	if err != nil {
		return slipAt(nil, 0, err.Error(), "save the file as UTF-8")
	}
	complaint := complaintOf(data)
	if complaint == "" {
		return nil
	}
	for at := 0; at < len(data); {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size == 1 {
			return slipAt(data, at, "the line is not UTF-8, but perhaps Windows-1252", "save the file as UTF-8")
		}
		at += size
	}
	for _, slip := range slips {
		suspects := slip.re.FindAllSubmatchIndex(data, -1)
		mendingHelps := func(last int) bool {
			var mended []byte
			from := 0
			for _, m := range suspects[:last+1] {
				mended, from = append(append(mended, data[from:m[2]]...), slip.mended...), m[3]
			}
			return complaintOf(append(mended, data[from:]...)) != complaint
		}
		if n := len(suspects); n > 0 && mendingHelps(n-1) {
			return slipAt(data, suspects[sort.Search(n-1, mendingHelps)][2], slip.problem, slip.remedy)
		}
	}
	return nil
}

// RemedyFor returns the remedy of the Slip in err, or else fallback.
func RemedyFor(err error, fallback string) string {
	if slip, ok := errors.AsType[*Slip](err); ok {
		return slip.Remedy
	}
	return fallback
}

func slipAt(data []byte, offset int, problem, remedy string) *Slip {
	before := data[:offset]
	column := utf8.RuneCount(before[bytes.LastIndexByte(before, '\n')+1:])
	return &Slip{Line: bytes.Count(before, []byte("\n")) + 1, Column: column + 1, Problem: problem, Remedy: remedy}
}

// complaintOf returns the parser's error for data, or "".
func complaintOf(data []byte) string {
	for decoder := yaml.NewDecoder(bytes.NewReader(data)); ; {
		if err := decoder.Decode(new(yaml.Node)); errors.Is(err, io.EOF) {
			return ""
		} else if err != nil {
			return err.Error()
		}
	}
}
