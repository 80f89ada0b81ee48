package rig

import "syscall"

// dieWithParent has the kernel kill a child even when the test binary gets no
// chance to clean up. In a process group of its own, the child does not see
// Ctrl-C, and so stops in order.
func dieWithParent() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL, Setpgid: true}
}
