package rig

import (
	"context"
	"fmt"
	"math/rand/v2"
	"net"
	"net/http"
	"strconv"
	"sync"
)

const loopback = "127.0.0.1"

// Servers take a while to bind the port they are given. These ports lie below
// the ephemeral range, so that no outgoing connection takes one in the meantime.
const firstPort, portCount = 20000, 12000

var ports = struct {
	sync.Mutex
	next int
}{next: rand.IntN(portCount)}

// freePort returns a loopback port that is not in use, and a new one each time.
func freePort() string {
	ports.Lock()
	defer ports.Unlock()
	for range portCount {
		ports.next++
		port := strconv.Itoa(firstPort + ports.next%portCount)
		if l, err := net.Listen("tcp", net.JoinHostPort(loopback, port)); err == nil && l.Close() == nil {
			return port
		}
	}
	panic("rig: no free port on " + loopback)
}

func freeAddress() string {
	return net.JoinHostPort(loopback, freePort())
}

// answers returns a probe that passes once url answers 200.
func answers(url string) func(context.Context) error {
	return func(ctx context.Context) error {
		req, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
		if err != nil {
			return err
		}
		resp, err := http.DefaultClient.Do(req)
		if err != nil {
			return err
		}
		defer resp.Body.Close()
		if resp.StatusCode != http.StatusOK {
			return fmt.Errorf("GET %s: %s", url, resp.Status)
		}
		return nil
	}
}
