package git

import (
	"context"
	"io"
)

// interruptible is a file whose reads fail once ctx has ended. It stops work that
// takes no context, even in the middle of one large object.
type interruptible struct {
	ctx context.Context
	io.ReadSeeker
}

func (f interruptible) Read(p []byte) (int, error) {
	if err := f.ctx.Err(); err != nil {
		return 0, err
	}
	return f.ReadSeeker.Read(p)
}
