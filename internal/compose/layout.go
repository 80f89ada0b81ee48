package compose

import (
	"errors"
	"fmt"
	"path"
	"slices"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/kustomize"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// layout is an artifact's tree while includes are laid over one another.
type layout struct {
	files map[string]tree.File
	// dirs counts the files at any depth below each directory but the root.
	dirs map[string]int
	// size is the bytes of all files, which may share them in memory but not in the layer.
	size   int64
	parser *yamldoc.Parser
}

func newLayout(parser *yamldoc.Parser) *layout {
	return &layout{files: map[string]tree.File{}, dirs: map[string]int{}, parser: parser}
}

func (l *layout) has(name string) bool {
	_, isFile := l.files[name]
	return isFile || l.dirs[name] > 0
}

// File and IsDir make a layout a kustomize.Files.
func (l *layout) File(name string) (tree.File, bool) {
	f, ok := l.files[name]
	return f, ok
}

func (l *layout) IsDir(name string) bool { return name == "." || l.dirs[name] > 0 }

// kustomized returns, sorted, the directories that hold a kustomization.
func (l *layout) kustomized() []string {
	var dirs []string
	for name := range l.files {
		if kustomize.IsKustomization(name) {
			dirs = append(dirs, path.Dir(name))
		}
	}
	slices.Sort(dirs)
	return dirs
}

// graph returns that of the kustomizations in dirs.
func (l *layout) graph(dirs []string) *kustomize.Graph {
	g := kustomize.NewGraph(l, l.parser)
	for _, dir := range dirs {
		g.Add(dir)
	}
	return g
}

// add lays files over the earlier ones, and returns every conflict that policy leaves.
func (l *layout) add(files []tree.File, policy config.Conflict) error {
	var errs []error
	reported := map[string]bool{}
	for _, f := range files {
		at, earlier := l.inTheWay(f.Path)
		sameKind := len(earlier) > 0 && earlier[0].Path == f.Path
		switch {
		case len(earlier) == 0 || policy == config.ConflictOverwrite:
			for _, old := range earlier {
				l.remove(old.Path)
			}
			l.put(f)
		case policy == config.ConflictKeep, sameKind && sameContent(earlier[0], f), reported[at]:
		case !sameKind:
			reported[at] = true
			errs = append(errs, kindConflict(at, earlier[0], f))
		case policy == config.ConflictMerge:
			merged, err := merge(earlier[0], f, l.parser)
			errs = append(errs, err)
			if err == nil {
				l.remove(f.Path)
				l.put(merged)
			}
		default:
			errs = append(errs, report.Errorf(report.RuleConflict, report.Place{},
				"two different files land on %s: %s and %s", f.Path, earlier[0].Origin, f.Origin).
				Fix("change toPath, ignore one of them, or set onConflict to overwrite, keep or merge"))
		}
	}
	const subject = "the artifact"
	limits := l.parser.Limits()
	errs = append(errs, limits.Check(limit.Files, int64(len(l.files)+len(l.dirs)), subject), limits.Check(limit.UnpackedSize, l.size, subject))
	return errors.Join(errs...)
}

// inTheWay returns the files that keep a file from name, and the path that they
// dispute: name itself, or a directory above it that is a file already.
func (l *layout) inTheWay(name string) (string, []tree.File) {
	for at := name; at != "."; at = path.Dir(at) {
		if f, ok := l.files[at]; ok {
			return at, []tree.File{f}
		}
	}
	var below []tree.File
	if l.dirs[name] > 0 {
		for _, f := range l.files {
			if tree.Within(name, f.Path) {
				below = append(below, f)
			}
		}
		slices.SortFunc(below, byPath)
	}
	return name, below
}

func (l *layout) put(f tree.File) {
	l.files[f.Path] = f
	l.size += int64(len(f.Data))
	for dir := range parents(f.Path) {
		l.dirs[dir]++
	}
}

func (l *layout) remove(name string) {
	l.size -= int64(len(l.files[name].Data))
	delete(l.files, name)
	for dir := range parents(name) {
		l.dirs[dir]--
		if l.dirs[dir] == 0 {
			delete(l.dirs, dir)
		}
	}
}

func kindConflict(at string, file, inDir tree.File) error {
	if file.Path != at {
		file, inDir = inDir, file
	}
	return report.Errorf(report.RuleConflict, report.Place{},
		"%s is both a file, from %s, and a directory, from %s", at, file.Origin, inDir.Origin).
		Fix("change toPath, ignore one of them, or set onConflict to overwrite or keep")
}

// merge returns over with the values of base beneath its own.
func merge(base, over tree.File, parser *yamldoc.Parser) (tree.File, error) {
	fail := func(cause error) (tree.File, error) {
		return tree.File{}, report.Errorf(report.RuleConflict, report.Place{},
			"cannot merge %s into %s at %s: %w", over.Origin, base.Origin, over.Path, cause).
			Fix("%s", yamldoc.RemedyFor(cause,
				"merge takes plain, single-document YAML maps: set onConflict to overwrite or keep, or give one file another path"))
	}
	if !kustomize.IsYAML(over.Path) {
		return fail(errors.New("it is not a .yaml or .yml file"))
	}
	var values [2]*yamldoc.Values
	var err error
	for i, f := range []tree.File{base, over} {
		if values[i], err = parser.ParseValues(f.Data); err != nil {
			return fail(fmt.Errorf("%s: %w", f.Origin, err))
		}
	}
	if over.Data, err = yamldoc.Merge(values[0], values[1]); err != nil {
		return fail(err)
	}
	return over, nil
}
