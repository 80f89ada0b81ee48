package cache

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"regexp"

	"github.com/fluxpack/fluxpack/internal/files/tree"
)

// Usage is what a cache holds.
type Usage struct {
	Dir     string `json:"dir"`
	Entries int    `json:"entries"`
	Bytes   int64  `json:"bytes"`
}

// Usage counts the entries.
func (c *Cache) Usage() (Usage, error) { return c.survey(func(string) error { return nil }) }

// Clear removes the entries, and nothing else in the directory, and returns what
// they were. A run that is under way fetches again what it misses.
func (c *Cache) Clear() (Usage, error) { return c.survey(os.Remove) }

func (c *Cache) survey(visit func(path string) error) (Usage, error) {
	usage := Usage{Dir: c.dir}
	for _, area := range []string{areaBlobs, areaRecords} {
		dir := filepath.Join(c.dir, area)
		// Without the marker it is someone else's directory of the same name.
		if _, err := os.Stat(filepath.Join(dir, tree.OutputMarker)); c.dir == "" || errors.Is(err, fs.ErrNotExist) {
			continue
		}
		entries, err := os.ReadDir(dir)
		if err != nil {
			return usage, err
		}
		for _, entry := range entries {
			if !entryRE.MatchString(entry.Name()) {
				continue
			}
			info, err := entry.Info()
			if err == nil {
				usage.Entries, usage.Bytes = usage.Entries+1, usage.Bytes+info.Size()
				err = visit(filepath.Join(dir, entry.Name()))
			}
			if err != nil && !errors.Is(err, fs.ErrNotExist) {
				return usage, err
			}
		}
	}
	return usage, nil
}

var entryRE = regexp.MustCompile(`[0-9a-f]{64}$`)
