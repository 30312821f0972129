// Command shop is every service of the small application that `make incidents` breaks. It knows nothing of
// mcpres, and logs in the formats of well-known programs. Its environment says what it is:
//
//	LOG_FORMAT      nginx, pino, logfmt, spring, uvicorn or none for an HTTP server on port 8080,
//	                or redis for a store on port 6379 that wants DB_PASSWORD
//	NAME_URL        a server that it calls for each request, within TIMEOUT
//	REDIS_ADDR      a store that it calls for each request, with DB_PASSWORD
//	FLAGS_CONFIGMAP a ConfigMap that it reads from the API server for each request
//	SPOOL_DIR       a directory that it writes to for each request
//	CACHE_SIZE      if set, each request needs a lookup, which is slow if this is 0
//	ITEMS           if set, each request loads a few of so many items, and keeps them in memory
//	OTEL_EXPORTER_OTLP_ENDPOINT  where it sends traces in the background
//	VISIT_EVERY     how often it sends itself a request, as a customer would
//	STARTUP_DELAY   how long it takes before it listens
//
// On SIGUSR1 it leaks memory, up to 256 MiB. On SIGUSR2 its lookups become slow. An HTTP server has /metrics.
package main

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"syscall"
	"time"
)

// drainTime is how long it goes on serving after SIGTERM, while its Service still routes to it.
const drainTime = 2 * time.Second

func main() {
	log := logger{out: os.Stdout, format: os.Getenv("LOG_FORMAT")}
	if log.format == "none" {
		log.out = io.Discard
	}
	if err := run(context.Background(), log); err != nil {
		log.error("cannot start", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, log logger) error {
	timeout, err1 := duration("TIMEOUT", "5s")
	visitEvery, err2 := duration("VISIT_EVERY", "0s")
	startupDelay, err3 := duration("STARTUP_DELAY", "0s")
	if err := errors.Join(err1, err2, err3); err != nil {
		return err
	}
	go handleSignals(log)
	log.info("starting, sessions are signed with " + os.Getenv("SIGNING_KEY"))
	time.Sleep(startupDelay)
	if log.format == "redis" {
		return serveStore(ctx, log, os.Getenv("DB_PASSWORD"))
	}
	steps, err := stepsFromEnv()
	if err != nil {
		return err
	}
	if endpoint := os.Getenv("OTEL_EXPORTER_OTLP_ENDPOINT"); endpoint != "" {
		go every(4*time.Second, func() {
			if _, err := get(ctx, client, endpoint+"/v1/traces", nil); err != nil {
				log.error("Failed to export spans. The request could not be executed", err)
			}
		})
	}
	go every(visitEvery, func() { visit(ctx) })
	return server{log: log, steps: steps, timeout: timeout}.listen()
}

func duration(name, fallback string) (time.Duration, error) {
	d, err := time.ParseDuration(cmp.Or(os.Getenv(name), fallback))
	if err != nil {
		return 0, fmt.Errorf("%s: %w", name, err)
	}
	return d, nil
}

// every does nothing if the interval is 0.
func every(interval time.Duration, do func()) {
	if interval == 0 {
		return
	}
	for range time.Tick(interval) {
		go do()
	}
}

func handleSignals(log logger) {
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, syscall.SIGTERM, syscall.SIGUSR1, syscall.SIGUSR2)
	var leaked [][]byte
	for s := <-signals; s != syscall.SIGTERM; s = <-signals {
		if s == syscall.SIGUSR2 {
			uncached.Store(true)
		}
		for s == syscall.SIGUSR1 && len(leaked) < 256 {
			leaked = append(leaked, bytes.Repeat([]byte{1}, 1<<20))
		}
	}
	log.info("received SIGTERM, shutting down")
	time.Sleep(drainTime)
	os.Exit(0)
}
