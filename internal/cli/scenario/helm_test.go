package scenario

import (
	"cmp"
	"os"
	"strings"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

func packChart(ts *testscript.TestScript, dir string) sourcetest.Chart {
	files := sourcetest.Files{}
	for _, name := range filesIn(ts, dir) {
		files[name] = sourcetest.File{Data: ts.ReadFile(dir + "/" + name)}
	}
	return sourcetest.PackChart(stateOf(ts).t, files)
}

// helmrepo VARIABLE DIR [auth] packs each chart directory in DIR, serves them as an HTTP Helm repository, and puts its
// URL in VARIABLE. With auth it demands the user ci with the password s3cret-pw. Used again, it adds to that repository.
func cmdHelmRepo(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && (len(args) == 2 || len(args) == 3 && args[2] == "auth"), "helmrepo VARIABLE DIR [auth]")
	s := stateOf(ts)
	repo := s.helmRepos[args[0]]
	if repo == nil {
		var opts sourcetest.HelmOptions
		if len(args) == 3 {
			opts.Username, opts.Password = "ci", "s3cret-pw"
		}
		repo = sourcetest.StartHelm(s.t, opts)
		s.helmRepos[args[0]], s.stops[args[0]] = repo, repo.Close
	}
	entries, err := os.ReadDir(ts.MkAbs(args[1]))
	ts.Check(err)
	for _, entry := range entries {
		if entry.IsDir() {
			repo.Put(packChart(ts, args[1]+"/"+entry.Name()))
		}
	}
	ts.Setenv(args[0], repo.URL)
}

// helmpush VARIABLE DIR REPO[:TAG] packs the chart in DIR, publishes it in a registry, and puts the digest in
// VARIABLE_DIGEST. REPO ends in the chart's name, and the tag defaults to its version.
func cmdHelmPush(ts *testscript.TestScript, neg bool, args []string) {
	usage(ts, !neg && len(args) == 3, "helmpush VARIABLE DIR REPO[:TAG]")
	chart := packChart(ts, args[1])
	repo, tag, _ := strings.Cut(args[2], ":")
	tag = cmp.Or(tag, strings.ReplaceAll(chart.Version, "+", "_"))
	layer := registrytest.Layer{MediaType: sourcetest.HelmLayer, Data: chart.Archive}
	ts.Setenv(args[0]+"_DIGEST", registryOf(ts, args[0]).Publish(repo, tag, nil, layer))
}
