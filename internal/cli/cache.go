package cli

import (
	"cmp"
	"context"
	"os"
	"path/filepath"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/source/cache"
)

func (a *app) openCache() *cache.Cache {
	dir := cmp.Or(a.cacheDir, a.job.Env.Get("FLUXPACK_CACHE_DIR"))
	if user, err := os.UserCacheDir(); dir == "" && err == nil {
		dir = filepath.Join(user, "fluxpack")
	}
	return cache.New(dir)
}

func (a *app) cacheCommand() *cobra.Command {
	run := func(verb string, survey func(*cache.Cache) (cache.Usage, error)) func(*cobra.Command, []string) error {
		return a.action(func(context.Context, []string) error {
			usage, err := survey(a.cache())
			if err != nil {
				return err
			}
			return a.result(usage, func(p *printer) {
				p.linef("%s %s %s, %.1f MiB", usage.Dir, verb, counted(usage.Entries, "item"), float64(usage.Bytes)/(1<<20))
			})
		})
	}
	show := run("holds", (*cache.Cache).Usage)
	cmd := &cobra.Command{
		Use:   "cache",
		Short: "Show or clear the cache",
		Args:  cobra.NoArgs,
		RunE:  show,
	}
	cmd.AddCommand(
		&cobra.Command{Use: "info", Short: "Print the cache's directory and size", Args: cobra.NoArgs, RunE: show},
		&cobra.Command{
			Use: "clear", Aliases: []string{"clean"}, Short: "Remove everything that is cached",
			Args: cobra.NoArgs, RunE: run("no longer holds", (*cache.Cache).Clear),
		},
	)
	return cmd
}
