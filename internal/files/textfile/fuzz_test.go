package textfile

import (
	"bytes"
	"testing"
	"unicode/utf8"
)

// FuzzToUTF8 checks that data is refused, kept as it is, or converted to valid UTF-8.
func FuzzToUTF8(f *testing.F) {
	f.Add([]byte("\xff\xfea\x00\x3d\xd8\x00\xde\r\x00\n\x00"))
	f.Fuzz(func(t *testing.T, data []byte) {
		if text, err := ToUTF8(data); err == nil && !bytes.Equal(text, data) && !utf8.Valid(text) {
			t.Fatalf("got %q", text)
		}
	})
}
