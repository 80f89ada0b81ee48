package rig

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

// Files maps slash-separated paths to contents.
type Files map[string]string

// In returns the files moved into a directory.
func (f Files) In(dir string) Files {
	moved := Files{}
	for name, content := range f {
		moved[dir+"/"+name] = content
	}
	return moved
}

// With returns the files and further ones, of which the later win.
func (f Files) With(more ...Files) Files {
	all := Files{}
	maps.Copy(all, f)
	for _, files := range more {
		maps.Copy(all, files)
	}
	return all
}

// ReadFiles returns every file below dir.
func ReadFiles(t testing.TB, dir string) Files {
	t.Helper()
	files, root := Files{}, os.DirFS(dir)
	must(t, fs.WalkDir(root, ".", func(path string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		content, err := fs.ReadFile(root, path)
		files[path] = string(content)
		return err
	}))
	return files
}

// Workspace is a directory in which a user runs commands. It has a home of its
// own, and so an empty cache and no credentials.
type Workspace struct {
	Dir string

	rig   *Rig
	env   []string
	umask fs.FileMode
}

// NewWorkspace creates a workspace that holds files.
func (r *Rig) NewWorkspace(t testing.TB, files Files) Workspace {
	t.Helper()
	w := Workspace{Dir: t.TempDir(), rig: r, env: r.environ(t.TempDir()), umask: 0o022}
	w.Write(t, files)
	return w
}

// WithEnv returns the workspace with further NAME=value variables for its commands.
func (w Workspace) WithEnv(variables ...string) Workspace {
	w.env = slices.Concat(w.env, variables)
	return w
}

// WithUmask returns the workspace with another umask for its commands.
func (w Workspace) WithUmask(umask fs.FileMode) Workspace {
	w.umask = umask
	return w
}

// Path returns the absolute form of a slash-separated path in the workspace.
func (w Workspace) Path(name string) string {
	return filepath.Join(w.Dir, filepath.FromSlash(name))
}

// Write creates or replaces files.
func (w Workspace) Write(t testing.TB, files Files) {
	t.Helper()
	for name, content := range files {
		must(t, os.MkdirAll(filepath.Dir(w.Path(name)), 0o755))
		must(t, os.WriteFile(w.Path(name), []byte(content), 0o644))
	}
}

// Tool runs an installed program, such as crane, cosign or kustomize, which must
// succeed. It returns the standard output.
func (w Workspace) Tool(t testing.TB, name string, args ...string) string {
	t.Helper()
	return w.exec(t, w.rig.program(name), args).output(t)
}

// Result is how a command ended.
type Result struct {
	Stdout, Stderr string
	// ExitCode is -1 if the command was killed.
	ExitCode int

	command string
}

func (r Result) String() string {
	return fmt.Sprintf("%s: exit %d\nstdout:\n%s\nstderr:\n%s", r.command, r.ExitCode, r.Stdout, r.Stderr)
}

// output returns the standard output of a command that must have succeeded.
func (r Result) output(t testing.TB) string {
	t.Helper()
	if r.ExitCode != 0 {
		t.Fatal(r)
	}
	return r.Stdout
}

func (w Workspace) exec(t testing.TB, program string, args []string) Result {
	t.Helper()
	ctx, cancel := context.WithTimeout(t.Context(), patience)
	defer cancel()
	// A umask belongs to the whole process, so a shell sets it for the child alone.
	script := fmt.Sprintf(`umask %03o && exec "$0" "$@"`, uint32(w.umask))
	cmd := exec.CommandContext(ctx, "/bin/sh", append([]string{"-c", script, program}, args...)...)
	var stdout, stderr bytes.Buffer
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = w.Dir, w.env, &stdout, &stderr
	err := run(cmd)
	if _, exited := errors.AsType[*exec.ExitError](err); !exited {
		must(t, err)
	}
	return Result{
		Stdout:   stdout.String(),
		Stderr:   stderr.String(),
		ExitCode: cmd.ProcessState.ExitCode(),
		command:  filepath.Base(program) + " " + strings.Join(args, " "),
	}
}
