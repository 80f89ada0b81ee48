package sourcetest

import (
	"bytes"
	"context"
	"crypto"
	"crypto/ecdsa"
	"crypto/ed25519"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/pem"
	"errors"
	"io"
	"net"
	"os/exec"
	"sync"
	"testing"

	"golang.org/x/crypto/ssh"
)

// SSHKey is a key pair for a user or a host.
type SSHKey struct {
	ssh.Signer
	Private crypto.PrivateKey
}

// NewSSHKey makes an Ed25519 key.
func NewSSHKey(t testing.TB) SSHKey {
	t.Helper()
	_, private, err := ed25519.GenerateKey(nil)
	must(t, err)
	signer, err := ssh.NewSignerFromKey(private)
	must(t, err)
	return SSHKey{signer, private}
}

// PEM returns the private key as ssh-keygen writes it. The passphrase may be empty.
func (k SSHKey) PEM(t testing.TB, passphrase string) string {
	t.Helper()
	block, err := ssh.MarshalPrivateKey(k.Private, "")
	if passphrase != "" {
		block, err = ssh.MarshalPrivateKeyWithPassphrase(k.Private, "", []byte(passphrase))
	}
	must(t, err)
	return string(pem.EncodeToMemory(block))
}

// SSHOptions configures StartSSH.
type SSHOptions struct {
	// Root is the home directory of the user git, who logs in with Key.
	Root string
	Key  SSHKey
	// Output, if set, wraps the standard output of each command.
	Output func(io.Writer) io.Writer
}

// StartSSH serves commands over SSH, and returns its address and its host key.
// It also has an ECDSA host key, which clients prefer unless told otherwise.
func StartSSH(t testing.TB, opts SSHOptions) (address string, hostKey ssh.PublicKey) {
	t.Helper()
	config := &ssh.ServerConfig{PublicKeyCallback: func(conn ssh.ConnMetadata, key ssh.PublicKey) (*ssh.Permissions, error) {
		if conn.User() != "git" || !bytes.Equal(key.Marshal(), opts.Key.PublicKey().Marshal()) {
			return nil, errors.New("denied")
		}
		return &ssh.Permissions{}, nil
	}}
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	preferred, err := ssh.NewSignerFromKey(private)
	must(t, err)
	host := NewSSHKey(t)
	config.AddHostKey(preferred)
	config.AddHostKey(host)
	return Listen(t, "tcp", "127.0.0.1:0", func(conn net.Conn) {
		_, channels, requests, err := ssh.NewServerConn(conn, config)
		if err != nil {
			return
		}
		go ssh.DiscardRequests(requests)
		for offer := range channels {
			runCommand(t.Context(), offer, opts)
		}
	}), host.PublicKey()
}

func runCommand(ctx context.Context, offer ssh.NewChannel, opts SSHOptions) {
	channel, requests, err := offer.Accept()
	if err != nil {
		return
	}
	defer channel.Close()
	var payload struct{ Command string }
	request := <-requests
	if request == nil || ssh.Unmarshal(request.Payload, &payload) != nil || request.Reply(true, nil) != nil {
		return
	}
	cmd := exec.CommandContext(ctx, "sh", "-c", "exec "+payload.Command)
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = opts.Root, gitEnv(), channel, channel.Stderr()
	if opts.Output != nil {
		cmd.Stdout = opts.Output(channel)
	}
	stdin, err := cmd.StdinPipe()
	if err != nil {
		return
	}
	go func() {
		_, _ = io.Copy(stdin, channel)
		_ = stdin.Close()
	}()
	_ = cmd.Run() // the client reads the outcome from the output
}

// Listen hands each connection to handle until the test ends, and returns the address.
func Listen(t testing.TB, network, address string, handle func(net.Conn)) string {
	t.Helper()
	listener, err := new(net.ListenConfig).Listen(t.Context(), network, address)
	must(t, err)
	var running sync.WaitGroup
	running.Go(func() {
		for {
			conn, err := listener.Accept()
			if err != nil {
				return
			}
			context.AfterFunc(t.Context(), func() { _ = conn.Close() })
			running.Go(func() {
				defer conn.Close()
				handle(conn)
			})
		}
	})
	t.Cleanup(func() {
		_ = listener.Close()
		running.Wait()
	})
	return listener.Addr().String()
}
