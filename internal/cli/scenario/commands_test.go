package scenario

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fluxpack/fluxpack/internal/report"
)

var commands = map[string]func(ts *testscript.TestScript, neg bool, args []string){
	"exits":     cmdExits,
	"json":      cmdJSON,
	"jsonenv":   cmdJSONEnv,
	"effects":   cmdEffects,
	"foreign":   cmdForeign,
	"edit":      cmdEdit,
	"repeat":    cmdRepeat,
	"files":     cmdFiles,
	"copydir":   cmdCopyDir,
	"expand":    cmdExpand,
	"registry":  cmdRegistry,
	"hosted":    cmdHosted,
	"pullonly":  cmdPullOnly,
	"nosigning": cmdNoSigning,
	"writes":    cmdWrites,
	"tagged":    cmdTagged,
	"gitserver": cmdGitServer,
	"helmrepo":  cmdHelmRepo,
	"helmpush":  cmdHelmPush,
	"shutdown":  cmdShutdown,
	"bucket":    cmdBucket,
	"cosignkey": cmdCosignKey,
	"agekey":    cmdAgeKey,
	"sigstore":  cmdSigstore,
	"forge":     cmdForge,
	"comments":  cmdComments,
	"releases":  cmdReleases,
	"blobs":     cmdBlobs,
	"refuse":    cmdRefuse,
	"pause":     cmdPause,
	"await":     cmdAwait,
}

func usage(ts *testscript.TestScript, ok bool, text string) {
	if !ok {
		ts.Fatalf("usage: %s", text)
	}
}

// exits CODE PROGRAM ARG... is exec with an exact exit code.
func cmdExits(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) >= 2, "exits CODE PROGRAM ARG...")
	code := 0
	err := ts.Exec(args[1], args[2:]...)
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code = exit.ExitCode()
	} else {
		ts.Check(err)
	}
	if strconv.Itoa(code) != args[0] {
		ts.Fatalf("exit code %d, want %s", code, args[0])
	}
}

// lookup returns the value at a dotted path of the JSON document on stdout.
// A number indexes a list, and # is its length.
func lookup(ts *testscript.TestScript, path string) (string, bool) {
	value := json.RawMessage(ts.ReadFile("stdout"))
	if !json.Valid(value) {
		ts.Fatalf("stdout is not one JSON document")
	}
	for step := range strings.SplitSeq(path, ".") {
		var list []json.RawMessage
		var object map[string]json.RawMessage
		i, err := strconv.Atoi(step)
		switch isList := json.Unmarshal(value, &list) == nil; {
		case isList && step == "#":
			return strconv.Itoa(len(list)), true
		case isList && err == nil && i < len(list):
			value = list[i]
		case json.Unmarshal(value, &object) == nil && object[step] != nil:
			value = object[step]
		default:
			return "", false
		}
	}
	var text string
	if json.Unmarshal(value, &text) != nil {
		text = string(value)
	}
	return text, true
}

// [!] json PATH [REGEXP] asserts that a value exists, and that REGEXP matches all of it.
func cmdJSON(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, len(args) == 1 || len(args) == 2, "[!] json PATH [REGEXP]")
	value, ok := lookup(ts, args[0])
	if len(args) == 2 {
		if !ok {
			ts.Fatalf("there is no %s", args[0])
		}
		ok = regexp.MustCompile(`(?s)^(?:` + args[1] + `)$`).MatchString(value)
	}
	if ok == neg {
		ts.Fatalf("%s is %q", args[0], value)
	}
}

// jsonenv VARIABLE PATH saves a value.
func cmdJSONEnv(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 2, "jsonenv VARIABLE PATH")
	value, ok := lookup(ts, args[1])
	if !ok {
		ts.Fatalf("there is no %s", args[1])
	}
	ts.Setenv(args[0], value)
}

// files DIR PATH... asserts that DIR holds exactly these files, in walking order.
func cmdFiles(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) >= 1, "files DIR PATH...")
	if got, want := fmt.Sprint(filesIn(ts, args[0])), fmt.Sprint(args[1:]); got != want {
		ts.Fatalf("%s holds\n%s\nwant\n%s", args[0], got, want)
	}
}

func filesIn(ts *testscript.TestScript, dir string) []string {
	var names []string
	ts.Check(fs.WalkDir(os.DirFS(ts.MkAbs(dir)), ".", func(name string, e fs.DirEntry, err error) error {
		if err == nil && !e.IsDir() {
			names = append(names, name)
		}
		return err
	}))
	return names
}

// copydir FROM TO copies a tree.
func cmdCopyDir(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 2, "copydir FROM TO")
	ts.Check(os.CopyFS(ts.MkAbs(args[1]), os.DirFS(ts.MkAbs(args[0]))))
}

// expand FILE... replaces each @NAME@ in the files with that variable's value.
func cmdExpand(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) >= 1, "expand FILE...")
	for _, name := range args {
		text := regexp.MustCompile(`@[A-Z_0-9]+@`).ReplaceAllStringFunc(ts.ReadFile(name), func(m string) string {
			return ts.Getenv(strings.Trim(m, "@"))
		})
		ts.Check(os.WriteFile(ts.MkAbs(name), []byte(text), 0o600))
	}
}

// effects ARTIFACT [EFFECT:OBJECT...] asserts that the report on stdout gives an artifact exactly these effects.
func cmdEffects(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) >= 1, "effects ARTIFACT [EFFECT:OBJECT...]")
	var rep report.Report
	ts.Check(json.Unmarshal([]byte(ts.ReadFile("stdout")), &rep))
	i := slices.IndexFunc(rep.Artifacts, func(a *report.Artifact) bool { return a.Name == args[0] })
	if i < 0 {
		ts.Fatalf("the report has no artifact %s", args[0])
	}
	var got []string
	for _, e := range rep.Artifacts[i].Effects {
		got = append(got, string(e.Effect)+":"+e.Object)
	}
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(args[1:]))) {
		ts.Fatalf("the effects are %s", strings.Join(got, " "))
	}
}

// edit FILE OLD NEW replaces a text, which must occur, wherever it does.
func cmdEdit(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 3, "edit FILE OLD NEW")
	text := ts.ReadFile(args[0])
	if !strings.Contains(text, args[1]) {
		ts.Fatalf("%s does not have %q", args[0], args[1])
	}
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(strings.ReplaceAll(text, args[1], args[2])), 0o600))
}

// repeat COUNT TEMPLATE FILE writes the template that many times, as YAML documents.
// A # in the template or in the file's name stands for the number of the copy.
func cmdRepeat(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 3, "repeat COUNT TEMPLATE FILE")
	count, err := strconv.Atoi(args[0])
	ts.Check(err)
	texts := map[string]string{}
	for i := range count {
		number := strconv.Itoa(i + 1)
		texts[ts.MkAbs(strings.ReplaceAll(args[2], "#", number))] += "---\n" + strings.ReplaceAll(ts.ReadFile(args[1]), "#", number)
	}
	for name, text := range texts {
		ts.Check(os.MkdirAll(filepath.Dir(name), 0o700))
		ts.Check(os.WriteFile(name, []byte(text), 0o600))
	}
}
