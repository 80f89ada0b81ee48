package cli

import (
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/pipeline"
)

// targetFlags choose what to publish: artifacts of the config, or one that an
// address and these flags describe.
type targetFlags struct {
	registry registryFlags
	pipeline.PathOptions
	addIgnore []string
}

func (f *targetFlags) register(flags *pflag.FlagSet) {
	f.registry.register(flags)
	flags.StringVarP(&f.Path, "path", "f", "", "with an address: the `directory` or file to pack, or - for stdin")
	flags.BoolVar(&f.Split, "split", false, "with an address: give each manifest file a directory of its own")
	flags.StringSliceVar(&f.Ignore, "ignore-paths", nil, "with an address: gitignore `patterns` to add to the defaults")
	flags.StringSliceVar(&f.addIgnore, "add-ignore-paths", nil, "the same `patterns` as --ignore-paths")
	flags.BoolVar(&f.FollowLinks, "resolve-symlinks", false, "with an address: also follow links that lead out of --path")
}

func (f targetFlags) describesFiles() bool {
	return f.Path != "" || f.Split || f.FollowLinks || len(f.Ignore)+len(f.addIgnore) > 0
}

// isAddress tells a reference, even a mistyped one, from an artifact's name.
func isAddress(arg string) bool { return strings.Contains(arg, "/") }

// withoutFluxNoun lets the arguments of `flux push artifact oci://…` and of
// `flux diff artifact oci://…` run unedited.
func withoutFluxNoun(args []string) []string {
	if len(args) == 2 && args[0] == "artifact" && isAddress(args[1]) {
		return args[1:]
	}
	return args
}

// targetRequest returns the request for args, which are names or one address.
func (a *app) targetRequest(args []string, f targetFlags) (req pipeline.Request, err error) {
	var target pipeline.StandIn
	switch hasAddress := slices.ContainsFunc(args, isAddress); {
	case hasAddress && len(args) > 1:
		err = usagef("an address stands alone, but there are %d arguments", len(args)).Fix("give the directory with --path")
	case hasAddress:
		f.Ignore = slices.Concat(f.Ignore, f.addIgnore)
		target, err = pipeline.NewStandIn(args[0], f.PathOptions, a.In, a.limits)
		if err == nil && a.configGiven {
			target.Config.Registries, err = a.loadRegistries()
		}
		if err == nil && target.Dir != "" {
			a.job.SourceDirs = map[string]string{"": target.Dir}
		}
		args = nil
	case f.describesFiles():
		err = usagef("--path, --split, --ignore-paths and --resolve-symlinks need an address").
			Fix("add oci://HOST/REPO:TAG, or set them in the config's includes")
	default:
		target.Config, err = a.loadConfig()
	}
	if err != nil {
		return req, err
	}
	client, err := a.client(target.Config.Registries, f.registry, artifactHosts(target.Config)...)
	req = a.request(target.Config, args, client)
	req.Files = target.Files
	return req, err
}
