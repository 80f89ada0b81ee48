package report

import (
	"errors"
	"io/fs"
	"syscall"
)

// IsDiskFull reports whether err says that a disk, a quota or a limit on file sizes is used up.
func IsDiskFull(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || errors.Is(err, syscall.EFBIG)
}

// WriteRemedy returns the remedy for a failed write. elsewhere tells how to
// write to another place.
func WriteRemedy(err error, elsewhere string) string {
	switch {
	case IsDiskFull(err):
		return "make room on that disk, or " + elsewhere
	case errors.Is(err, syscall.EROFS), errors.Is(err, fs.ErrPermission):
		return "make it writable for this user, or " + elsewhere
	}
	return elsewhere
}

// CannotWrite describes a failure to write what, such as a path that the user
// knows. It leaves out the path in err, which is often that of a staging file.
func CannotWrite(what string, err error, elsewhere string) *Error {
	if errno, ok := errors.AsType[syscall.Errno](err); ok {
		err = errno
	}
	return Errorf(RuleOutput, Place{}, "cannot write %s: %w", what, err).Fix("%s", WriteRemedy(err, elsewhere))
}

// NoTempSpace describes a failure to keep something among the temporary files.
func NoTempSpace(what string, err error) *Error {
	return Errorf(RuleOutput, Place{}, "cannot write %s to a temporary file: %w", what, err).
		Fix("%s", WriteRemedy(err, "name another directory in TMPDIR"))
}
