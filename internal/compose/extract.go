package compose

import (
	"cmp"
	"errors"
	"path"

	"github.com/fluxpack/fluxpack/internal/files/archive"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// extract fills p with the contents of the gathered archives. Each is filtered
// as a source of its own, at whose root the include's ignore patterns start.
func (g *gatherer) extract(p *part) error {
	var archives []*node
	var errs []error
	for _, n := range g.files {
		switch {
		case archive.IsArchive(n.path):
			archives = append(archives, n)
			err := g.extractOne(p, n)
			if isFatal(err) {
				return err
			}
			errs = append(errs, err)
		case n == g.root:
			return report.Errorf(report.RuleArchive, g.inc.Of("extract"), "%s is not a .tar.gz, .tgz or .zip file", g.asked).Fix("remove extract")
		default:
			g.warnings = append(g.warnings, report.Warningf(report.RuleSkippedFile, g.src.place(n.real),
				"this file is left out: its include has extract, and it is no archive").
				Fix("narrow fromPath to the archives, and take other files with an include of their own"))
		}
	}
	g.files = archives
	return errors.Join(errs...)
}

func (g *gatherer) extractOne(p *part, n *node) error {
	inner, err := g.src.unpack(n.real)
	if err != nil {
		return err
	}
	w := walker{src: inner, extra: g.extra, used: g.used}
	if err := w.walk(rootNode()); err != nil {
		return err
	}
	files, err := w.load(".")
	p.files = append(p.files, files...)
	p.hidden = append(p.hidden, w.hidden...)
	g.hidden = append(g.hidden, w.hidden...)
	g.warnings = append(g.warnings, w.warnings...)
	if len(w.files) == 0 {
		g.warnings = append(g.warnings, report.Warningf(report.RuleSkippedFile, g.src.place(n.real), "this archive holds no file that ships"))
	}
	return err
}

// unpack returns the archive at name as a source. The origins of its files
// continue the archive's path.
func (s *Source) unpack(name string) (*Source, error) {
	return s.unpacked.Get(name, func() (*Source, error) {
		data, err := s.read(name)
		if err != nil {
			return nil, err
		}
		index, err := s.unpackWithinLimits(data)
		if err != nil {
			return nil, report.Errorf(report.RuleArchive, report.Place{}, "cannot extract %s: %w", s.origin(name), err).
				Fix("replace the archive, or ignore it")
		}
		inner := NewSource(index, SourceOptions{Name: s.opts.Name, Revision: s.opts.Revision, Limits: s.opts.Limits})
		inner.archive = path.Join(s.archive, name)
		return inner, nil
	})
}

// unpackWithinLimits holds the archives of a source to the limits together: they all stay in memory.
func (s *Source) unpackWithinLimits(data []byte) (*tree.Index, error) {
	if err := cmp.Or(s.extracted.Take(0), s.inflated.Take(0)); err != nil {
		return nil, err
	}
	index, err := archive.Unpack(data, s.opts.Limits)
	if err != nil {
		return nil, err
	}
	entries, size := index.Size()
	return index, cmp.Or(s.extracted.Take(entries), s.inflated.Take(size))
}
