package release

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
)

func readLocal(opts Options) (*Release, error) {
	where := opts.Manifests
	read := readDirectory
	if isFile(where) {
		read = readTarball
	} else if inside := filepath.Join(where, tarballName); isFile(inside) && !isFile(filepath.Join(where, "rbac.yaml")) {
		where, read = inside, readTarball
	}
	r, err := read(where, opts)
	if err != nil {
		return nil, err
	}
	if r.Version == "" || r.Version == Latest {
		return nil, errorf("cannot tell which Flux version %s holds", where).
			Fix("give its exact version with --version, or put the release's checksum file beside the tarball")
	}
	if err := requireSeries(where, r.Files, r.Version); err != nil {
		return nil, err
	}
	return r, nil
}

func isFile(name string) bool {
	info, err := os.Stat(name)
	return err == nil && !info.IsDir()
}

func unreadable(err error) error {
	return errorf("cannot read Flux's manifests: %w", err).Fix("name a release's %s, or a directory with its files", tarballName)
}

func readDirectory(dir string, opts Options) (*Release, error) {
	entries, err := os.ReadDir(dir)
	if err != nil {
		return nil, unreadable(err)
	}
	if opts.SHA256 != "" {
		return nil, errorf("%s is a directory, so it cannot have the pinned checksum", dir).Fix("name the release's %s", tarballName)
	}
	var names []string
	for _, entry := range entries {
		if isFile(filepath.Join(dir, entry.Name())) {
			names = append(names, entry.Name())
		}
	}
	files, err := yamlFiles(dir, names, func(name string) ([]byte, error) { return opts.Limits.ReadFile(filepath.Join(dir, name)) })
	if err != nil {
		return nil, err
	}
	return &Release{Version: opts.Version, Files: files}, nil
}

func readTarball(name string, opts Options) (*Release, error) {
	data, err := opts.Limits.ReadFile(name)
	if err != nil {
		return nil, unreadable(err)
	}
	r := &Release{SHA256: sumOf(data)}
	if opts.SHA256 != "" {
		if err := verify(name, r.SHA256, opts.SHA256, "its pin"); err != nil {
			return nil, err
		}
	}
	if r.Version, err = identify(name, r.SHA256, opts.Version); err != nil {
		return nil, err
	}
	if r.Files, err = unpack(name, data, opts.Limits); err != nil {
		return nil, err
	}
	return r, nil
}

// identify holds a tarball against the checksum files beside it, and returns
// its version: the one asked for, unless they contradict it, or else theirs.
func identify(tarball, sum, asked string) (string, error) {
	dir := filepath.Dir(tarball)
	// A directory that cannot be listed is one that offers no checksum file.
	entries, _ := os.ReadDir(dir)
	var listing []string
	for _, entry := range entries {
		m := checksumsNameRE.FindStringSubmatch(entry.Name())
		if m == nil || m[0] != entry.Name() {
			continue
		}
		checksums, err := os.ReadFile(filepath.Join(dir, entry.Name()))
		if err != nil {
			return "", errorf("cannot read the checksum file beside the manifests: %w", err)
		}
		switch version, listed := "v"+m[1], listedSum(checksums); {
		case listed == sum:
			listing = append(listing, version)
		case version == asked && listed == "":
			return "", errorf("%s does not list %s", filepath.Join(dir, entry.Name()), tarballName).Fix("copy it again from Flux's release")
		case version == asked:
			return "", verify(tarball, sum, listed, entry.Name())
		}
	}
	switch {
	case asked == "" && len(listing) == 1:
		return listing[0], nil
	case asked == "" || asked == Latest || len(listing) == 0 || slices.Contains(listing, asked):
		return asked, nil
	}
	return "", errorf("%s is not Flux %s: the checksum file beside it says %s", tarball, asked, strings.Join(listing, " or ")).
		Fix("ask for that version, or use the manifests of %s", asked)
}
