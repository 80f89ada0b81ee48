package builder

import (
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/report"
)

// cost is what kustomize reads for one directory. It reads a base anew for each
// reference, so a chain of bases that each list the next twice doubles at each step.
type cost struct{ files, bytes, depth int64 }

// refuse records the first reason why going on could exhaust this process.
func (p *plan) refuse(at place, err error) {
	if p.refused != nil {
		return
	}
	f := report.Findings(err)[0]
	p.refused = &Error{File: at.file, Line: at.line, Message: f.Message, Remedy: f.Remedy, Limit: err}
}

// spend adds to the cost of the directory that is being visited.
func (p *plan) spend(at place, c cost) {
	if p.refused != nil {
		return
	}
	dir := p.stack[len(p.stack)-1]
	sum := p.costs[dir]
	sum = cost{sum.files + c.files, sum.bytes + c.bytes, max(sum.depth, c.depth)}
	p.costs[dir] = sum
	const subject = "what the build reads, with each base as often as it is listed,"
	for _, err := range []error{
		p.limits.Check(limit.Nesting, int64(len(p.stack))+sum.depth, "the chain of kustomizations"),
		p.limits.Check(limit.Files, sum.files, subject),
		p.limits.Check(limit.UnpackedSize, sum.bytes, subject),
	} {
		if err != nil {
			p.refuse(at, err)
		}
	}
}
