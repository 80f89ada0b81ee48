package cli

import (
	"cmp"
	"slices"
	"strings"

	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/transport"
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
		err = report.Usagef("an address stands alone, but there are %d arguments", len(args)).Fix("give the directory with --path")
	case hasAddress:
		f.Ignore = slices.Concat(f.Ignore, f.addIgnore)
		f.Defaults, _ = config.DefaultsOf(cmp.Or(a.configVersion, 1)) // the flag was validated
		target, err = untilStopped(a, func() (pipeline.StandIn, error) {
			return pipeline.NewStandIn(args[0], f.PathOptions, a.In, a.limits)
		})
		if err == nil && a.configGiven {
			target.Config.Registries, err = a.loadRegistries()
		}
		if err == nil && target.Dir != "" {
			a.job.SourceDirs = map[string]string{"": target.Dir}
		}
		args = nil
	case f.describesFiles():
		err = report.Usagef("--path, --split, --ignore-paths and --resolve-symlinks need an address").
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

// stampFlags override what goes into each manifest.
type stampFlags struct {
	pipeline.Stamp
	annotations []string
}

func (f *stampFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.Source, "source", "", "`URL` to record as the source (default: the checkout's origin)")
	flags.StringVar(&f.Revision, "revision", "", "`revision` to record, as REF@sha1:COMMIT (default: the checkout's)")
	flags.StringArrayVarP(&f.annotations, "annotations", "a", nil, "`key=value` to add to the manifest; repeatable")
	flags.BoolVar(&f.Epoch, "reproducible", false, "record the Unix epoch as the creation time, not the commit's time")
	flags.StringVar(&f.MediaTypes, "media-types", "", "`set` of media types: flux, or oci for a registry that refuses those (default flux)")
}

func (f stampFlags) stamp() (pipeline.Stamp, error) {
	s := f.Stamp
	if !slices.Contains([]string{"", config.MediaTypesFlux, config.MediaTypesOCI}, s.MediaTypes) {
		return s, report.Usagef("--media-types cannot be %q", s.MediaTypes).Fix("use flux or oci")
	}
	// The usual value is `git config remote.origin.url`, which in CI holds a token.
	s.Source = transport.Redact(s.Source)
	s.Annotations = map[string]string{}
	for _, pair := range f.annotations {
		key, value, ok := strings.Cut(pair, "=")
		if !ok || key == "" {
			return s, report.Usagef("annotation %q is not key=value", pair)
		}
		s.Annotations[key] = value
	}
	return s, nil
}
