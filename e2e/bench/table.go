package main

import (
	"fmt"
	"time"
)

// row is one line of the table.
type row struct {
	name       string
	ours, peer sample
	ratio      string
	// goal is empty for a figure that is only reported.
	goal string
	met  bool
}

// versus returns the row of a race that fluxpack must win by a factor.
func versus(name string, ours, peer sample, factor float64) row {
	ratio := peer.time.Seconds() / ours.time.Seconds()
	return row{name, ours, peer, fmt.Sprintf("%.1fx as fast", ratio), fmt.Sprintf("%gx", factor), ratio >= factor}
}

// atMost returns the row of a run that may take longer than another by a factor.
func atMost(name string, ours, other sample, factor float64) row {
	ratio := ours.time.Seconds() / other.time.Seconds()
	return row{name, ours, other, fmt.Sprintf("%.1fx the time", ratio), fmt.Sprintf("at most %gx", factor), ratio <= factor}
}

// growth returns the row of a run against the same on a tenth of its input. Its times are CPU times.
func growth(name string, large, small sample) row {
	large.time, small.time = large.cpu, small.cpu
	ratio := large.cpu.Seconds() / small.cpu.Seconds()
	r := row{name + ", against a tenth", large, small, fmt.Sprintf("%.1fx the CPU", ratio), "at most 12x", ratio <= 12}
	return r.and("1 GiB", large.peak < 1<<30)
}

// and adds a second goal.
func (r row) and(goal string, met bool) row {
	r.goal, r.met = r.goal+", "+goal, r.met && met
	return r
}

func (r row) withoutGoal() row {
	r.goal = ""
	return r
}

func printHeader() {
	fmt.Println("| Work | fluxpack | Against | Ratio | Goal | Peak MiB | Requests |")
	fmt.Println("|---|--:|--:|--:|---|--:|--:|")
}

func (r row) print(latency time.Duration) {
	if latency > 0 {
		r.name += fmt.Sprintf(", +%s", latency)
	}
	if r.goal != "" && !r.met {
		r.goal += ": **missed**"
	}
	requests := ""
	if r.ours.requests > 0 {
		requests = fmt.Sprintf("%d / %d", r.ours.requests, r.peer.requests)
	}
	peaks := ""
	if r.ours.peak > 0 {
		peaks = fmt.Sprintf("%d / %d", r.ours.peak>>20, r.peer.peak>>20)
	}
	fmt.Printf("| %s | %.3g s | %.3g s | %s | %s | %s | %s |\n",
		r.name, r.ours.time.Seconds(), r.peer.time.Seconds(), r.ratio, r.goal, peaks, requests)
}
