package local

import "syscall"

// withHugePages returns memory, a large allocation that is yet to be touched. Those
// start at a page's edge. A kernel that declines the advice gives small pages.
func withHugePages(memory []byte) []byte {
	_ = syscall.Madvise(memory, syscall.MADV_HUGEPAGE)
	return memory
}
