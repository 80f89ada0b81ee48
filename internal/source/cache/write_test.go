package cache

import (
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"
)

// refusing is an empty Reader that makes the file of an entry refuse further writes.
type refusing struct{ *entry }

func (r refusing) Read([]byte) (int, error) { return 0, cmp.Or(r.file.Close(), io.EOF) }

func TestDiskFailsInMidWrite(t *testing.T) {
	dir := t.TempDir()
	must(t, errors.Join(Remember(New(dir), "moves", "old"), Remember(New(dir), "stays", "old")))
	c := New(dir)
	defer c.Close()
	e := c.begin(areaBlobs)
	digest, err := e.fill(io.MultiReader(strings.NewReader("first "), refusing{e}, strings.NewReader("second")))
	must(t, err)
	if data, err := c.Read(digest); string(data) != "first second" || !c.Has(digest) {
		t.Errorf("Read = %q, %v", data, err)
	}
	if w := c.Warnings(); len(w) != 1 || !strings.Contains(w[0].Message, dir) {
		t.Errorf("warnings = %v", w)
	}

	must(t, errors.Join(Remember(c, "moves", "new"), Remember(c, "stays", "old")))
	now, _ := Recall[string](c, "moves")
	later, _ := Recall[string](New(dir), "moves")
	kept, _ := Recall[string](New(dir), "stays")
	if now != "new" || later != "" || kept != "old" || len(entries(dir)) != 1 {
		t.Errorf("this run recalls %q, and a later one %q and %q, from %v", now, later, kept, entries(dir))
	}
}

func TestNoDiskAtAll(t *testing.T) {
	absent := filepath.Join(os.DevNull, "absent")
	for _, variable := range []string{"TMPDIR", "TMP"} {
		t.Setenv(variable, absent)
	}
	c := New(absent)
	fill(t, c)
	if _, err := c.PutFile(strings.NewReader("large")); !errors.Is(err, ErrNoRoom) || len(c.Warnings()) != 1 {
		t.Errorf("PutFile = %v, warnings = %v", err, c.Warnings())
	}
}
