package rig

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"
)

// A group is a set of servers that share a working directory and stop together.
type group struct {
	rig *Rig
	dir string

	mu        sync.Mutex
	processes []*process
	litter    []string
}

// newGroup returns a group that lives as long as the test.
func (r *Rig) newGroup(t testing.TB) *group {
	g := &group{rig: r, dir: t.TempDir()}
	t.Cleanup(func() {
		if err := g.stop(); err != nil {
			t.Error(err)
		}
	})
	return g
}

// write creates a file in the group's working directory.
func (g *group) write(name, content string) error {
	return os.WriteFile(filepath.Join(g.dir, name), []byte(content), 0o600)
}

// removeOnStop names a file that a server leaves outside the working directory.
func (g *group) removeOnStop(path string) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.litter = append(g.litter, path)
}

// A server is an installed program that runs until it is stopped.
type server struct {
	program string
	args    []string
	env     []string
	// ready returns nil once the server can do its job.
	ready func(context.Context) error
}

// start runs a server and waits until it is ready.
func (g *group) start(ctx context.Context, s server) (*process, error) {
	p := &process{name: s.program, log: filepath.Join(g.dir, s.program+".log"), exited: make(chan struct{})}
	log, err := os.Create(p.log)
	if err != nil {
		return nil, err
	}
	defer log.Close()

	var life context.Context
	life, p.kill = context.WithCancel(context.Background())
	cmd := exec.CommandContext(life, g.rig.program(s.program), s.args...)
	cmd.Dir, cmd.Env = g.dir, append(g.rig.environ(g.dir), s.env...)
	cmd.Stdout, cmd.Stderr = log, log
	go func() {
		defer close(p.exited)
		if err := run(cmd); life.Err() == nil {
			p.crash = errors.Join(fmt.Errorf("%s stopped by itself:\n%s", p.name, p.tail("")), err)
		}
	}()

	g.mu.Lock()
	g.processes = append(g.processes, p)
	g.mu.Unlock()
	return p, p.await(ctx, s.ready)
}

// stop kills the servers, the newest first, and reports those that had died.
func (g *group) stop() error {
	g.mu.Lock()
	defer g.mu.Unlock()
	var errs []error
	for _, p := range slices.Backward(g.processes) {
		p.stop()
		errs = append(errs, p.crash)
	}
	for _, path := range g.litter {
		errs = append(errs, os.RemoveAll(path))
	}
	return errors.Join(errs...)
}

// run is cmd.Run for a child that must not outlive the test binary.
func run(cmd *exec.Cmd) error {
	// The kernel signals the child when the thread that started it ends, so that
	// thread is kept from other goroutines, which might end it.
	runtime.LockOSThread()
	defer runtime.UnlockOSThread()
	cmd.SysProcAttr = dieWithParent()
	return cmd.Run()
}

type process struct {
	name   string
	log    string
	kill   context.CancelFunc
	exited chan struct{}
	crash  error // set before exited is closed
}

func (p *process) await(ctx context.Context, ready func(context.Context) error) error {
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	for {
		err := ready(ctx)
		if err == nil {
			return nil
		}
		select {
		case <-p.exited:
			return fmt.Errorf("%s did not start", p.name)
		case <-ctx.Done():
			return fmt.Errorf("%s did not become ready: %w\n%s", p.name, err, p.tail(""))
		case <-time.After(250 * time.Millisecond):
		}
	}
}

// stop does not ask nicely: the state is thrown away, and some servers linger.
func (p *process) stop() {
	p.kill()
	<-p.exited
}

// tail returns the last lines of the log that contain text.
func (p *process) tail(text string) string {
	log, err := os.ReadFile(p.log)
	if err != nil {
		return err.Error()
	}
	lines := slices.DeleteFunc(slices.Collect(strings.Lines(string(log))), func(line string) bool {
		return !strings.Contains(line, text)
	})
	return strings.Join(lines[max(0, len(lines)-25):], "")
}
