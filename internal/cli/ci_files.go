package cli

import (
	"bytes"
	"cmp"
	"errors"
	"io"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/ci"
	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/atomicfile"
	"github.com/fluxpack/fluxpack/internal/report"
)

// reportFiles are the files that a run writes for its pipeline. An empty path is not written.
type reportFiles struct{ report, dotenv, codeQuality string }

type reportFile struct {
	flag string
	path *string
	// earlier matches what an earlier run wrote, which alone may be replaced.
	earlier *regexp.Regexp
}

var (
	earlierReport  = regexp.MustCompile(`(?s)\A\{.*"artifacts": ?\[.*"findings": ?\[`)
	earlierDotenv  = regexp.MustCompile(`\A(FLUXPACK_(DIGEST|URL|CHANGED)=.*\n)+\z`)
	earlierQuality = regexp.MustCompile(`(?s)\A\[(\]\s*\z|.*"check_name": "fluxpack/)`)
)

func (f *reportFiles) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.report, "report", "", "also write the JSON report to this `file`")
	flags.StringVar(&f.dotenv, "dotenv", "", "write FLUXPACK_DIGEST, FLUXPACK_URL and FLUXPACK_CHANGED to this `file`, for GitLab")
	flags.StringVar(&f.codeQuality, "code-quality", "", "write the findings to this `file` as a GitLab Code Quality report")
}

func (f *reportFiles) all() []reportFile {
	return []reportFile{{"report", &f.report, earlierReport}, {"dotenv", &f.dotenv, earlierDotenv}, {"code-quality", &f.codeQuality, earlierQuality}}
}

func (f *reportFiles) paths() []string { return []string{f.report, f.dotenv, f.codeQuality} }

// recoverFrom finds the flags that parsing stopped before.
func (f *reportFiles) recoverFrom(args []string) {
	for _, file := range f.all() {
		for _, value := range flagValues(args, file.flag) {
			if !strings.HasPrefix(value, "-") {
				*file.path = value
			}
		}
	}
}

// claim makes sure that each file can be written, before the run does what
// it would have to report. It forgets those that cannot.
func (f *reportFiles) claim() error {
	var errs []error
	owners := map[string]string{}
	for _, file := range f.all() {
		if *file.path == "" {
			continue
		}
		err := file.claim()
		resolved, _ := realPath(*file.path)
		if other := owners[resolved]; err == nil && other != "" && resolved != os.DevNull {
			err = usagef("--%s and --%s name the same file", other, file.flag).Fix("give each its own")
		}
		if owners[resolved] = file.flag; err != nil {
			errs, *file.path = append(errs, err), ""
		}
	}
	return errors.Join(errs...)
}

// spare refuses, and forgets, each file that is one of inputs. An earlier report
// may be replaced, but not the one that a promotion needs in order to run again.
func (f *reportFiles) spare(inputs []os.FileInfo, which string) error {
	var errs []error
	for _, file := range f.all() {
		own, err := os.Stat(*file.path)
		if err == nil && slices.ContainsFunc(inputs, func(input os.FileInfo) bool { return os.SameFile(input, own) }) {
			errs = append(errs, usagef("--%s would overwrite %s, which %s", file.flag, *file.path, which).Fix("name another file"))
			*file.path = ""
		}
	}
	return errors.Join(errs...)
}

// givenIn returns the files that unparsed arguments name, other than as a report
// file. After a mistake nothing tells which words were meant as inputs, so all count.
func (f *reportFiles) givenIn(args []string) []os.FileInfo {
	var names []string
	for i := 0; i < len(args); i++ {
		flag, value, joined := strings.Cut(args[i], "=")
		switch own := slices.ContainsFunc(f.all(), func(file reportFile) bool { return flag == "--"+file.flag }); {
		case !own:
			names = append(names, args[i], value, strings.TrimPrefix(args[i], "-c"))
		case !joined:
			i++
		}
	}
	return regularFiles(names...)
}

// regularFiles leaves out the names that stand for anything else, or for nothing.
func regularFiles(names ...string) []os.FileInfo {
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

func (a *app) writeReportFiles(rep *report.Report) error {
	const root = "CI_PROJECT_DIR"
	files := &a.ci.files
	writers := map[*string]func(io.Writer) error{
		&files.report: func(w io.Writer) error { return ci.WriteReport(w, rep) },
		&files.dotenv: func(w io.Writer) error { return ci.WriteDotenv(w, rep) },
		&files.codeQuality: func(w io.Writer) error {
			fallback := cmp.Or(checkoutPath(os.Getenv(root), a.configFile), os.Getenv("CI_CONFIG_PATH"), config.DefaultFile)
			return ci.WriteCodeQuality(w, ci.Problems(a.ci.findings, a.locator(root)), fallback)
		},
	}
	var errs []error
	// A run that got as far as an artifact or a remote has understood its arguments.
	if a.exitCode == exitInvalid && len(rep.Artifacts) == 0 {
		errs = append(errs, files.spare(a.ci.inputs, "the command was also given to read"))
	}
	errs = append(errs, files.claim())
	for _, file := range files.all() {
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
