//go:build !linux

package local

func withHugePages(memory []byte) []byte { return memory }
