package cli

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"math"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/fluxpack/fluxpack/internal/report"
)

const (
	// providerVariable is set for a Terraform provider, and so for the programs that one runs.
	providerVariable = "TF_PLUGIN_MAGIC_COOKIE"
	// queryPatience is how long another caller has to begin a query. Many leave a pipe open and never write to it.
	queryPatience = time.Second
	// maxQuery is far above the size of any real query.
	maxQuery = 1 << 20
)

// queryAliases are the arguments of the data sources flux_install and flux_sync whose flags have other names.
var queryAliases = map[string]string{
	"baseurl": "base-url", "image_pull_secrets": "image-pull-secret", "patch_names": "patch-name", "secret": "secret-ref",
}

// applyQuery sets cmd's own flags from the query that Terraform's external data source writes to standard input.
// The key target_path sets --target-path. No error quotes a value, since one may be a password.
func (a *app) applyQuery(cmd *cobra.Command) error {
	ctx, cancel := a.withTimeout(cmd.Context())
	defer cancel()
	query, err := a.readQuery(ctx)
	if err != nil {
		return err
	}
	own := cmd.LocalNonPersistentFlags()
	var keys []string
	own.VisitAll(func(flag *pflag.Flag) {
		if !flag.Hidden && flag.Name != "help" {
			keys = append(keys, strings.ReplaceAll(flag.Name, "-", "_"))
		}
	})
	var errs []error
	for _, key := range slices.Sorted(maps.Keys(query)) {
		name := cmp.Or(queryAliases[key], strings.ReplaceAll(key, "_", "-"))
		switch {
		case !slices.Contains(keys, strings.ReplaceAll(name, "-", "_")):
			remedy := "use " + strings.Join(keys, ", ")
			if near := report.Nearest(key, keys); near != "" {
				remedy = "did you mean " + near + "?"
			}
			errs = append(errs, report.Usagef("%s takes no %q in Terraform's query", cmd.CommandPath(), key).Fix("%s", remedy))
		case query[key] == nil:
			// Terraform's null is an argument that is not given.
		case own.Lookup(name).Changed:
			errs = append(errs, report.Usagef("--%s is set twice, once as %s in Terraform's query", name, key).Fix("keep one"))
		case cmd.Flags().Set(name, *query[key]) != nil:
			errs = append(errs, report.Usagef("%s in Terraform's query is not a value that --%s takes", key, name).
				Fix("see %s --help; null leaves a key out", cmd.CommandPath()))
		}
	}
	return errors.Join(errs...)
}

// readQuery returns nil if standard input is a terminal, is empty, or is a file that serves something else.
func (a *app) readQuery(ctx context.Context) (map[string]*string, error) {
	in, isFile := queryInput(a.In)
	if in == nil {
		return nil, nil
	}
	var query map[string]*string
	begun, done := make(chan struct{}), make(chan error, 1)
	go func() {
		buffered := bufio.NewReader(io.LimitReader(in, maxQuery))
		first, err := buffered.Peek(1)
		close(begun)
		if err != nil || isFile && first[0] != '{' {
			done <- nil
			return
		}
		// The decoder stops at the object's end, so the pipe need not be closed.
		done <- json.NewDecoder(buffered).Decode(&query)
	}()

	if a.job.Env.Get(providerVariable) == "" && !isFile {
		select {
		case <-begun:
		case <-time.After(queryPatience):
			return nil, nil
		}
	}
	select {
	case <-ctx.Done():
		return nil, a.stopError(ctx)
	case err := <-done:
		if err != nil && !errors.Is(err, io.EOF) {
			return nil, report.Usagef("with --output terraform, standard input is Terraform's query, but it is no JSON object of strings").
				Fix("to send no query, add </dev/null")
		}
		return query, nil
	}
}

// queryInput returns nil for a terminal. It reads a file without moving its offset, as a shell's loop may be reading it too.
func queryInput(stdin io.Reader) (in io.Reader, isFile bool) {
	file, ok := stdin.(*os.File)
	if !ok {
		return stdin, false
	}
	info, err := file.Stat()
	if err != nil || info.Mode()&os.ModeCharDevice != 0 {
		return nil, false
	}
	if offset, err := file.Seek(0, io.SeekCurrent); err == nil && info.Mode().IsRegular() {
		return io.NewSectionReader(file, offset, math.MaxInt64-offset), true
	}
	return file, false
}
