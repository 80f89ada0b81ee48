package main

import (
	"bytes"
	"context"
	"net"
	"sync"
	"time"
)

// startRelay returns an address that leads to target over a link with this
// round trip. It delays bytes and handshakes, and limits no bandwidth.
func startRelay(ctx context.Context, target string, roundTrip time.Duration) (string, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return "", err
	}
	context.AfterFunc(ctx, func() { _ = listener.Close() })
	go func() {
		for {
			client, err := listener.Accept()
			if err != nil {
				return
			}
			go relay(client, target, roundTrip)
		}
	}()
	return listener.Addr().String(), nil
}

func relay(client net.Conn, target string, roundTrip time.Duration) {
	defer client.Close()
	time.Sleep(roundTrip) // TCP's handshake
	server, err := net.Dial("tcp", target)
	if err != nil {
		return
	}
	defer server.Close()
	var wg sync.WaitGroup
	wg.Go(func() { copyLate(server, client, roundTrip/2) })
	wg.Go(func() { copyLate(client, server, roundTrip/2) })
	wg.Wait()
}

// copyLate writes each piece of from once it is delay old.
func copyLate(to, from net.Conn, delay time.Duration) {
	type piece struct {
		data []byte
		due  time.Time
	}
	inFlight := make(chan piece, 256)
	go func() {
		defer close(inFlight)
		buffer := make([]byte, 64<<10)
		for {
			n, err := from.Read(buffer)
			if err != nil {
				return
			}
			inFlight <- piece{bytes.Clone(buffer[:n]), time.Now().Add(delay)}
		}
	}()
	for p := range inFlight {
		time.Sleep(time.Until(p.due))
		_, _ = to.Write(p.data) // the client sees a failure as its own
	}
	_ = to.Close()
}
