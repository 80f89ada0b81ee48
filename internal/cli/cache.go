package cli

import (
	"cmp"
	"os"
	"path/filepath"
	"sync"

	"github.com/spf13/cobra"

	"github.com/fluxpack/fluxpack/internal/cache"
)

// runCache is the cache of the process's one command.
var runCache struct {
	once  sync.Once
	cache *cache.Cache
}

// cache returns the run's cache, which is closed when the command returns.
func (a *app) cache() *cache.Cache {
	runCache.once.Do(func() {
		dir := cmp.Or(a.cacheDir, os.Getenv("FLUXPACK_CACHE_DIR"))
		if user, err := os.UserCacheDir(); dir == "" && err == nil {
			dir = filepath.Join(user, "fluxpack")
		}
		runCache.cache = cache.New(dir)
		// All that a failure leaves is a directory among the temporary files.
		cobra.OnFinalize(func() { _ = runCache.cache.Close() })
	})
	return runCache.cache
}
