// Package textfile reads text files, however an editor or a shell saved them.
package textfile

import (
	"bytes"
	"encoding/binary"
	"errors"
	"unicode/utf16"
	"unicode/utf8"
)

// IsUTF16 reports whether the text in data is UTF-16. Without a byte order mark
// it goes, as YAML does, by the zero byte of an ASCII first character.
func IsUTF16(data []byte) bool { return utf16Order(data) != nil }

func utf16Order(data []byte) binary.ByteOrder {
	switch {
	case len(data) < 2, len(data) >= 4 && data[2] == 0 && data[3] == 0: // UTF-32, or binary
		return nil
	case data[0] == 0xff && data[1] == 0xfe, data[0] != 0 && data[0] < utf8.RuneSelf && data[1] == 0:
		return binary.LittleEndian
	case data[0] == 0xfe && data[1] == 0xff, data[0] == 0 && data[1] != 0 && data[1] < utf8.RuneSelf:
		return binary.BigEndian
	}
	return nil
}

// ToUTF8 converts UTF-16 text, dropping its byte order mark, and returns any
// other data as it is. Broken UTF-16 is an error, never a replacement character.
func ToUTF8(data []byte) ([]byte, error) {
	order := utf16Order(data)
	if order == nil {
		return data, nil
	}
	if len(data)%2 != 0 {
		return nil, errors.New("its UTF-16 text ends in half a character")
	}
	text := make([]byte, 0, len(data)/2)
	for ; len(data) > 0; data = data[2:] {
		r := rune(order.Uint16(data))
		if utf16.IsSurrogate(r) {
			var low rune
			if len(data) >= 4 {
				data = data[2:]
				low = rune(order.Uint16(data))
			}
			r = utf16.DecodeRune(r, low)
			if r == utf8.RuneError {
				return nil, errors.New("its UTF-16 text holds an unpaired surrogate")
			}
		}
		text = utf8.AppendRune(text, r)
	}
	return bytes.TrimPrefix(text, []byte(byteOrderMark)), nil
}

const byteOrderMark = "\ufeff"

// Decode returns a text file as UTF-8 with LF line ends and no byte order mark,
// however it was saved. It is for reading: what ships keeps its bytes.
func Decode(data []byte) ([]byte, error) {
	data, err := ToUTF8(data)
	data = bytes.TrimPrefix(data, []byte(byteOrderMark))
	if bytes.Contains(data, []byte("\r\n")) { // most files need no copy
		data = bytes.ReplaceAll(data, []byte("\r\n"), []byte("\n"))
	}
	return data, err
}

// Read is Decode for the results of a call that reads a file.
func Read(data []byte, err error) ([]byte, error) {
	if err != nil {
		return nil, err
	}
	return Decode(data)
}

// Lines returns the lines of Decode.
func Lines(data []byte) ([]string, error) {
	data, err := Decode(data)
	if err != nil {
		return nil, err
	}
	var lines []string
	for line := range bytes.Lines(data) {
		lines = append(lines, string(bytes.TrimRight(line, "\r\n")))
	}
	return lines, nil
}
