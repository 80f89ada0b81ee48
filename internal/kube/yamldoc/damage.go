package yamldoc

import (
	"bytes"
	"errors"
	"io"
	"regexp"
	"sort"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

// damages lists what an editor, a paste or an export does to a file so that it is no YAML. The parser names none of these,
// and often blames another line. The first group of each pattern is the damage, and mended is the text that belongs there.
var damages = []struct {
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

// findDamage returns the damage that keeps the part from parsing, or nil. A suspect
// counts only if mending it changes the parser's answer, since a tab or a fence
// is at home inside a string.
func (p part) findDamage() *Fault {
	data := p.text
	if bytes.HasPrefix(data, []byte("\xff\xfe\x00\x00")) || bytes.HasPrefix(data, []byte("\x00\x00\xfe\xff")) {
		return p.faultAt(0, "the file is UTF-32", "save it as UTF-8")
	}
	complaint := complaintOf(data)
	if complaint == "" {
		return nil
	}
	for at := 0; at < len(data); {
		r, size := utf8.DecodeRune(data[at:])
		if r == utf8.RuneError && size == 1 {
			return p.faultAt(at, "the line is not UTF-8, but perhaps Windows-1252", "save the file as UTF-8")
		}
		at += size
	}
	for _, damage := range damages {
		suspects := damage.re.FindAllSubmatchIndex(data, -1)
		mendingHelps := func(last int) bool {
			var mended []byte
			from := 0
			for _, m := range suspects[:last+1] {
				mended, from = append(append(mended, data[from:m[2]]...), damage.mended...), m[3]
			}
			return complaintOf(append(mended, data[from:]...)) != complaint
		}
		if n := len(suspects); n > 0 && mendingHelps(n-1) {
			return p.faultAt(suspects[sort.Search(n-1, mendingHelps)][2], damage.problem, damage.remedy)
		}
	}
	return nil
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
