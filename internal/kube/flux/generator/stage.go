package generator

import (
	"bytes"
	"cmp"
	"path"
	"slices"
	"strings"

	"helm.sh/helm/v4/pkg/chart/v2/loader"
	"sigs.k8s.io/yaml"

	"github.com/fluxpack/fluxpack/internal/files/archive"
	"github.com/fluxpack/fluxpack/internal/files/ignore"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
	"github.com/fluxpack/fluxpack/internal/kube/yamldoc"
	"github.com/fluxpack/fluxpack/internal/report"
)

// stage is the directory that the copies of one artifact fill.
type stage struct {
	parser *yamldoc.Parser
	files  map[string]stagedFile
	dirs   map[string]bool
	read   []Input
	// written and unpacked count what all copies have put there.
	written, unpacked *limit.Meter
}

type stagedFile struct {
	tree.File
	from []Input
}

func newStage(parser *yamldoc.Parser) *stage {
	const subject = "the generated artifact"
	return &stage{
		parser: parser, files: map[string]stagedFile{}, dirs: map[string]bool{".": true},
		written: parser.Limits().Meter(limit.Files, subject), unpacked: parser.Limits().Meter(limit.UnpackedSize, subject),
	}
}

func (s *stage) makeDir(dir string) *Fault {
	if tree.Escapes(dir) {
		return faultf("to", "write @artifact/PATH", "leaves the artifact")
	}
	for ; !s.dirs[dir]; dir = path.Dir(dir) {
		if _, isFile := s.files[dir]; isFile {
			return faultf("to", "choose another target", "needs the directory %s, where an earlier copy has put a file", dir)
		}
		s.dirs[dir] = true
	}
	return nil
}

// put stores f under another name. The file keeps its origin.
func (s *stage) put(name string, f tree.File, from Input) *Fault {
	s.read = append(s.read, from)
	if err := s.written.Take(1); err != nil {
		return pastLimit(err)
	}
	if s.dirs[name] {
		return faultf("to", "choose another target", "puts a file at %s, where an earlier copy has put a directory", name)
	}
	if fault := s.makeDir(path.Dir(name)); fault != nil {
		return fault
	}
	f.Path, f.Origin.Path = name, cmp.Or(f.Origin.Path, f.Path)
	s.files[name] = stagedFile{f, []Input{from}}
	return nil
}

// merge lays f over a staged file, as Helm merges values. All the documents of each become one map.
func (s *stage) merge(name string, f tree.File, from Input) *Fault {
	s.read = append(s.read, from)
	base, merged := s.files[name], map[string]any{}
	for _, part := range []tree.File{base.File, f} {
		if hazard := s.hazardIn(part.Data); hazard != nil {
			return pastLimit(hazard)
		}
		// The error's own words may quote a secret.
		values, err := loader.LoadValues(bytes.NewReader(part.Data))
		if err != nil {
			return faultf("strategy", "correct the file, or overwrite it",
				"is Merge, and %s is not a YAML map", cmp.Or(part.Origin.Path, part.Path))
		}
		merged = loader.MergeMaps(merged, values)
	}
	base.Data, _ = yaml.Marshal(merged) // it was read from JSON
	base.from = append(slices.Clip(base.from), from)
	s.files[name] = base
	return nil
}

// hazardIn returns what in a YAML text could exhaust this process if another parser read it.
func (s *stage) hazardIn(data []byte) error {
	for _, doc := range s.parser.Parse(data).Documents {
		if doc.Fault != nil && doc.Fault.Hazard != nil {
			return doc.Fault.Hazard
		}
	}
	return nil
}

func pastLimit(err error) *Fault {
	finding := report.Findings(err)[0]
	fault := faultf("from", finding.Remedy, "takes too much: %s", finding.Message)
	fault.Rule = report.RuleLimit
	return fault
}

func isTarball(name string) bool {
	name = strings.ToLower(name)
	return strings.HasSuffix(name, ".tar.gz") || strings.HasSuffix(name, ".tgz")
}

// extract unpacks an archive into the copy's target. Excludes do not look inside it.
func (c copying) extract(name string) *Fault {
	const remedy = "pack only files and directories, with tar and gzip"
	tarball, _ := c.source.File(name)
	index, err := archive.Unpack(tarball.Data, c.Parser.Limits())
	if err == nil {
		entries, size := index.Size()
		err = cmp.Or(c.written.Take(entries), c.unpacked.Take(size))
	}
	if report.IsLimit(err) {
		return pastLimit(err)
	}
	if err != nil {
		return faultf("from", remedy, "takes %s, which cannot be unpacked: %v", name, err)
	}
	for dirs := []string{"."}; len(dirs) > 0; dirs = dirs[1:] {
		fault := c.makeDir(path.Join(".", c.to, dirs[0]))
		entries, _ := index.List(dirs[0]) // it is a directory
		for _, e := range entries {
			switch inside := path.Join(dirs[0], e.Name); {
			case fault != nil:
			case e.Kind == tree.KindDir:
				dirs = append(dirs, inside)
			case e.Kind == tree.KindFile:
				f := tree.File{Path: name, Executable: e.Executable, Origin: tarball.Origin}
				f.Data, _ = index.Read(inside) // it is a file
				fault = c.put(path.Join(".", c.to, inside), f, Input{c.alias, name})
			default:
				fault = faultf("from", remedy, "takes %s, in which %s is no regular file", name, inside)
			}
		}
		if fault != nil {
			return fault
		}
	}
	return nil
}

// finish gives a result the staged files, but for those that Flux's default rules ignore. No .sourceignore counts here.
func (s *stage) finish(result *Result) {
	result.From, result.Dropped = map[string][]Input{}, map[string]ignore.Rule{}
	var files []tree.File
	var dirs []string
	for name, f := range s.files {
		if rule, hides := ignore.Defaults().Hides(name, false); hides {
			result.Dropped[name] = rule
		} else {
			files, result.From[name] = append(files, f.File), f.from
		}
	}
	for dir := range s.dirs {
		if _, hides := ignore.Defaults().Hides(dir, true); !hides {
			dirs = append(dirs, dir)
		}
	}
	var err error
	if result.Files, err = tree.New(files, dirs...); err != nil {
		result.Faults = append(result.Faults, *faultf("copy", "choose another target", "gives an artifact that Flux cannot unpack: %v", err))
	}
}
