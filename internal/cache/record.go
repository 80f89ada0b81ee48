package cache

import (
	"bytes"
	"crypto/sha256"
	"encoding/json"
	"fmt"
	"io"
	"os"
)

// Remember stores a small value as JSON, in place of any under the same key.
// Only a hash of the key is written; the value must hold no secret.
func Remember[T any](c *Cache, key string, value T) error { return remember(c.stage, key, value) }

// Offer is Remember for a value that only saves a later run some time. When the
// cache cannot be written, it does nothing.
func Offer[T any](c *Cache, key string, value T) { _ = remember(c.stageLasting, key, value) }

func remember[T any](stage stager, key string, value T) error {
	body, err := json.Marshal(value)
	if err != nil {
		return fmt.Errorf("encoding a cache record: %w", err)
	}
	name := recordName(key)
	return write(stage, areaRecords, func(f *os.File) (string, error) {
		_, err := fmt.Fprintf(f, "%s\n%s", recordSum(name, body), body)
		return name, err
	})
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
