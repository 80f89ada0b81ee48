package git

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strings"
	"time"

	"golang.org/x/crypto/ssh"

	"github.com/fluxpack/fluxpack/internal/transport"
)

// maxComplaint bounds what a message repeats of a server's standard error.
const maxComplaint = 1024

// link is one SSH connection with one run of git-upload-pack. The ssh package
// takes no context and no deadline, so every wait ends by closing the sockets.
type link struct {
	// life ends the link, and its cause says why.
	life  context.Context
	end   context.CancelCauseFunc
	limit time.Duration
	pace  transport.Pace

	stdin     io.WriteCloser
	stdout    io.Reader
	complaint chan string // receives the standard error when it ends
}

func newLink(limit time.Duration) *link {
	l := &link{limit: limit, pace: transport.Pace{Stall: limit}, complaint: make(chan string, 1)}
	l.life, l.end = context.WithCancelCause(context.Background())
	return l
}

// follow ends the link with ctx, until stop is called.
func (l *link) follow(ctx context.Context) (stop func() bool) {
	return context.AfterFunc(ctx, func() { l.end(ctx.Err()) })
}

// watch ends the link unless stop is called within its limit.
func (l *link) watch() (stop func() bool) {
	return time.AfterFunc(l.limit, func() {
		l.end(fmt.Errorf("the connection stalled: no progress for %s", l.limit))
	}).Stop
}

// blame replaces the error of a closed socket with the reason for closing it.
func (l *link) blame(err error) error {
	if err != nil && l.life.Err() != nil {
		return context.Cause(l.life)
	}
	return err
}

// run starts git-upload-pack for the repository at path.
func (l *link) run(client *ssh.Client, path string) error {
	session, err := client.NewSession()
	if err != nil {
		return err
	}
	var stderr io.Reader
	var errs [3]error
	l.stdin, errs[0] = session.StdinPipe()
	l.stdout, errs[1] = session.StdoutPipe()
	stderr, errs[2] = session.StderrPipe()
	if err := errors.Join(errs[:]...); err != nil {
		return err
	}
	go func() {
		text, _ := io.ReadAll(io.LimitReader(stderr, maxComplaint))
		l.complaint <- transport.OneLine(string(text), maxComplaint)
		_, _ = io.Copy(io.Discard, stderr) // unread, it would use up the window that stdout shares
	}()
	if strings.HasPrefix(path, "/~") { // from a home directory
		path = path[1:]
	}
	return session.Start("git-upload-pack '" + strings.NewReplacer("'", `'\''`, "!", `'\!'`).Replace(path) + "'")
}

// lastWords returns what a server that has ended its output said about it.
func (l *link) lastWords() string {
	defer l.watch()()
	return <-l.complaint
}

func (l *link) Read(p []byte) (int, error) {
	defer l.watch()()
	start := time.Now()
	n, err := l.stdout.Read(p)
	if err == nil {
		if err = l.pace.Note(start, n); err != nil {
			l.end(err)
		}
	}
	return n, l.blame(err)
}

func (l *link) Write(p []byte) (int, error) {
	defer l.watch()()
	n, err := l.stdin.Write(p)
	return n, l.blame(err)
}

func (l *link) Close() error {
	l.end(io.ErrClosedPipe)
	return nil
}
