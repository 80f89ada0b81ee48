package textfile

import (
	"strings"
	"testing"
)

func TestToUTF8(t *testing.T) {
	for _, tt := range []struct{ name, in, want, err string }{
		{name: "little-endian with a mark", in: "\xff\xfea\x00:\x00", want: "a:"},
		{name: "big-endian with a mark", in: "\xfe\xff\x00a\x00:", want: "a:"},
		{name: "little-endian without", in: "a\x00\xe9\x00", want: "aé"},
		{name: "big-endian without", in: "\x00a\x00\xe9", want: "aé"},
		{name: "a surrogate pair", in: "a\x00\x3d\xd8\x00\xde", want: "a😀"},
		{name: "UTF-8 keeps its mark", in: "\ufeffa: 1", want: "\ufeffa: 1"},
		{name: "UTF-32 is left alone", in: "\xff\xfe\x00\x00a\x00\x00\x00", want: "\xff\xfe\x00\x00a\x00\x00\x00"},
		{name: "nothing"},
		{name: "an odd length", in: "\xff\xfea\x00b", err: "half a character"},
		{name: "half a pair", in: "a\x00\x3d\xd8", err: "unpaired surrogate"},
	} {
		t.Run(tt.name, func(t *testing.T) {
			got, err := ToUTF8([]byte(tt.in))
			checkError(t, err, tt.err)
			if string(got) != tt.want {
				t.Errorf("got %q, want %q", got, tt.want)
			}
		})
	}
}

func checkError(t *testing.T, err error, want string) {
	t.Helper()
	if (err == nil) != (want == "") || err != nil && !strings.Contains(err.Error(), want) {
		t.Fatalf("error = %v, want %q", err, want)
	}
}
