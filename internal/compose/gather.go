package compose

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/pattern"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/report"
)

// gatherer takes the files of a fromPath include from its source.
type gatherer struct {
	walker
	inc config.Include
	// asked names the include within a sentence.
	asked string
	root  *node
	// base is the directory whose contents land in toPath.
	base string
}

// gather returns the files that inc selects, with their paths below toPath.
func gather(src *Source, inc config.Include, allowEmpty bool, given withheld) (*part, error) {
	fromPath := cmp.Or(inc.FromPath, ".")
	from, err := pattern.Parse(fromPath)
	if err != nil {
		return nil, report.Errorf(report.RuleConfig, report.Place{}, "fromPath: %w", err)
	}
	g := gatherer{walker: walker{src: src, wantArchives: inc.Extract}, inc: inc, asked: fmt.Sprintf("fromPath %q", fromPath)}
	if _, literal := from.Literal(); !literal {
		g.glob = from
	}
	// The zero place would pass the rules off as Flux's own.
	g.extra, g.warnings = ignore.Parse(inc.Ignore, cmp.Or(inc.Of("ignore"), report.Place{File: "the command line"}))
	g.used = make([]bool, len(g.extra))

	g.root, err = src.lookup(from.Prefix())
	if _, absent := errors.AsType[*absentError](err); absent && inc.Optional {
		return &part{warnings: src.submoduleBehind(err)}, nil
	}
	if err != nil {
		return nil, src.explainLookup(g.asked, err)
	}
	g.base = g.root.path
	if !g.root.isDir() {
		if from.DirOnly() && g.glob == nil {
			return nil, report.Errorf(report.RuleMissingPath, report.Place{}, "%s asks for a directory, but is a file in %s", g.asked, src).
				Fix("remove the trailing /")
		}
		g.base = path.Dir(g.base)
	}
	if err := g.walk(g.root); err != nil {
		return nil, err
	}
	given.withholdFrom(&g.walker)

	p := &part{}
	if inc.Extract {
		err = g.extract(p)
	} else {
		p.files, err = g.load(g.base)
		for _, h := range g.hidden {
			p.hidden = append(p.hidden, hiddenFile{tree.Rel(g.base, h.path), h.rule})
		}
	}
	if err != nil {
		return nil, err
	}
	if len(p.files) == 0 {
		err = g.noFiles(allowEmpty)
	} else {
		g.warnUnusedRules()
		g.warnGitIgnored()
		err = g.rename(p)
	}
	p.warnings = g.warnings
	return p, err
}

// rename applies `as`.
func (g *gatherer) rename(p *part) error {
	at := g.inc.Of("as")
	switch {
	case g.inc.As == "":
		return nil
	case g.glob == nil && g.root.isDir():
		return report.Errorf(report.RuleConfig, at, "as renames a single file, but %s is a directory", g.asked).
			Fix("name one file in fromPath, or use toPath to rename the directory")
	case len(p.files) > 1:
		return report.Errorf(report.RuleConfig, at, "as renames a single file, but %s gives %d, such as %s and %s",
			g.asked, len(p.files), p.files[0].Origin, p.files[1].Origin).Fix("name one file in fromPath, or remove as")
	}
	if err := checkDestination(g.inc.As); err != nil {
		return report.Errorf(report.RuleFileName, at, "as cannot be %q: %w", g.inc.As, err).Fix("choose another name")
	}
	p.files[0].Path, p.hidden = g.inc.As, nil
	return nil
}

