package main

import (
	"cmp"
	"context"
	"fmt"
	"slices"
	"syscall"
	"time"
)

// sample is one run of a job.
type sample struct {
	time     time.Duration
	peak     int64
	requests int
}

// contender makes a job for each of its runs, so that each can have a new repository or cache.
type contender struct {
	runs int
	next func() job
}

// race lets the contenders take turns, so that a slow spell of the machine
// hits all of them, and returns the median run of each.
func (a *arena) race(ctx context.Context, contenders ...contender) ([]sample, error) {
	samples := make([][]sample, len(contenders))
	for round := 0; slices.ContainsFunc(contenders, func(c contender) bool { return round < c.runs }); round++ {
		for i, c := range contenders {
			if round >= c.runs {
				continue
			}
			s, err := a.measure(ctx, c.next())
			if err != nil {
				return nil, err
			}
			samples[i] = append(samples[i], s)
		}
	}
	medians := make([]sample, len(samples))
	for i, runs := range samples {
		slices.SortFunc(runs, func(a, b sample) int { return cmp.Compare(a.time, b.time) })
		medians[i] = runs[len(runs)/2]
	}
	return medians, nil
}

func (a *arena) measure(ctx context.Context, work job) (sample, error) {
	syscall.Sync() // else this run pays for the writes of the one before
	before, err := a.registry.requests()
	if err != nil {
		return sample{}, err
	}
	start := time.Now()
	peak, err := work(ctx)
	elapsed := time.Since(start)
	if err != nil {
		return sample{}, err
	}
	after, err := a.registry.requests()
	return sample{elapsed, peak, after - before}, err
}

// row is one line of the table.
type row struct {
	name       string
	ours, peer sample
	// ratio is how many times faster fluxpack is, unless note says otherwise.
	ratio float64
	goal  string
	met   bool
	note  string
}

// versus returns the row of a race that fluxpack must win by a factor.
func versus(name string, ours, peer sample, factor float64) row {
	ratio := peer.time.Seconds() / ours.time.Seconds()
	return row{name: name, ours: ours, peer: peer, ratio: ratio, goal: fmt.Sprintf("%gx", factor), met: ratio >= factor}
}

// and adds a second goal.
func (r row) and(goal string, met bool) row {
	r.goal, r.met = r.goal+", "+goal, r.met && met
	return r
}

func rowName(name string, latency time.Duration) string {
	if latency == 0 {
		return name + ", direct"
	}
	return fmt.Sprintf("%s, +%s", name, latency)
}

func printHeader() {
	fmt.Println("| Work | fluxpack | Peer | Ratio | Peak MiB, fluxpack / peer | Requests, fluxpack / peer | Goal |")
	fmt.Println("|---|--:|--:|--:|--:|--:|---|")
}

func (r row) print(latency time.Duration) {
	verdict := "met"
	if !r.met {
		verdict = "MISSED"
	}
	fmt.Printf("| %s | %.3f s | %.3f s | %.2fx%s | %d / %d | %d / %d | %s: %s |\n", rowName(r.name, latency),
		r.ours.time.Seconds(), r.peer.time.Seconds(), r.ratio, r.note,
		r.ours.peak>>20, r.peer.peak>>20, r.ours.requests, r.peer.requests, r.goal, verdict)
}
