package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/vbauerster/mpb/v8"
	"github.com/vbauerster/mpb/v8/decor"

	"github.com/fluxpack/fluxpack/internal/ci"
)

// progress shows the current stage: on a terminal as one live line that is
// gone when the run ends, and elsewhere as a plain line per stage.
type progress struct {
	w    io.Writer
	env  ci.Env
	live bool
	// silent is set, before the first stage, to show none.
	silent bool

	mu    sync.Mutex
	stage string
	// begun has the verb and noun of each stage so far.
	begun []string
	bars  *mpb.Progress
	bar   *mpb.Bar
}

func newProgress(w io.Writer, env ci.Env) *progress {
	return &progress{w: w, env: env, live: isTerminal(w, env), stage: "starting"}
}

// Stage implements pipeline.Progress.
func (p *progress) Stage(verb string, total int, noun string) func() {
	if total == 0 {
		return func() {}
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	// A root is built after the artifacts that it pins, so a stage can come again.
	if slices.Contains(p.begun, verb+" "+noun) {
		noun = "more " + noun
	}
	p.begun = append(p.begun, verb+" "+noun)
	p.stage = verb + " " + counted(total, noun)
	if p.silent {
		return func() {}
	}
	if !p.live {
		_, _ = fmt.Fprintln(p.w, p.stage)
		return func() {}
	}
	if p.bars == nil {
		p.bars = mpb.New(mpb.WithOutput(p.w))
	} else {
		p.bar.Abort(true)
	}
	done := func(s decor.Statistics) string {
		if s.Current == 0 {
			return " "
		}
		return fmt.Sprintf(" (%d done) ", s.Current)
	}
	// With no total the bar never completes by itself: the next stage removes it.
	p.bar = p.bars.New(0, mpb.NopStyle(), mpb.PrependDecorators(
		decor.Spinner(nil), decor.Name(" "+p.stage), decor.Any(done), decor.Elapsed(decor.ET_STYLE_GO)))
	return p.bar.Increment
}

// log prints a line above the live one.
func (p *progress) log(line string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	w := p.w
	if p.bars != nil {
		w = p.bars
	}
	_, _ = fmt.Fprintln(w, p.env.LogSafe(plain(line), ci.Defuse))
}

// current describes the stage in words that can follow "while".
func (p *progress) current() string {
	p.mu.Lock()
	defer p.mu.Unlock()
	return strings.ToLower(p.stage)
}

func (p *progress) stop() {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.bars != nil {
		p.bar.Abort(true)
		p.bars.Wait()
		p.bars = nil
	}
}
