package sops

import (
	"errors"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"

	"filippo.io/age"
	"filippo.io/age/armor"
	getsops "github.com/getsops/sops/v3"
	sopsage "github.com/getsops/sops/v3/age"
	"github.com/getsops/sops/v3/shamir"

	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/report"
)

// Keys are age identities. They are safe for concurrent use.
type Keys struct {
	identities []age.Identity
}

// LoadKeys reads the age identities in SOPS_AGE_KEY, SOPS_AGE_KEY_FILE and the
// default keys.txt of sops, and returns nil when there are none. It passes over
// those that need a plugin or a passphrase.
func LoadKeys(getenv func(string) string) (*Keys, error) {
	var k Keys
	errs := []error{k.add("SOPS_AGE_KEY", getenv("SOPS_AGE_KEY"))}
	// The variable's value stays out of errors: it may be a key, set by mistake.
	if name := getenv("SOPS_AGE_KEY_FILE"); name != "" {
		errs = append(errs, k.addFile("the file that SOPS_AGE_KEY_FILE names", name))
	}
	if name := defaultKeyFile(getenv); name != "" {
		if _, err := os.Stat(name); err == nil {
			errs = append(errs, k.addFile(name, name))
		}
	}
	if err := errors.Join(errs...); err != nil || len(k.identities) == 0 {
		return nil, err
	}
	return &k, nil
}

// KeyFiles returns the files that LoadKeys would read, whether or not they exist.
func KeyFiles(getenv func(string) string) []string {
	return slices.DeleteFunc([]string{getenv("SOPS_AGE_KEY_FILE"), defaultKeyFile(getenv)}, func(name string) bool { return name == "" })
}

// Public returns the public half of each key. k may be nil.
func (k *Keys) Public() []string {
	if k == nil {
		return nil
	}
	var public []string
	for _, identity := range k.identities {
		switch identity := identity.(type) {
		case *age.X25519Identity:
			public = append(public, identity.Recipient().String())
		case *age.HybridIdentity:
			public = append(public, identity.Recipient().String())
		}
	}
	return public
}

func defaultKeyFile(getenv func(string) string) string {
	if dir := configDir(getenv); dir != "" {
		return filepath.Join(dir, "sops", "age", "keys.txt")
	}
	return ""
}

func configDir(getenv func(string) string) string {
	switch xdg, home := getenv("XDG_CONFIG_HOME"), getenv("HOME"); {
	case runtime.GOOS == "windows":
		return getenv("AppData")
	case xdg != "" || home == "":
		return xdg
	case runtime.GOOS == "darwin":
		return filepath.Join(home, "Library", "Application Support")
	default:
		return filepath.Join(home, ".config")
	}
}

func (k *Keys) addFile(label, name string) error {
	data, err := textfile.Read(os.ReadFile(name))
	if pathErr, ok := errors.AsType[*fs.PathError](err); ok {
		err = pathErr.Err
	}
	if err != nil {
		return report.Errorf(report.RuleSOPSDecrypt, report.Place{}, "cannot read %s: %w", label, err).
			Fix("make it a readable file of age keys, or check without a key")
	}
	return k.add(label, string(data))
}

func (k *Keys) add(label, content string) error {
	if s := strings.TrimSpace(content); strings.HasPrefix(s, armor.Header) || strings.HasPrefix(s, "age-encryption.org/") {
		return nil
	}
	for i, line := range strings.Split(content, "\n") {
		line, _, _ = strings.Cut(line, "#")
		for word := range strings.FieldsSeq(line) {
			if strings.HasPrefix(word, "AGE-PLUGIN-") {
				continue
			}
			found, err := age.ParseIdentities(strings.NewReader(word))
			if err != nil {
				return report.Errorf(report.RuleSOPSDecrypt, report.Place{}, "line %d of %s is not an age private key", i+1, label).
					Fix("give the keys as age-keygen writes them, or check without a key")
			}
			k.identities = append(k.identities, found...)
		}
	}
	return nil
}

// open returns the data key of a document, or nil when k does not suffice. The
// library's own search would call key services and start programs.
func (k *Keys) open(m *getsops.Metadata) []byte {
	if k == nil {
		return nil
	}
	var shares [][]byte
	for _, group := range m.KeyGroups {
		if share := k.openGroup(group); share != nil {
			shares = append(shares, share)
		}
	}
	switch {
	case len(m.KeyGroups) == 1 && len(shares) == 1:
		return shares[0]
	case len(shares) < m.ShamirThreshold:
		return nil
	}
	key, err := shamir.Combine(shares)
	if err != nil {
		return nil
	}
	return key
}

func (k *Keys) openGroup(group getsops.KeyGroup) []byte {
	for _, key := range group {
		if key, ok := key.(*sopsage.MasterKey); ok {
			r, err := age.Decrypt(armor.NewReader(strings.NewReader(key.EncryptedKey)), k.identities...)
			if err != nil {
				continue
			}
			if share, err := io.ReadAll(r); err == nil {
				return share
			}
		}
	}
	return nil
}
