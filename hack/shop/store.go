package main

import (
	"bufio"
	"context"
	"fmt"
	"net"
	"strings"
)

// serveStore stands in for Redis. Like Redis, it logs nothing about a client that it refuses.
func serveStore(ctx context.Context, log logger, password string) error {
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", ":6379")
	if err != nil {
		return err
	}
	log.info("Ready to accept connections tcp")
	for {
		connection, err := listener.Accept()
		if err != nil {
			return err
		}
		go authenticate(connection, password)
	}
}

func authenticate(connection net.Conn, password string) {
	defer connection.Close()
	reply := "+OK"
	if command, _ := bufio.NewReader(connection).ReadString('\n'); command != "AUTH "+password+"\r\n" {
		reply = "-WRONGPASS invalid username-password pair or user is disabled."
	}
	_, _ = fmt.Fprint(connection, reply, "\r\n") // A probe has hung up by now.
}

// callStore puts the password into its error, as careless clients do.
func callStore(ctx context.Context, address, password string) error {
	connection, err := new(net.Dialer).DialContext(ctx, "tcp", address)
	if err != nil {
		return fmt.Errorf("loading the session: %w", err)
	}
	defer connection.Close()
	defer context.AfterFunc(ctx, func() { _ = connection.Close() })()
	_, _ = fmt.Fprintf(connection, "AUTH %s\r\n", password) // If this fails, so does the read.
	reply, err := bufio.NewReader(connection).ReadString('\n')
	if err != nil {
		return fmt.Errorf("loading the session: %w", err)
	}
	if refusal, refused := strings.CutPrefix(strings.TrimSpace(reply), "-"); refused {
		return fmt.Errorf("loading the session as default/%s: %s", password, refusal)
	}
	return nil
}
