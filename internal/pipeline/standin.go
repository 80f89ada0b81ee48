package pipeline

import (
	"io"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/local"
)

// PathOptions describe the files of an artifact that has no config.
type PathOptions struct {
	// Path is a directory, a file, or "-" for stdin.
	Path               string
	Ignore             []string
	Split, FollowLinks bool
	// Defaults are those that a config's version would choose.
	Defaults config.Defaults
}

// StandIn takes the place of a config file.
type StandIn struct {
	// Config has one artifact, whose tags are those in its address.
	Config *config.Config
	// Files is for Request.Files, and may be nil.
	Files tree.Reader
	// Dir is the directory of the files as the user spelt it, or "" for a stream.
	Dir string
}

// NewStandIn describes the artifact that packs opts.Path for an address.
func NewStandIn(address string, opts PathOptions, stdin io.Reader, limits limit.Limits) (s StandIn, err error) {
	ref, err := ociref.Parse(address)
	switch {
	case err != nil:
		return s, report.Usagef("%w", err)
	case ref.Digest != "":
		return s, report.Usagef("a digest cannot be chosen: it follows from the content").Fix("use %s:TAG", ref.Repository.URL())
	case opts.Path == "":
		return s, report.Usagef("an address needs --path").Fix("add --path with a directory, a file, or - for stdin")
	}
	include := config.Include{
		FromFlags: true, FromPath: ".", ToPath: ".", Split: config.Split{Enabled: opts.Split},
		Ignore: slices.DeleteFunc(slices.Clone(opts.Ignore), func(p string) bool { return p == "" }),
	}
	switch info, statErr := os.Stat(opts.Path); {
	case opts.Path == "-":
		s.Files, err = readStream("stdin", func() ([]byte, error) { return limits.ReadAll(stdin, "the input") })
	case statErr != nil:
		err = report.Errorf(report.RuleMissingPath, report.Place{}, "cannot read --path: %w", statErr).
			Fix("name a directory, a file, or - for stdin")
	case info.Mode()&os.ModeNamedPipe != 0:
		s.Files, err = readStream(opts.Path, func() ([]byte, error) { return limits.ReadFile(opts.Path) })
	case info.IsDir():
		s.Dir = opts.Path
	default:
		s.Dir, include.FromPath = filepath.Dir(opts.Path), pattern.Escape(filepath.Base(opts.Path))
	}
	if err != nil {
		return s, err
	}
	dir, err := filepath.Abs(s.Dir)
	if s.Dir != "" && opts.FollowLinks {
		s.Files = local.Following(dir, limits)
	}
	artifact := config.Artifact{
		Name: path.Base(ref.Path), URL: ref.Repository.URL(), Repository: ref.Repository,
		Include: []config.Include{include}, ContentTag: new(false), Defaults: opts.Defaults,
		Flux: config.Flux{Name: path.Base(ref.Path), Namespace: config.DefaultNamespace},
	}
	if ref.Tag != "" {
		artifact.Tags = []string{ref.Tag}
	}
	s.Config = &config.Config{Dir: dir, Artifacts: []config.Template{{Artifact: artifact, NamePattern: artifact.Name}}}
	return s, err
}

// stdinFile is fixed, so that the same input gives the same digest.
const stdinFile = "stdin.yaml"

func readStream(name string, read func() ([]byte, error)) (tree.Reader, error) {
	data, err := read()
	if err != nil {
		return nil, report.Usagef("cannot read %s: %w", name, err)
	}
	if strings.TrimSpace(string(data)) == "" {
		return nil, report.Errorf(report.RuleEmpty, report.Place{}, "%s is empty, and an empty artifact would make Flux prune everything", name).
			Fix("check the command before the pipe")
	}
	return tree.New([]tree.File{{Path: stdinFile, Data: data}})
}
