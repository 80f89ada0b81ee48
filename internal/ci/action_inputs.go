package ci

import (
	"errors"
	"os"
	"slices"
	"strings"

	"github.com/fluxpack/fluxpack/internal/oci/ociref"
	"github.com/fluxpack/fluxpack/internal/report"
)

// inputKind says how an input becomes arguments.
type inputKind int

const (
	// special inputs have code of their own.
	special inputKind = iota
	// single and boolean inputs are the flag of the same name.
	single
	boolean
	// list inputs give the flag of the same name once for each item.
	list
)

// An actionInput is an input of action.yml that describes the command line.
type actionInput struct {
	name string
	kind inputKind
	// flags has those of which a command needs one to take the input. The default is the input's own name.
	flags []string
}

var actionInputs = []actionInput{
	{name: "config", kind: single},
	{name: "artifacts", flags: []string{"config"}},
	{name: "tags", flags: []string{"tag"}},
	{name: "url", flags: []string{"url", "creds"}},
	{name: "path", kind: single},
	{name: "split", kind: boolean},
	{name: "config-version", kind: single},
	{name: "kubernetes", kind: single},
	{name: "error", kind: list},
	{name: "warn", kind: list},
	{name: "sign-key"},
	{name: "sign-password", flags: []string{"sign-key"}},
	{name: "keyless", kind: boolean},
	{name: "comment", kind: boolean},
	{name: "from", kind: single},
	{name: "base", kind: single},
	{name: "only-new", kind: boolean},
	{name: "dry-run", kind: boolean},
	{name: "keep-going", kind: boolean},
	{name: "allow-overwrite", kind: boolean},
	{name: "allow-older", kind: boolean},
	{name: "allow-delete", kind: boolean},
	// Every command has --config, so these are refused only where there is no command.
	{name: "username", flags: []string{"config"}},
	{name: "password", flags: []string{"config"}},
	{name: "registry", flags: []string{"config"}},
	{name: "args", flags: []string{"config"}},
	{name: "output-file", flags: []string{"config"}},
}

func (in actionInput) appliesTo(c Command) bool {
	if in.flags == nil {
		return c.has(in.name)
	}
	return slices.ContainsFunc(in.flags, c.has)
}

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
		item = strings.TrimSpace(item)
		if item != "" {
			items = append(items, item)
		}
	}
	return items
}

// actionArgs returns the command line that the inputs other than args describe. A value
// is joined to its flag, so that none can pass for another flag.
func (e Env) actionArgs(program Program, command Command) ([]string, error) {
	args, errs := strings.Fields(command.Name), []error(nil)
	for _, in := range actionInputs {
		switch value := e.input(in.name); {
		case value == "", in.kind == boolean && value == "false":
		case in.kind == boolean && value != "true":
			errs = append(errs, report.Usagef("the input %s cannot be %q", in.name, value).Fix("write true or false"))
		case command.Name == NoCommand:
			errs = append(errs, report.Usagef("the input %s does not apply where command is %s", in.name, NoCommand).
				Fix("leave it out: later steps do not get it, and log in by themselves"))
		case !in.appliesTo(command):
			errs = append(errs, report.Usagef("the input %s does not apply to %s", in.name, command.Name).
				Fix("leave it out; it is for %s", strings.Join(program.names(in.appliesTo), ", ")))
		case in.kind == list:
			for _, item := range e.inputList(in.name, "\n,") {
				args = append(args, "--"+in.name+"="+item)
			}
		case in.kind != special:
			args = append(args, "--"+in.name+"="+value)
		}
	}
	if len(errs) > 0 {
		return nil, errors.Join(errs...)
	}
	tags, errTags := e.tagArgs(command)
	key, errKey := e.signKeyArgs()
	targets, errTargets := e.targetArgs(command)
	return slices.Concat(args, tags, key, targets), errors.Join(errTags, errKey, errTargets)
}

func (e Env) tagArgs(command Command) ([]string, error) {
	var args []string
	for _, tag := range e.inputList("tags", "\n,") {
		args = append(args, "--tag="+tag)
	}
	switch {
	case len(args) == 0 && e.input("tags") != "":
		// Separators alone, as between unset variables, must not lead to the watched tag.
		return nil, report.Usagef("the input tags has separators, but no tag").Fix("check the variables in it")
	case len(args) > 1 && command.Name == "diff":
		return nil, report.Usagef("diff compares with one tag, but the input tags has %d", len(args)).Fix("name the tag that clusters watch")
	case len(args) > 1 && !slices.Contains(command.Lists, "tag"):
		return nil, report.Usagef("%s takes one tag, but the input tags has %d", command.Name, len(args)).
			Fix("give each tag a step of its own")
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
func (e Env) targetArgs(command Command) ([]string, error) {
	names, hasURL, hasPath := e.inputList("artifacts", "\n,"), e.input("url") != "", e.input("path") != ""
	switch {
	case len(names) == 0 && e.input("artifacts") != "":
		return nil, report.Usagef("the input artifacts has separators, but no name").Fix("check the variables in it")
	case hasURL && command.has("url"):
		return append([]string{"--url=" + e.lowerURL()}, names...), checkNames(names)
	case len(names) > 0 && (hasURL || hasPath):
		return nil, report.Usagef("the input artifacts selects from a config, but url and path stand in for one").
			Fix("leave out one or the other")
	case hasPath && !hasURL && command.Name != "check" && command.Name != "objects" && e.input("base") == "":
		return nil, report.Usagef("the input path needs url").Fix("add url: oci://HOST/REPO:TAG")
	case hasURL && !hasPath && command.has("path"):
		return nil, report.Usagef("the input url needs path").Fix("add path with the directory to pack")
	case hasURL:
		ref, err := e.inputURL()
		return []string{ref.URL()}, err
	}
	return names, checkNames(names)
}

func checkNames(names []string) error {
	for _, name := range names {
		if strings.HasPrefix(name, "-") || strings.Contains(name, "/") {
			return report.Usagef("the input artifacts takes only names and globs").Fix("put an address in url, and flags in args")
		}
	}
	return nil
}

// inputURL parses the input url as the address of an artifact.
func (e Env) inputURL() (ociref.Ref, error) {
	ref, err := ociref.Parse(e.lowerURL())
	if err != nil {
		return ref, report.Usagef("the input url: %w", err)
	}
	return ref, nil
}

// lowerURL returns the input url, with an OCI repository in lower case. GitHub keeps the
// capitals of an owner's name, which registries refuse in a repository but tell apart in a tag.
func (e Env) lowerURL() string {
	url := e.input("url")
	if !strings.HasPrefix(strings.ToLower(url), ociref.Scheme) {
		return url
	}
	end := strings.LastIndex(url, "/") + 1
	if i := strings.IndexAny(url[end:], ":@"); i >= 0 {
		end += i
	} else {
		end = len(url)
	}
	return strings.ToLower(url[:end]) + url[end:]
}
