package main

import (
	"cmp"
	"context"
	"slices"
	"syscall"
	"time"
)

// sample is one run of a job.
type sample struct {
	usage
	time     time.Duration
	requests int
}

// contender makes a job for each of its runs, so that each can have a new repository or cache. Making it is not timed.
type contender struct {
	runs int
	next func() job
}

// prepared returns a job, or one that fails with the error of its preparation.
func prepared(work job, err error) job {
	if err != nil {
		return func(context.Context) (usage, error) { return usage{}, err }
	}
	return work
}

// race lets the contenders take turns, so that a slow spell of the machine
// hits all of them, and returns the median run of each, with the median of its CPU times.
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
		slices.SortFunc(runs, func(a, b sample) int { return cmp.Compare(a.cpu, b.cpu) })
		medians[i].cpu = runs[len(runs)/2].cpu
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
	used, err := work(ctx)
	elapsed := time.Since(start)
	if err != nil {
		return sample{}, err
	}
	after, err := a.registry.requests()
	return sample{used, elapsed, after - before}, err
}
