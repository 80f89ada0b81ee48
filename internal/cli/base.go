package cli

import (
	"cmp"

	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/pipeline"
	"github.com/fluxpack/fluxpack/internal/report"
)

// baseFlags choose a commit to compare with, and what its errors excuse.
type baseFlags struct {
	set      *pflag.FlagSet
	revision string
	onlyNew  bool
}

func (f *baseFlags) register(flags *pflag.FlagSet) {
	flags.StringVar(&f.revision, "base", "", "compare with this `commit` of the checkout, such as origin/main; needs no registry")
	registerOnlyNew(flags, &f.onlyNew)
	f.set = flags
}

func registerOnlyNew(flags *pflag.FlagSet, value *bool) {
	flags.BoolVar(value, "only-new", false, "only warn of an error that the version compared with has too, unless it is a secret")
}

// baseOf returns the commit that the flags name, or nil. In the Action, with orPullRequest set, the base of the job's
// pull request stands in for a missing --base.
func (a *app) baseOf(f baseFlags, req pipeline.Request, target targetFlags, orPullRequest bool) (*pipeline.Base, error) {
	revision, isStream := f.revision, req.Files != nil && a.job.SourceDirs == nil
	switch {
	case revision == "" && f.set.Changed("base"):
		return nil, report.Usagef("--base cannot be empty").Fix("check the variable that names the commit")
	case revision != "" && isStream:
		return nil, report.Usagef("--base compares files of the checkout, but --path is a stream").Fix("give --path a directory or a file")
	case !a.inAction || isStream:
	case revision != "" || orPullRequest:
		// An earlier step of the Action has fetched the commit. If it could not, opening the name says what is wrong.
		revision = cmp.Or(a.job.Env.Get("FLUXPACK_ACTION_BASE"), revision)
	}
	if revision == "" {
		return nil, nil
	}
	return &pipeline.Base{Revision: revision, Env: config.LookupEnv(a.job.Env), FollowLinks: target.FollowLinks}, nil
}
