package scenario

import (
	"archive/tar"
	"encoding/hex"
	"io/fs"
	"net/http"
	"net/http/httptest"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/fluxpack/fluxpack/internal/oci/registry/registrytest"
	"github.com/fluxpack/fluxpack/internal/source/sourcetest"
)

// gitTree writes members with no check of their names, as git's own commands never would.
func (c *capped) gitTree(repo *sourcetest.Repo, members []member) string {
	var raw string
	for _, m := range members {
		mode, hash := "100644", repo.GitWithInput(m.data, "hash-object", "-w", "--stdin")
		if m.kind == tar.TypeSymlink {
			mode = "120000"
		}
		sum, err := hex.DecodeString(hash)
		c.must(err)
		raw += mode + " " + m.name + "\x00" + string(sum)
	}
	return repo.GitWithInput(raw, "hash-object", "-w", "-t", "tree", "--literally", "--stdin")
}

func TestNothingEscapesItsRoot(t *testing.T) {
	t.Parallel()
	outside := t.TempDir()
	sourcetest.Files{"private": {Data: "private"}}.Write(t, outside)
	private := filepath.Join(outside, "private")
	climb := strings.Repeat("../", 20) + outside[1:]
	link := func(name, target string) member { return member{name, target, tar.TypeSymlink} }

	for name, members := range map[string][]member{
		"dots":            {{name: climb + "/escaped"}},
		"inner dots":      {{name: "d/../../escaped"}},
		"absolute":        {{name: outside + "/escaped"}},
		"backslashes":     {{name: `..\..\escaped`}},
		"hard link":       {{"escaped", private, tar.TypeLink}},
		"absolute link":   {link("escaped", private)},
		"chain of links":  {link("escaped", "next"), link("next", climb+"/private")},
		"dots after link": {link("escaped", "here/../private"), link("here", ".")},
		"through a link":  {link("escaped", outside), {name: "escaped/escaped"}},
	} {
		t.Run(name, func(t *testing.T) {
			c := newCapped(t)
			hasKind := func(kind byte) bool {
				return slices.ContainsFunc(members, func(m member) bool { return m.kind == kind })
			}
			members := append([]member{{name: "a.yaml", data: smallObject}}, members...)
			c.write("in/a.tgz", c.tgz(members...), "in/a.zip", c.zip(members...))
			files, reg := httptest.NewServer(http.FileServer(http.Dir(filepath.Join(c.dir, "in")))), registrytest.Start(t)
			defer files.Close()
			reg.Publish("app", "latest", nil, registrytest.Layer{MediaType: registrytest.FluxContent, Data: []byte(c.tgz(members...))})

			const extract = "include: [{source: s, extract: true, fromPath: "
			ways := [][2]string{{"path: in", extract + "a.tgz}]"}, {"oci: oci://" + reg.Host + "/app", wholeSource}}
			// Only tar has hard links, and buckets have no links at all.
			if !hasKind(tar.TypeLink) {
				repo, url := c.repository()
				commitTree(repo, c.gitTree(repo, members))
				ways = append(ways, [2]string{"http: " + files.URL + "/a.zip", wholeSource}, [2]string{"git: " + url, wholeSource})
			}
			if !hasKind(tar.TypeLink) && !hasKind(tar.TypeSymlink) {
				gcs := sourcetest.StartGCS(t, sourcetest.StoreOptions{})
				for _, m := range members {
					gcs.Put("team/"+m.name, sourcetest.Blob{Data: "x"})
				}
				ways = append(ways, [2]string{"bucket: gs://gitops/team, endpoint: " + gcs.URL, wholeSource})
			}
			for _, way := range ways {
				c.artifact(way[0], way[1])
				c.exits(2, "build --no-check --dir out/a/b", "escaped")
			}
			c.exits(2, "pull oci://"+reg.Host+"/app out/a/b", "escaped")

			for _, dir := range []string{outside, c.dir, c.home} {
				c.must(filepath.WalkDir(dir, func(path string, _ fs.DirEntry, err error) error {
					if strings.HasSuffix(path, "escaped") {
						t.Errorf("%s was written", path)
					}
					return err
				}))
			}
		})
	}
}
