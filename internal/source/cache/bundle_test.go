package cache

import (
	"bytes"
	"crypto/sha256"
	"testing"
)

func TestBundleSealsItsValues(t *testing.T) {
	c, key, mark := New(t.TempDir()), sha256.Sum256([]byte("inputs")), sha256.Sum256([]byte("mark"))
	b := c.Bundle("work")
	b.Put(key, []byte("a private value"))
	b.Put(mark, nil)
	b.Save()

	b = c.Bundle("work")
	if value, ok := b.Get(key); !ok || string(value) != "a private value" {
		t.Errorf("got %q, %v", value, ok)
	}
	if _, ok := b.Get(mark); !ok {
		t.Error("the empty value is lost")
	}
	if _, ok := c.Bundle("other").Get(key); ok {
		t.Error("another bundle has the value")
	}
	stored, _ := Recall[[]bundled](c, b.name)
	for _, e := range stored {
		if bytes.Contains(e.Sealed, []byte("private")) || bytes.Contains(key[:], e.ID) {
			t.Errorf("the record gives away %+v", e)
		}
	}
}

func TestBundleDropsWhatNoRunUses(t *testing.T) {
	c, idle, used := New(t.TempDir()), sha256.Sum256([]byte("idle")), sha256.Sum256([]byte("used"))
	b := c.Bundle("work")
	b.Put(idle, nil)
	b.Put(used, nil)
	b.Put(sha256.Sum256([]byte("large")), make([]byte, maxBundled+1))
	b.Save()
	if stored, _ := Recall[[]bundled](c, b.name); len(stored) != 2 {
		t.Errorf("kept %d entries, want the two small ones", len(stored))
	}
	for run := range maxIdle + 1 {
		b = c.Bundle("work")
		if _, ok := b.Get(used); !ok {
			t.Fatalf("run %d lacks the entry that each run uses", run)
		}
		b.Put([sha256.Size]byte{byte(run)}, nil)
		b.Save()
		if _, ok := c.Bundle("work").Get(idle); ok != (run < maxIdle) {
			t.Errorf("after run %d, the idle entry is there: %v", run, ok)
		}
	}
}
