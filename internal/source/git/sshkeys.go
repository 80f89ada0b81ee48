package git

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/crypto/ssh"
	"golang.org/x/crypto/ssh/agent"

	"github.com/fluxpack/fluxpack/internal/config"
	"github.com/fluxpack/fluxpack/internal/files/textfile"
	"github.com/fluxpack/fluxpack/internal/report"
	"github.com/fluxpack/fluxpack/internal/source/driver"
)

// keyring holds the keys that a connection offers, in order.
type keyring struct {
	signers []ssh.Signer
	// offered and skipped describe keys for messages.
	offered, skipped []string
}

func (k *keyring) add(origin string, signers ...ssh.Signer) {
	if len(signers) > 0 {
		k.signers, k.offered = append(k.signers, signers...), append(k.offered, origin)
	}
}

func (k *keyring) skip(origin string, reason error) {
	k.skipped = append(k.skipped, fmt.Sprintf("; %s was left out: %v", origin, reason))
}

// loadKeys returns the key that auth names and no other, or else those of the
// agent and of ~/.ssh. The agent's keys can sign until ctx ends.
func loadKeys(ctx context.Context, auth config.Auth, env driver.Env) (keys keyring, err error) {
	var passphrase string
	if auth.PasswordEnv != "" {
		if passphrase, err = env.Secret(auth.PasswordEnv, auth.Of("passwordEnv")); err != nil {
			return keys, err
		}
	}
	var text, origin string
	var at report.Place
	switch {
	case auth.SSHKeyEnv != "":
		origin, at = "the key in "+auth.SSHKeyEnv, auth.Of("sshKeyEnv")
		if text, err = env.Secret(auth.SSHKeyEnv, at); err != nil {
			return keys, err
		}
	case auth.SSHKeyFile != "":
		origin, at = "the key "+auth.SSHKeyFile, auth.Of("sshKeyFile")
		if strings.Contains(auth.SSHKeyFile, "PRIVATE KEY") {
			return keys, report.Errorf(report.RuleCredentials, at, "sshKeyFile takes a path, not the key").
				Fix("put the key in a file, or in a variable that sshKeyEnv names")
		}
		data, err := textfile.Read(os.ReadFile(auth.SSHKeyFile))
		if err != nil {
			return keys, report.Errorf(report.RuleCredentials, at, "cannot read the SSH key: %w", err).Fix("correct the path in sshKeyFile")
		}
		text = string(data)
	default:
		keys.addAgent(ctx, env.Getenv("SSH_AUTH_SOCK"))
		keys.addDefaults(sshDir(env), passphrase)
		return keys, nil
	}
	signer, err := parseKey(text, passphrase)
	if err != nil {
		return keys, report.Errorf(report.RuleCredentials, at, "cannot use %s: %w", origin, err).
			Fix("give the whole private key, not the .pub file, and any passphrase through auth.passwordEnv")
	}
	keys.add(origin, signer)
	return keys, nil
}

func (k *keyring) addAgent(ctx context.Context, socket string) {
	if socket == "" {
		return
	}
	conn, err := new(net.Dialer).DialContext(ctx, "unix", socket)
	if err != nil {
		k.skip("the agent", err)
		return
	}
	context.AfterFunc(ctx, func() { _ = conn.Close() })
	signers, err := agent.NewClient(conn).Signers()
	if err != nil {
		k.skip("the agent", err)
	}
	k.add("the agent's keys", signers...)
}

var defaultKeyNames = []string{"id_ed25519", "id_ecdsa", "id_rsa"}

// DefaultKeyFiles returns the SSH keys that a source offers where it names none, whether or not they exist.
func DefaultKeyFiles(getenv func(string) string) []string {
	dir := sshDir(driver.Env{Getenv: getenv})
	if dir == "" {
		return nil
	}
	var files []string
	for _, name := range defaultKeyNames {
		files = append(files, filepath.Join(dir, name))
	}
	return files
}

func (k *keyring) addDefaults(dir, passphrase string) {
	if dir == "" {
		return
	}
	for _, name := range defaultKeyNames {
		file := filepath.Join(dir, name)
		data, err := textfile.Read(os.ReadFile(file))
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		var signer ssh.Signer
		if err == nil {
			signer, err = parseKey(string(data), passphrase)
		}
		if err != nil {
			k.skip(file, err)
			continue
		}
		k.add("the key "+file, signer)
	}
}

// lineBreaks undoes what secret stores and editors do to a key's line breaks.
var lineBreaks = strings.NewReplacer(`\r\n`, "\n", `\n`, "\n", "\r\n", "\n")

// parseKey drops the parser's errors, which may quote the key.
func parseKey(text, passphrase string) (ssh.Signer, error) {
	data := []byte(strings.TrimSpace(lineBreaks.Replace(text)) + "\n")
	signer, err := ssh.ParsePrivateKey(data)
	switch _, locked := errors.AsType[*ssh.PassphraseMissingError](err); {
	case err == nil:
		return signer, nil
	case !locked:
		return nil, errors.New("it is no private key in OpenSSH or PEM form")
	case passphrase == "":
		return nil, errors.New("it needs a passphrase")
	}
	if signer, err = ssh.ParsePrivateKeyWithPassphrase(data, []byte(passphrase)); err != nil {
		return nil, errors.New("the passphrase does not open it")
	}
	return signer, nil
}

// sshDir returns ~/.ssh, or "" when there is none.
func sshDir(env driver.Env) string {
	home := cmp.Or(env.Getenv("HOME"), env.Getenv("USERPROFILE"))
	dir := filepath.Join(home, ".ssh")
	if _, err := os.Stat(dir); home == "" || err != nil {
		return ""
	}
	return dir
}
