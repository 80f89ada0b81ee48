package release

import (
	"crypto/sha256"
	"fmt"
	"path"
	"regexp"
	"strings"

	"github.com/fluxpack/fluxpack/internal/files/archive"
	"github.com/fluxpack/fluxpack/internal/files/limit"
	"github.com/fluxpack/fluxpack/internal/files/tree"
)

var (
	checksumsNameRE = regexp.MustCompile(`flux_(` + versionPattern + `)_checksums\.txt`)
	checksumLineRE  = regexp.MustCompile(`(?m)^([0-9a-fA-F]{64}) [ *]?` + regexp.QuoteMeta(tarballName) + `\r?$`)
)

func checksumsName(version string) string {
	return "flux_" + strings.TrimPrefix(version, "v") + "_checksums.txt"
}

// listedSum returns the tarball's line of a checksum file, or "". Every
// Flux 2 release has that line.
func listedSum(checksums []byte) string {
	if m := checksumLineRE.FindSubmatch(checksums); m != nil {
		return strings.ToLower(string(m[1]))
	}
	return ""
}

func sumOf(data []byte) string { return fmt.Sprintf("%x", sha256.Sum256(data)) }

// verify compares a checksum with the one that authority gives.
func verify(where, got, want, authority string) error {
	if got == want {
		return nil
	}
	return errorf("checksum mismatch: %s has SHA-256 %s, but %s says %s", where, got, authority, want).
		Fix("the tarball is damaged, altered or of another release: copy it again from Flux's release")
}

// unpack returns the YAML files of a tarball, which is flat.
func unpack(where string, tarball []byte, limits limit.Limits) (*tree.Tree, error) {
	index, err := archive.Unpack(tarball, limits)
	if err != nil {
		return nil, errorf("cannot unpack %s: %w", where, err).Fix("use the %s of a Flux release", tarballName)
	}
	entries, err := index.List(".")
	if err != nil {
		return nil, err
	}
	var names []string
	for _, entry := range entries {
		if entry.Kind == tree.KindFile {
			names = append(names, entry.Name)
		}
	}
	return yamlFiles(where, names, index.Read)
}

func yamlFiles(where string, names []string, read func(string) ([]byte, error)) (*tree.Tree, error) {
	var files []tree.File
	for _, name := range names {
		if path.Ext(name) != ".yaml" {
			continue
		}
		data, err := read(name)
		if err != nil {
			return nil, errorf("cannot read %s in %s: %w", name, where, err)
		}
		files = append(files, tree.File{Path: name, Data: data})
	}
	all, err := tree.New(files)
	if err != nil {
		return nil, errorf("cannot use the manifests in %s: %w", where, err).
			Fix("rename or remove that file, or use the %s of a Flux release", tarballName)
	}
	return all, nil
}

// controllerRE finds the version of the controllers whose 1.N ships in Flux 2.N.
var controllerRE = regexp.MustCompile(`(?m)^[ -]*image: .*/((?:source|kustomize)-controller):(v\d+\.\d+\.)(\d+)`)

// requireSeries refuses manifests of another minor release than version's.
// They name no Flux version, so their content cannot tell patch releases apart.
func requireSeries(where string, files *tree.Tree, version string) error {
	want := "v1." + strings.Split(version, ".")[1] + "."
	found := false
	for f := range files.Files() {
		for _, m := range controllerRE.FindAllStringSubmatch(string(f.Data), -1) {
			found = true
			if m[2] != want {
				return errorf("%s is not Flux %s: it holds %s %s%s, where that release has %sx", where, version, m[1], m[2], m[3], want).
					Fix("ask for the version that these manifests belong to, or use those of %s", version)
			}
		}
	}
	if !found {
		return errorf("%s holds no manifest of Flux's source-controller or kustomize-controller", where).
			Fix("use the %s of a Flux release, packed or unpacked", tarballName)
	}
	return nil
}
