package output

import (
	"errors"
	"io/fs"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// Marker is the file that records what fluxpack wrote in a directory: one name
// per line, with # comments. A name is a sibling directory that a later build may
// replace and never ships. The name "." keeps the whole directory from shipping.
const Marker = tree.OutputMarker

// WholeDir is the name in a Marker that stands for the directory itself.
const WholeDir = "."

const markerHeader = "# Output of fluxpack. Builds replace what is named below, and never pack it.\n"

// recorded returns the names in the marker, if there is one.
func (tx *Transaction) recorded() ([]string, error) {
	data, err := tx.root.ReadFile(Marker)
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return nil, err
	}
	var names []string
	for line := range strings.Lines(string(data)) {
		if name := strings.TrimSpace(line); name != "" && !strings.HasPrefix(name, "#") {
			names = append(names, name)
		}
	}
	return names, nil
}

// Record adds names to the marker. Callers do so before they move anything in,
// so that even a killed run leaves no output that is not recorded.
func (tx *Transaction) Record(names ...string) error {
	all, err := tx.recorded()
	if err != nil {
		return err
	}
	all = append(all, names...)
	slices.Sort(all)
	return tx.PutFile(Marker, []byte(markerHeader+strings.Join(slices.Compact(all), "\n")+"\n"))
}
