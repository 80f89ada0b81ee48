package transport

import (
	"fmt"
	"time"
)

const (
	// paceStalls is the span over which pace is judged, in stall limits. It is long
	// because a Git server sends only keep-alives while it prepares a pack.
	paceStalls = 10
	// paceBytes in five minutes is far less than the slowest line carries.
	paceBytes = 16 << 10
)

// Pace notices a download that sends just enough never to stall.
type Pace struct {
	// Stall is the limit of Retry.
	Stall time.Duration

	bytes  int
	waited time.Duration
}

// Note counts a read that began at start and gave n bytes. It returns an error
// once the download is too slow to be worth waiting for.
func (p *Pace) Note(start time.Time, n int) error {
	p.bytes, p.waited = p.bytes+n, p.waited+time.Since(start)
	switch {
	case p.bytes >= paceBytes:
		p.bytes, p.waited = 0, 0
	case p.waited/paceStalls >= p.Stall:
		return fmt.Errorf("the connection all but stalled: %d bytes in %s", p.bytes, p.waited.Round(time.Second))
	}
	return nil
}
