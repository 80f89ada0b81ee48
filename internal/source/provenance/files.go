package provenance

import (
	"bytes"
	"io"
	"os"
	"path/filepath"
	"strings"
)

// readLine returns the content of one of Git's single-line files.
func readLine(name string) (string, error) {
	data, err := os.ReadFile(name)
	return strings.TrimSpace(string(data)), err
}

// resolve returns the path that a file in dir means by name.
func resolve(dir, name string) string {
	if filepath.IsAbs(name) {
		return name
	}
	return filepath.Join(dir, name)
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && info.Mode().IsRegular()
}

func trimBOM(data []byte) []byte { return bytes.TrimPrefix(data, []byte("\xef\xbb\xbf")) }

// closeReader closes what was only read, where an error changes nothing.
func closeReader(c io.Closer) { _ = c.Close() }
