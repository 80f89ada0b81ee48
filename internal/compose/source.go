package compose

import (
	"cmp"
	"errors"
	"fmt"
	"io/fs"
	"path"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/memo"
	"github.com/fluxpack/fluxpack/internal/report"
)

// SourceOptions describe a source beyond its files.
type SourceOptions struct {
	// Name is the source's name in the config, or "" for the config's directory.
	Name string
	// Revision appears in errors; it may be empty.
	Revision string
	// Never holds clean paths from the root that never ship: the config, the
	// lock and the outputs of this run.
	Never []string
	// Credentials maps the clean path of each file from which the run may read a credential to what that is, within a
	// sentence. They never ship either, and an include that would have taken one warns of it.
	Credentials map[string]string
	// GitIgnored is nil unless the source is a checkout. It is called concurrently.
	GitIgnored func(path string, isDir bool) bool
	// IsSubmodule is nil unless the source is on this machine. It is asked about empty directories, concurrently.
	IsSubmodule func(path string) bool
	// NeedsSubmodules makes it an error, and not a warning, to meet a submodule that is not checked out.
	NeedsSubmodules bool
	Limits          limit.Limits
}

// Source is a source's files as includes see them. It is safe for concurrent
// use, and asks its Reader for each directory and file once at most.
type Source struct {
	files tree.Reader
	opts  SourceOptions
	// archive is the path of the archive that files were unpacked from, if any.
	archive string
	// unfiltered switches off ignore rules and the names that never ship.
	unfiltered bool
	// listed counts the entries of the directories that were listed. extracted and
	// inflated count those of the archives that were unpacked, and their bytes.
	listed, extracted, inflated *limit.Meter

	listings  memo.Map[string, *listing]
	contents  memo.Map[string, []byte]
	scopes    memo.Map[string, scope]
	unpacked  memo.Map[string, *Source]
	given     memo.Map[string, *GivenFile]
	manifests memo.Map[struct{}, []tree.File]
}

// NewSource reads nothing until it is used.
func NewSource(files tree.Reader, opts SourceOptions) *Source {
	s := &Source{files: files, opts: opts}
	s.listed = opts.Limits.Meter(limit.Files, "what is searched in "+s.String())
	s.extracted = opts.Limits.Meter(limit.Files, "what is extracted from "+s.String())
	s.inflated = opts.Limits.Meter(limit.UnpackedSize, "what is extracted from "+s.String())
	return s
}

// String names the source within a sentence.
func (s *Source) String() string {
	name := "the local directory"
	if s.opts.Name != "" {
		name = "source " + s.opts.Name
	}
	if s.opts.Revision != "" {
		name += " at " + s.opts.Revision
	}
	return name
}

func (s *Source) origin(name string) tree.Origin {
	return tree.Origin{Source: s.opts.Name, Path: path.Join(s.archive, name)}
}

func (s *Source) place(name string) report.Place { return placeOf(s.origin(name)) }

func placeOf(o tree.Origin) report.Place { return report.Place{Source: o.Source, File: o.Path} }

// listing is one directory of the Reader.
type listing struct {
	dir     string
	entries []tree.Entry
	// outputs holds the lines of the directory's tree.OutputMarker.
	outputs map[string]bool
}

func (l *listing) find(name string) (tree.Entry, bool) {
	i, ok := slices.BinarySearchFunc(l.entries, name, func(e tree.Entry, name string) int { return strings.Compare(e.Name, name) })
	if !ok {
		return tree.Entry{}, false
	}
	return l.entries[i], true
}

func (s *Source) list(dir string) (*listing, error) {
	return s.listings.Get(dir, func() (*listing, error) {
		if err := cmp.Or(s.listed.Take(0), s.checkDepth(dir)); err != nil {
			return nil, err
		}
		entries, err := s.files.List(dir)
		if err == nil {
			err = s.listed.Take(int64(len(entries)))
		}
		if err != nil {
			return nil, s.unreadable("list", dir, err)
		}
		l := &listing{dir: dir, entries: entries}
		l.outputs, err = s.readOutputs(l)
		return l, err
	})
}

func (s *Source) checkDepth(dir string) error {
	if err := s.opts.Limits.CheckDepth(dir); err != nil {
		return fmt.Errorf("in %s: %w", s, err)
	}
	return nil
}

func (s *Source) read(name string) ([]byte, error) {
	return s.contents.Get(name, func() ([]byte, error) {
		data, err := s.files.Read(name)
		if err != nil {
			return nil, s.unreadable("read", name, err)
		}
		return data, nil
	})
}

// unreadable describes a failure of the Reader. One that the file system refuses is for the user to mend.
func (s *Source) unreadable(verb, name string, err error) error {
	refusal, ofFiles := errors.AsType[*fs.PathError](err)
	if !ofFiles || errors.Is(err, fs.ErrNotExist) {
		return fmt.Errorf("%s %s: %w", verb, s.origin(name), err)
	}
	return report.Errorf(report.RuleUnreadable, s.place(name), "cannot %s %s: %w", verb, s.origin(name), refusal.Err).
		Fix("let this user read it, or leave it out with ignore or a .sourceignore file")
}

func (s *Source) readLines(name string) ([]string, error) {
	data, err := s.read(name)
	if err != nil {
		return nil, err
	}
	lines, err := textfile.Lines(data)
	if err != nil {
		return nil, encodingError(s.origin(name), err)
	}
	return lines, nil
}

// scope is the ignore rules in force in a directory, and the warnings about them.
type scope struct {
	rules    ignore.List
	warnings []report.Finding
}

// scope returns Flux's defaults and the .sourceignore files from the root down
// to dir. A linked directory counts as a copy at the link's path.
func (s *Source) scope(dir *node) (scope, error) {
	if s.unfiltered {
		return scope{}, nil
	}
	if dir == nil {
		return scope{rules: ignore.Defaults()}, nil
	}
	return s.scopes.Get(dir.path, func() (scope, error) {
		outer, err := s.scope(dir.parent)
		if err != nil {
			return scope{}, err
		}
		l, err := s.list(dir.real)
		if err != nil {
			return scope{}, err
		}
		if _, ok := l.find(ignore.FileName); !ok {
			return outer, nil
		}
		file, entry, err := s.resolve(dir.real, ignore.FileName, false)
		if err != nil {
			return scope{}, s.linkError(path.Join(dir.real, ignore.FileName), err)
		}
		if entry.Kind != tree.KindFile {
			return outer, nil
		}
		lines, err := s.readLines(file)
		if err != nil {
			return scope{}, err
		}
		rules, warnings := ignore.ParseFile(lines, dir.path, s.place(file))
		return scope{slices.Concat(outer.rules, rules), slices.Concat(outer.warnings, warnings)}, nil
	})
}