// noFiles explains an include that gave nothing, unless that was allowed.
func (g *gatherer) noFiles(allowEmpty bool) error {
	const orOptional = "or set optional: true if it may give nothing"
	var nowhere report.Place
	switch {
	case len(g.hidden) > 0:
		first := g.hidden[0]
		err := report.Errorf(report.RuleMissingPath, nowhere,
			"every file of %s in %s is ignored: %s is hidden by %s", g.asked, g.src, first.path, first.rule)
		if first.path == g.root.path {
			err = report.Errorf(report.RuleMissingPath, nowhere, "%s in %s is hidden by %s", g.asked, g.src, first.rule)
		}
		if rules, _ := g.rules(g.root.parent); g.root.isDir() {
			if _, whole := rules.Hides(g.root.path, true); whole {
				first.path = g.root.path
			}
		}
		err = err.Fix("add %q to the include's ignore list to bring it back", negation(first.path))
		if g.inc.FromFlags {
			err = err.Fix("add %q to --ignore-paths to bring it back", negation(first.path))
		}
		if first.rule.Given {
			err = err.Fix("take it out of check.given, or remove the include")
		}
		if !g.inc.Optional {
			return err
		}
		g.warnings = append(g.warnings, report.Warningf(report.RuleSkippedFile, g.inc.Of("fromPath"), "%s", err.Message).Fix("%s", err.Remedy))
		return nil
	case g.inc.Optional:
		return nil
	case !allowEmpty && len(g.src.missingSubmodule(g.root)) > 0:
		return report.Errorf(report.RuleEmpty, nowhere, "%s in %s is a Git submodule that is not checked out", g.asked, g.src).
			Fix(submoduleRemedy)
	case g.inc.Extract:
		return report.Errorf(report.RuleMissingPath, nowhere, "%s matches no archive with files in %s", g.asked, g.src).
			Fix("name a .tar.gz, .tgz or .zip file, remove extract, %s", orOptional)
	case g.glob != nil:
		return report.Errorf(report.RuleMissingPath, nowhere, "%s matches no file in %s", g.asked, g.src).
			Fix("correct the pattern, which starts at the source's root, %s", orOptional)
	case allowEmpty:
		return nil
	case g.inc.FromFlags:
		return report.Errorf(report.RuleEmpty, nowhere, "--path holds no file that can ship").
			Fix("add the files, or name another directory")
	}
	return report.Errorf(report.RuleEmpty, nowhere, "%s in %s holds no file that can ship", g.asked, g.src).
		Fix("add the files, %s", orOptional)
}

func negation(name string) string { return "!/" + ignore.Escape(name) }

// warnUnusedRules leaves the include's fromPath out of its message, so that the
// artifacts of one `each` repeat a single warning.
func (g *gatherer) warnUnusedRules() {
	for i, m := range g.extra {
		if g.used[i] {
			continue
		}
		warning := report.Warningf(report.RuleIgnorePattern, g.inc.Of("ignore"), "the ignore pattern %q matches nothing in fromPath", m.Pattern).
			Fix("remove it, or correct it: patterns start at the source's root, not at fromPath")
		if rebased := g.rebase(m.Pattern); rebased != "" {
			warning = warning.Fix("write %q: patterns start at the source's root, not at fromPath", rebased)
		}
		g.warnings = append(g.warnings, warning)
	}
}

// rebase returns the pattern that text would be if it was written from fromPath
// by mistake, provided that this one matches.
func (g *gatherer) rebase(text string) string {
	sign := ""
	if rest, ok := strings.CutPrefix(text, "!"); ok {
		sign, text = "!", rest
	}
	text = sign + ignore.Escape(g.base) + "/" + strings.TrimPrefix(strings.TrimPrefix(text, "./"), "/")
	m := ignore.Compile(ignore.Rule{}, text, ".")
	for _, n := range g.files {
		if m.Matches(n.path, false) {
			return text
		}
	}
	for _, h := range g.hidden {
		if m.Matches(h.path, false) {
			return text
		}
	}
	return ""
}

// warnGitIgnored points out files that a clean checkout would lack, and that may
// be local secrets. A fromPath that is ignored as a whole is generated on purpose.
func (g *gatherer) warnGitIgnored() {
	ignored := g.src.opts.GitIgnored
	if ignored == nil {
		return
	}
	whole := g.root.real != "." && ignored(g.root.real, g.root.isDir())
	for _, n := range g.files {
		// A link that is the whole fromPath does not vouch for the file behind it.
		vouched := whole && tree.Within(g.root.real, n.real) && (g.root.isDir() || !g.root.isLink())
		if !vouched && ignored(n.real, false) {
			g.warnings = append(g.warnings, report.Warningf(report.RuleGitIgnored, g.src.place(n.real), "Git ignores this file, but it ships").
				Fix("add it to %s or to the include's ignore list, unless it belongs in the artifact", ignore.FileName))
		}
	}
}
