package artifact

import "testing"

func TestParseAddress(t *testing.T) {
	for text, want := range map[string]Address{
		"layout:out":          {Dir: "out"},
		"layout:out:v1":       {Dir: "out", Name: "v1"},
		"layout:out:app:v1":   {Dir: "out", Name: "app:v1"},
		"layout:c:v1":         {Dir: "c", Name: "v1"},
		`layout:C:\out`:       {Dir: `C:\out`},
		"layout:C:/out:v1":    {Dir: "C:/out", Name: "v1"},
		"layout:":             {},
		"layout:out:":         {},
		"example.com/app:tag": {},
	} {
		if got, err := ParseAddress(text); got != want || (err != nil) != (want == Address{}) {
			t.Errorf("ParseAddress(%q) = %+v, %v; want %+v", text, got, err, want)
		}
	}
}
