package ci

import (
	"cmp"
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// An actionInput is an input of action.yml that only some commands take.
type actionInput struct {
	name     string
	commands []string
	// flag says that the input is the flag of the same name.
	flag, boolean bool
	// list says that the flag of the same name is given once for each item of the input.
	list bool
}

var (
	actionCommands   = []string{"push", "diff", "check", "objects", "build", "promote"}
	packingCommands  = []string{"push", "diff", "check", "objects"}
	checkingCommands = []string{"push", "diff", "check", "objects", "build"}
	taggingCommands  = []string{"push", "promote"}
	restrictedInputs = []actionInput{
		{name: "tags", commands: []string{"push", "diff", "promote"}},
		{name: "url", commands: []string{"push", "diff", "check", "objects", "promote"}},
		{name: "path", commands: packingCommands, flag: true},
		{name: "split", commands: packingCommands, flag: true, boolean: true},
		{name: "config-version", commands: checkingCommands, flag: true},
		{name: "kubernetes", commands: checkingCommands, flag: true},
		{name: "error", commands: actionCommands, list: true},
		{name: "warn", commands: actionCommands, list: true},
		{name: "sign-key", commands: taggingCommands},
		{name: "sign-password", commands: taggingCommands},
		{name: "keyless", commands: taggingCommands, flag: true, boolean: true},
		{name: "comment", commands: []string{"diff"}, flag: true, boolean: true},
		{name: "from", commands: []string{"promote", "diff"}, flag: true},
		{name: "base", commands: []string{"diff", "check"}, flag: true},
		{name: "only-new", commands: []string{"push", "diff", "check"}, flag: true, boolean: true},
		{name: "dry-run", commands: taggingCommands, flag: true, boolean: true},
		{name: "keep-going", commands: []string{"push"}, flag: true, boolean: true},
		{name: "allow-overwrite", commands: taggingCommands, flag: true, boolean: true},
		{name: "allow-older", commands: taggingCommands, flag: true, boolean: true},
		{name: "allow-delete", commands: taggingCommands, flag: true, boolean: true},
	}
)

// inputVariable is the variable in which action.yml passes an input.
func inputVariable(name string) string {
	return "FLUXPACK_INPUT_" + strings.ToUpper(strings.ReplaceAll(name, "-", "_"))
}

// input returns an input without the space that YAML's block scalars leave around it.
func (e Env) input(name string) string { return strings.TrimSpace(e.Get(inputVariable(name))) }

// secretInput keeps spaces, which a password may begin or end with.
func (e Env) secretInput(name string) string {
	return strings.TrimRight(e.Get(inputVariable(name)), "\r\n")
}

// inputList splits an input at any of separators, and leaves out blank items.
func (e Env) inputList(name, separators string) []string {
	var items []string
	for item := range strings.FieldsFuncSeq(e.input(name), func(r rune) bool { return strings.ContainsRune(separators, r) }) {
		if item = strings.TrimSpace(item); item != "" {
			items = append(items, item)
		}
	}
	return items
}

// actionArgs returns the command line that the inputs other than args describe. A value
// is joined to its flag, so that none can pass for another flag.
func (e Env) actionArgs() ([]string, error) {
	command := cmp.Or(e.input("command"), "push")
	if !slices.Contains(actionCommands, command) {
		return nil, report.Usagef("the input command cannot be %q", command).Fix("use one of %s", strings.Join(actionCommands, ", "))
	}
	args, errs := []string{command}, []error(nil)
	for _, in := range restrictedInputs {
		switch value := e.input(in.name); {
		case value == "", in.boolean && value == "false":
		case in.boolean && value != "true":
			errs = append(errs, report.Usagef("the input %s cannot be %q", in.name, value).Fix("write true or false"))
		case !slices.Contains(in.commands, command):
			errs = append(errs, report.Usagef("the input %s does not apply to %s", in.name, command).
				Fix("leave it out; it is for %s", strings.Join(in.commands, ", ")))
		case in.list:
			for _, item := range e.inputList(in.name, "\n,") {
				args = append(args, "--"+in.name+"="+item)
			}
		case in.flag:
			args = append(args, "--"+in.name+"="+value)
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	if file := e.input("config"); file != "" {
		args = append(args, "--config="+file)
	}
	tags, errTags := e.tagArgs(command)
	key, errKey := e.signKeyArgs()
	targets, errTargets := e.targetArgs(command)
	return slices.Concat(args, tags, key, targets), errors.Join(errTags, errKey, errTargets)
}

func (e Env) tagArgs(command string) ([]string, error) {
	var args []string
	for _, tag := range e.inputList("tags", "\n,") {
		args = append(args, "--tag="+tag)
	}
	switch {
	case len(args) == 0 && e.input("tags") != "":
		// Separators alone, as between unset variables, must not lead to the watched tag.
		return nil, report.Usagef("the input tags has separators, but no tag").Fix("check the variables in it")
	case len(args) > 1 && command == "diff":
		return nil, report.Usagef("diff compares with one tag, but the input tags has %d", len(args)).Fix("name the tag that clusters watch")
	}
	return args, nil
}

func (e Env) signKeyArgs() ([]string, error) {
	switch key := e.input("sign-key"); {
	case key == "" && e.secretInput("sign-password") != "":
		return nil, report.Usagef("the input sign-password is set, but sign-key is empty").Fix("check that this job can read the key's secret")
	case key == "":
		return nil, nil
	case strings.Contains(key, "-----BEGIN "):
		return []string{"--sign-key=env://" + inputVariable("sign-key")}, nil
	default:
		// The cause would repeat what may be a mangled key.
		if _, err := os.Stat(key); err != nil {
			return nil, report.Usagef("the input sign-key is neither a PEM key nor the path of a file").
				Fix("pass the whole text of cosign.key, or check the path")
		}
		return []string{"--sign-key=" + key}, nil
	}
}

// targetArgs returns the names of the artifacts, or the address.
func (e Env) targetArgs(command string) ([]string, error) {
	names, hasURL, hasPath := e.inputList("artifacts", "\n,"), e.input("url") != "", e.input("path") != ""
	switch {
	case len(names) == 0 && e.input("artifacts") != "":
		return nil, report.Usagef("the input artifacts has separators, but no name").Fix("check the variables in it")
	case len(names) > 0 && (hasURL || hasPath):
		return nil, report.Usagef("the input artifacts selects from a config, but url and path stand in for one").
			Fix("leave out one or the other")
	case hasPath && !hasURL && command != "check" && command != "objects" && e.input("base") == "":
		return nil, report.Usagef("the input path needs url").Fix("add url: oci://HOST/REPO:TAG")
	case hasURL && !hasPath && command != "promote":
		return nil, report.Usagef("the input url needs path").Fix("add path with the directory to pack")
	case hasURL:
		ref, err := e.inputURL()
		return []string{ref.URL()}, err
	}
	for _, name := range names {
		if strings.HasPrefix(name, "-") || strings.Contains(name, "/") {
			return nil, report.Usagef("the input artifacts takes only names and globs").Fix("put an address in url, and flags in args")
		}
	}
	return names, nil
}

// inputURL parses the input url. GitHub keeps the capitals of an owner's name,
// which registries refuse in a repository but tell apart in a tag.
func (e Env) inputURL() (ociref.Ref, error) {
	url := e.input("url")
	end := strings.LastIndex(url, "/") + 1
	if i := strings.IndexAny(url[end:], ":@"); i >= 0 {
		end += i
	} else {
		end = len(url)
	}
	ref, err := ociref.Parse(strings.ToLower(url[:end]) + url[end:])
	if err != nil {
		return ref, report.Usagef("the input url: %w", err)
	}
	return ref, nil
}
