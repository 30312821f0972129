// Package rig runs what the benchmark measures, all on loopback: control planes, the mcpres binary, its
// peer and the bare servers.
package rig

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"
)

// Patience bounds the wait for anything that must happen.
const Patience = 5 * time.Minute

// Rig starts things, and stops them all in the end.
type Rig struct {
	// Binary is the path of mcpres.
	Binary string
	// Dir takes the programs' logs.
	Dir string

	stops []func() error
}

// Stop stops what has been started, the latest first. The Rig can then be used again.
func (r *Rig) Stop() (err error) {
	for _, stop := range slices.Backward(r.stops) {
		err = errors.Join(err, stop())
	}
	r.stops = nil
	return err
}

// Await calls try until it succeeds, and reports its last error if it never does.
func Await(ctx context.Context, every time.Duration, try func() error) error {
	var last error
	err := wait.PollUntilContextTimeout(ctx, every, Patience, true, func(context.Context) (bool, error) {
		last = try()
		return last == nil, nil
	})
	if err != nil {
		return errors.Join(err, last)
	}
	return nil
}

// Fetch makes an HTTP request with no body, and returns the body of a 200.
func Fetch(ctx context.Context, method, address, path string) ([]byte, error) {
	request, err := http.NewRequestWithContext(ctx, method, "http://"+address+path, http.NoBody)
	if err != nil {
		return nil, err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return nil, fmt.Errorf("%s answers %s", path, response.Status)
	}
	return io.ReadAll(response.Body)
}

// freeAddresses sets each of its arguments to a different free address on loopback.
func freeAddresses(ctx context.Context, addresses ...*string) error {
	for _, address := range addresses {
		listener, err := new(net.ListenConfig).Listen(ctx, "tcp", "127.0.0.1:0")
		if err != nil {
			return err
		}
		defer listener.Close() // only at the end, so that they differ
		*address = listener.Addr().String()
	}
	return nil
}
