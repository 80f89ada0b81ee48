package transport

import (
	"cmp"
	"time"
)

const (
	// searchGain is how much faster each success makes the requests, until a refusal shows where the limit is.
	searchGain = 1.1
	// margin and leastKept bound the share of a refused rate that is kept.
	margin, leastKept = 0.93, 0.75
	// probeUnits is how long it takes to return to a refused rate: 20 s by default.
	// It is long because a refusal may cost a second or more of Retry-After.
	probeUnits = 80
	// futileSlowing is how many times slower the requests get before it is asked whether that has helped.
	futileSlowing = 4
	// successesPerRefusal is more than a host grants to requests that come several times too fast.
	successesPerRefusal = 3
)

// rate finds the gap between requests that a host accepts. It starts with none. After a refusal it searches quickly
// upwards from a low rate, then stays just under the rate that was refused, and tries for more ever more boldly.
type rate struct {
	// unit scales all times. It is the gap that a search starts from, and half the longest.
	unit time.Duration
	gap  time.Duration

	// base is the gap after the last refusal, or 0 during a search. run and runTime are of the successes since.
	base    time.Duration
	run     int
	runTime time.Duration
	// mark is an earlier gap, and surplus is by how much the successes since exceed what the refusals call for.
	mark    time.Duration
	surplus int
}

// succeeded notes the success of a request that was sent with this gap. current says that it was sent in this round.
func (r *rate) succeeded(gap time.Duration, current bool) {
	if r.gap == 0 {
		return
	}
	r.surplus++
	if current {
		r.run, r.runTime = r.run+1, r.runTime+r.gap
	}
	if r.base == 0 {
		// Building on the gap that was proved keeps the search from running ahead of the answers.
		r.gap = min(r.gap, divide(cmp.Or(gap, r.gap), searchGain))
	} else {
		age := float64(r.runTime) / float64(probeUnits*r.unit)
		r.gap = divide(r.base, 1+(1/margin-1)*age*age*age)
	}
	if r.gap < r.unit/1000 {
		*r = rate{unit: r.unit}
	}
}

// refused notes a refusal. current says that it is the first of this round.
func (r *rate) refused(current bool) {
	r.surplus -= successesPerRefusal
	if !current {
		return
	}
	if r.gap == 0 {
		*r = rate{unit: r.unit, gap: r.unit}
		return
	}
	if r.run == 0 {
		return // a host that takes nothing at the moment says nothing of its rate
	}
	// The sooner a refusal follows the last, the further off the rate is.
	keep := min(margin, max(leastKept, float64(r.run)/float64(r.run+1)))
	if r.base == 0 {
		keep = margin / searchGain
		r.mark, r.surplus = r.gap, 0
	}
	r.gap = min(divide(r.gap, keep), 2*r.unit)
	r.base, r.run, r.runTime = r.gap, 0, 0
	if r.gap < min(futileSlowing*r.mark, 2*r.unit) {
		return
	}
	// A host that took most requests all the way down refuses some at any rate, as when other clients share the limit.
	if r.surplus > 0 {
		*r = rate{unit: r.unit}
		return
	}
	r.mark, r.surplus = r.gap, 0
}

func divide(d time.Duration, by float64) time.Duration { return time.Duration(float64(d) / by) }
