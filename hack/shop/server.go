package main

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	mathrand "math/rand/v2"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"
)

const (
	requestIDHeader = "X-Request-Id"
	loopback        = "127.0.0.1"
)

// client opens a connection for each call, so that every call needs DNS and may reach any replica.
var client = &http.Client{Transport: &http.Transport{DisableKeepAlives: true}}

// step is a part of the work for one request.
type step func(r *http.Request) error

// server answers with a 500 as soon as one of its steps fails.
type server struct {
	log     logger
	steps   []step
	timeout time.Duration
}

func (s server) listen() error {
	s.log.info("listening on port 8080")
	return (&http.Server{Addr: ":8080", Handler: s, ReadHeaderTimeout: time.Minute}).ListenAndServe()
}

func (s server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.URL.Path == "/metrics" {
		meters.ServeHTTP(w, r)
		return
	}
	began := time.Now()
	// As most servers do, it finishes a request whose caller has given up.
	ctx, cancel := context.WithTimeout(context.WithoutCancel(r.Context()), s.timeout)
	defer cancel()
	r.Header.Set(requestIDHeader, cmp.Or(r.Header.Get(requestIDHeader), strings.ToLower(rand.Text()[:16])))
	result := outcome{request: r, status: http.StatusOK}
	if r.URL.Path == "/favicon.ico" {
		result.status = http.StatusNotFound
	} else if r.URL.Path != "/healthz" {
		for _, step := range s.steps {
			if result.err = step(r.WithContext(ctx)); result.err != nil {
				result.status = http.StatusInternalServerError
				break
			}
		}
	}
	w.WriteHeader(result.status)
	result.took = time.Since(began)
	meters.observe("http_server_request_duration_seconds", "http_response_status_code", strconv.Itoa(result.status), result.took)
	s.log.request(result)
}

func stepsFromEnv() (steps []step, err error) {
	if name := os.Getenv("FLAGS_CONFIGMAP"); name != "" {
		read, err := readConfigMap(name)
		if err != nil {
			return nil, err
		}
		steps = append(steps, read)
	}
	if size := os.Getenv("CACHE_SIZE"); size != "" {
		uncached.Store(size == "0")
		steps = append(steps, lookUp)
	}
	if items := os.Getenv("ITEMS"); items != "" {
		n, err := strconv.Atoi(items)
		if err != nil || n < 1 {
			return nil, fmt.Errorf("ITEMS: %q is not a positive number", items)
		}
		steps = append(steps, loadItems(n))
	}
	if dir := os.Getenv("SPOOL_DIR"); dir != "" {
		err = os.MkdirAll(dir, 0o755)
		steps = append(steps, func(r *http.Request) error {
			return os.WriteFile(filepath.Join(dir, "pending"), []byte(r.RequestURI), 0o644)
		})
	}
	if address := os.Getenv("REDIS_ADDR"); address != "" {
		steps = append(steps, func(r *http.Request) error { return callStore(r.Context(), address, os.Getenv("DB_PASSWORD")) })
	}
	for _, variable := range slices.Sorted(slices.Values(os.Environ())) {
		key, url, _ := strings.Cut(variable, "=")
		if name, ok := strings.CutSuffix(key, "_URL"); ok {
			steps = append(steps, call(strings.ToLower(name), url))
		}
	}
	return steps, err
}

// uncached makes every lookup slow.
var uncached atomic.Bool

func lookUp(*http.Request) error {
	takes := 30 * time.Millisecond
	if uncached.Load() {
		takes = 800 * time.Millisecond
	}
	time.Sleep(takes + mathrand.N(takes/2))
	return nil
}

// loadItems fills a cache that evicts nothing. With few items it levels off, and with many it is a leak.
func loadItems(items int) step {
	const perRequest, size = 8, 16 << 10
	var cache sync.Map
	return func(*http.Request) error {
		for range perRequest {
			id := mathrand.N(items)
			if _, cached := cache.Load(id); !cached {
				cache.Store(id, bytes.Repeat([]byte{1}, size))
			}
		}
		return nil
	}
}

func call(name, url string) step {
	return func(r *http.Request) error {
		_, err := get(r.Context(), client, url+r.RequestURI, http.Header{requestIDHeader: r.Header.Values(requestIDHeader)})
		if refused, ok := errors.AsType[statusError](err); ok {
			return fmt.Errorf("%s request failed with %w", name, refused)
		}
		return err
	}
}

func readConfigMap(name string) (step, error) {
	const dir = "/var/run/secrets/kubernetes.io/serviceaccount/"
	ca, err1 := os.ReadFile(dir + "ca.crt")
	namespace, err2 := os.ReadFile(dir + "namespace")
	token, err3 := os.ReadFile(dir + "token")
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(ca)
	apiServer := &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	host := net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	url := fmt.Sprintf("https://%s/api/v1/namespaces/%s/configmaps/%s", host, namespace, name)
	return func(r *http.Request) error {
		body, err := get(r.Context(), apiServer, url, http.Header{"Authorization": {"Bearer " + string(token)}})
		if err != nil {
			return fmt.Errorf("loading feature flags: %w %s", err, strings.TrimSpace(body))
		}
		return nil
	}, errors.Join(err1, err2, err3)
}

// statusError is a response other than 200.
type statusError int

func (s statusError) Error() string { return fmt.Sprintf("status code %d", int(s)) }

func get(ctx context.Context, client *http.Client, url string, header http.Header) (string, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, http.NoBody)
	if err != nil {
		return "", err
	}
	request.Header = header
	began := time.Now()
	response, err := client.Do(request)
	if host := request.URL.Hostname(); host != loopback {
		meters.observe("http_client_request_duration_seconds", "server_address", host, time.Since(began))
	}
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		err = statusError(response.StatusCode)
	}
	return string(body), err
}

// visit is one request of a customer, who leaves no trace but in the logs.
func visit(ctx context.Context) {
	path := fmt.Sprintf("/buy?item=%d", mathrand.N(900))
	if mathrand.N(12) == 0 {
		path = "/favicon.ico"
	}
	_, _ = get(ctx, client, "http://"+loopback+":8080"+path, http.Header{"User-Agent": {"Mozilla/5.0 (X11; Linux x86_64)"}})
}
