// Package texttest saves text as editors and shells do.
package texttest

import (
	"encoding/binary"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"unicode/utf16"
)

// Saved returns text in each form that must read the same, by the form's name.
func Saved(text string) map[string]string {
	crlf := strings.ReplaceAll(text, "\n", "\r\n")
	return map[string]string{
		"clean":              text,
		"CRLF":               crlf,
		"BOM and CRLF":       "\ufeff" + crlf,
		"PowerShell UTF-16":  encode("\ufeff"+crlf, binary.LittleEndian),
		"big-endian UTF-16":  encode("\ufeff"+text, binary.BigEndian),
		"UTF-16 without BOM": encode(text, binary.LittleEndian),
	}
}

// EachFile runs a subtest on a file with each form of Saved.
func EachFile(t *testing.T, text string, test func(t *testing.T, file string)) {
	t.Helper()
	for form, saved := range Saved(text) {
		t.Run(form, func(t *testing.T) {
			file := filepath.Join(t.TempDir(), "saved")
			if err := os.WriteFile(file, []byte(saved), 0o600); err != nil {
				t.Fatal(err)
			}
			test(t, file)
		})
	}
}

func encode(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune(text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}
