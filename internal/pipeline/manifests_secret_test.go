package pipeline

import (
	"os"
	"testing"

	"github.com/fluxpack/fluxpack/internal/files/textfile/texttest"
)

func TestSecretHoldsWhatFluxCanRead(t *testing.T) {
	const text = "one\ntwo\n"
	t.Setenv("TOKEN", "hunter2\r\n")
	texttest.EachFile(t, text, func(t *testing.T, file string) {
		f := SecretOptions{PasswordEnv: "TOKEN", CAFile: file, PrivateKeyFile: file, KnownHostsFile: file}
		s, err := f.read(os.LookupEnv)
		if err != nil || s.Password != "hunter2" || string(s.CA) != text || string(s.PrivateKey) != text || string(s.KnownHosts) != text {
			t.Errorf("got %q, %v", s, err)
		}
	})
}
