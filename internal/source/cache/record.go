package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"path/filepath"
)

// Remember stores a small value as JSON, in place of any under the same key.
// Only a hash of the key is written; the value must hold no secret.
func Remember[T any](c *Cache, key string, value T) error {
	name := recordName(key)
	data, err := encodeRecord(name, value)
	if err != nil {
		return err
	}
	e := c.begin(areaRecords)
	defer e.abandon()
	if _, err = e.Write(data); err == nil {
		err = e.commit(name)
	}
	// A full disk must not leave a later run the value that this one replaces.
	if c.dir != "" && len(c.Warnings()) > 0 {
		lasting := filepath.Join(c.dir, areaRecords, name)
		if old, err := os.ReadFile(lasting); err == nil && !bytes.Equal(old, data) {
			_ = os.Remove(lasting)
		}
	}
	return err
}

// Offer is Remember for a value that only saves a later run some time. When the
// cache cannot be written, it does nothing.
func Offer[T any](c *Cache, key string, value T) {
	name := recordName(key)
	if data, err := encodeRecord(name, value); err == nil {
		c.offer(areaRecords, name, data)
	}
}

func encodeRecord[T any](name string, value T) ([]byte, error) {
	body, err := json.Marshal(value)
	if err != nil {
		return nil, fmt.Errorf("encoding a cache record: %w", err)
	}
	return fmt.Appendf(nil, "%s\n%s", recordSum(name, body), body), nil
}

// Recall returns the value under key. It reports false for a record that is
// absent or does not decode as a T, and for a damaged one, which it removes.
func Recall[T any](c *Cache, key string) (T, bool) {
	var value, none T
	if body, ok := c.record(recordName(key)); !ok || json.Unmarshal(body, &value) != nil {
		return none, false
	}
	return value, true
}

func (c *Cache) record(name string) ([]byte, bool) {
	if data, ok := c.inMemory(areaRecords, name); ok {
		_, body, _ := bytes.Cut(data, []byte("\n"))
		return body, true
	}
	for _, path := range c.paths(areaRecords, name) {
		f, err := os.Open(path)
		if err != nil {
			continue
		}
		data, err := io.ReadAll(f)
		if sum, body, _ := bytes.Cut(data, []byte("\n")); err == nil && string(sum) == recordSum(name, body) {
			_ = f.Close()
			return body, true
		}
		drop(f)
	}
	return nil, false
}

func recordName(key string) string { return fmt.Sprintf("%x", sha256.Sum256([]byte(key))) }

// recordSum covers the name too, so that a record is valid under one key only.
func recordSum(name string, body []byte) string {
	return fmt.Sprintf("%x", sha256.Sum256(append([]byte(name), body...)))
}
