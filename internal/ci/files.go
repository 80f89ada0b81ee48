package ci

import (
	"bytes"
	"cmp"
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/atomicfile"
	"github.com/fluxpack/fluxpack/internal/files/output"
	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/report"
)

// ReportFiles are the files that a run writes for its pipeline. An empty path is not written.
type ReportFiles struct{ Report, Dotenv, CodeQuality string }

type reportFile struct {
	flag string
	path *string
	// earlier matches what an earlier run wrote, which alone may be replaced.
	earlier *regexp.Regexp
}

var (
	earlierReport  = regexp.MustCompile(`(?s)\A\{.*"artifacts": ?\[.*"findings": ?\[`)
	earlierDotenv  = regexp.MustCompile(`\A(FLUXPACK_(DIGEST|URL|CHANGED|CONTENT_CHANGED)=.*\n)+\z`)
	earlierQuality = regexp.MustCompile(`(?s)\A\[(\]\s*\z|.*"check_name": "fluxpack/)`)
)

func (f *ReportFiles) all() []reportFile {
	return []reportFile{
		{"report", &f.Report, earlierReport}, {"dotenv", &f.Dotenv, earlierDotenv}, {"code-quality", &f.CodeQuality, earlierQuality},
	}
}

// Paths lists the files, with "" for each that is not written.
func (f *ReportFiles) Paths() []string { return []string{f.Report, f.Dotenv, f.CodeQuality} }

// Claim makes sure that each file can be written, before the run does what
// it would have to report. It forgets those that cannot.
func (f *ReportFiles) Claim() error {
	var errs []error
	owners := map[string]string{}
	for _, file := range f.all() {
		if *file.path == "" {
			continue
		}
		err := file.claim()
		resolved, _ := realPath(*file.path)
		if other := owners[resolved]; err == nil && other != "" && resolved != os.DevNull {
			err = report.Usagef("--%s and --%s name the same file", other, file.flag).Fix("give each its own")
		}
		owners[resolved] = file.flag
		if err != nil {
			errs, *file.path = append(errs, err), ""
		}
	}
	return errors.Join(errs...)
}

// Spare refuses, and forgets, each file that is one of inputs. An earlier report
// may be replaced, but not the one that a promotion needs in order to run again.
func (f *ReportFiles) Spare(inputs []os.FileInfo, which string) error {
	var errs []error
	for _, file := range f.all() {
		own, err := os.Stat(*file.path)
		if err == nil && slices.ContainsFunc(inputs, func(input os.FileInfo) bool { return os.SameFile(input, own) }) {
			errs = append(errs, report.Usagef("--%s would overwrite %s, which %s", file.flag, *file.path, which).Fix("name another file"))
			*file.path = ""
		}
	}
	return errors.Join(errs...)
}

// RegularFiles returns the regular files that exist under any of the names.
func RegularFiles(names ...string) []os.FileInfo {
	var files []os.FileInfo
	for _, name := range names {
		if info, err := os.Stat(name); err == nil && info.Mode().IsRegular() {
			files = append(files, info)
		}
	}
	return files
}

func (f reportFile) claim() error {
	path := *f.path
	switch info, err := os.Stat(path); {
	case err != nil || info.IsDir():
	case !info.Mode().IsRegular():
		return nil // opening a pipe would wait for its reader
	case info.Size() > 0:
		if data, err := os.ReadFile(path); err != nil || !f.earlier.Match(data) {
			return report.Errorf(report.RuleOutput, report.Place{}, "--%s would overwrite %s, which holds something else", f.flag, path).
				Fix("name another file, or delete this one")
		}
	}
	if err := os.MkdirAll(filepath.Dir(path), 0o777); err != nil {
		return f.failure(err)
	}
	output.HideFromGit(path)
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE, 0o666)
	if err != nil {
		return f.failure(err)
	}
	return f.failure(file.Close())
}

func (f reportFile) failure(err error) error {
	if err == nil {
		return nil
	}
	return report.CannotWrite("the file of --"+f.flag+", "+*f.path, err, "name a file that can be written")
}

// WriteFiles writes each of the job's report files that it can claim.
func (j *Job) WriteFiles(rep *report.Report) error {
	const root = "CI_PROJECT_DIR"
	writers := map[*string]func(io.Writer) error{
		&j.Files.Report: func(w io.Writer) error { return writeJSON(w, rep) },
		&j.Files.Dotenv: func(w io.Writer) error { return WriteDotenv(w, rep) },
		&j.Files.CodeQuality: func(w io.Writer) error {
			fallback := cmp.Or(checkoutPath(j.Env.Get(root), j.ConfigFile), j.Env.Get("CI_CONFIG_PATH"), config.DefaultFile)
			return WriteCodeQuality(w, j.problems(root), fallback)
		},
	}
	errs := []error{j.Files.Claim()}
	for _, file := range j.Files.all() {
		if *file.path == "" {
			continue
		}
		var content bytes.Buffer
		err := writers[file.path](&content)
		if err == nil {
			err = atomicfile.Overwrite(*file.path, content.Bytes())
		}
		errs = append(errs, file.failure(err))
	}
	return errors.Join(errs...)
}

// ReadReport reads the report that an earlier run saved.
func ReadReport(file string) (*report.Report, error) {
	data, err := os.ReadFile(file)
	if err != nil {
		return nil, report.Usagef("cannot read the report: %w", err)
	}
	// PowerShell's redirection saves it as UTF-16.
	lines, err := textfile.Lines(data)
	saved := report.New()
	if err != nil || json.Unmarshal([]byte(strings.Join(lines, "\n")), saved) != nil || slices.Contains(saved.Artifacts, nil) {
		return nil, report.Usagef("%s is not a JSON report", file).Fix("save only stdout: fluxpack push -o json > %s", file)
	}
	return saved, nil
}

// ReportHosts returns the hosts that a saved report's artifacts are on.
func ReportHosts(saved *report.Report) []string {
	var hosts []string
	for _, artifact := range saved.Artifacts {
		host, _, _ := strings.Cut(artifact.Repository, "/")
		hosts = append(hosts, host)
	}
	return hosts
}
