// Package ctxtest lets a test cancel work at each point where it looks at its context.
package ctxtest

import "context"

// Countdown is a context whose Err is nil Left times, and then context.Canceled.
// Done does not follow it, and it is not safe for concurrent use.
type Countdown struct {
	context.Context
	// Left is negative once Err has reported the end.
	Left int
}

// Err counts one look.
func (c *Countdown) Err() error {
	c.Left--
	if c.Left < 0 {
		return context.Canceled
	}
	return nil
}
