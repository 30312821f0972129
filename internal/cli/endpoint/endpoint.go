// Package endpoint reaches the HTTP endpoint of mcpres: directly, or through a port-forward to the
// install that a kubeconfig can find. It sends no credential but a token meant for mcpres.
package endpoint

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/internal/base/version"
)

// Options say where the endpoint is and who the caller is. The zero value finds both in the cluster.
type Options struct {
	// URL goes direct, in place of a port-forward.
	URL string
	// Service is the install's Service, as NAMESPACE/NAME.
	Service string
	// Identity is whom to read as, if neither ServiceAccount nor TokenFile says.
	Identity Identity
	// ServiceAccount is the account whose tokens are minted, as NAMESPACE/NAME.
	ServiceAccount string
	// Audience is that of minted tokens.
	Audience string
	// TokenFile holds the token, in place of a minted one.
	TokenFile string
	// CAFile holds the certificates that verify the endpoint.
	CAFile string
	// Stderr, if set, is told once what the chosen identity leaves out.
	Stderr io.Writer
}

// NeedsKubeconfig reports whether the way to the endpoint, or a token for it, comes from an API server. Any
// address can be typed, so a URL gets a token from the kubeconfig only if an option asks for that.
func (o Options) NeedsKubeconfig() bool {
	return o.URL == "" || o.ServiceAccount != "" || o.Identity == IdentitySelf || o.Identity == IdentityShared
}

// Kubeconfig loads the cluster's configuration and the user's namespace. It is called only if needed.
type Kubeconfig func() (config *rest.Config, namespace string, err error)

// Endpoint sends requests to mcpres.
type Endpoint struct {
	url    string
	client *http.Client
	tokens tokens

	stderr io.Writer
	warned sync.Once
}

// Open finds the endpoint. It sends it nothing yet.
func Open(ctx context.Context, o Options, kubeconfig Kubeconfig) (*Endpoint, error) {
	transport := &http.Transport{
		TLSClientConfig:     &tls.Config{MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout: 30 * time.Second,
		IdleConnTimeout:     time.Minute,
		MaxIdleConnsPerHost: 8,
		// Longer than the longest wait_for_change.
		ResponseHeaderTimeout: 6 * time.Minute,
	}
	e := &Endpoint{tokens: tokens{now: time.Now, issuers: []issuer{noToken}}, stderr: cmp.Or(o.Stderr, io.Discard), client: &http.Client{
		Transport: transport,
		// A token goes to the address that the user chose, and to no other.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
	if o.TokenFile != "" {
		e.tokens.issuers = []issuer{tokenFile(o.TokenFile)}
	}
	if o.CAFile != "" {
		bundle, err := os.ReadFile(o.CAFile)
		if err != nil {
			return nil, fmt.Errorf("--ca-file: %w", err)
		}
		if transport.TLSClientConfig.RootCAs, err = certificates(bundle, o.CAFile); err != nil {
			return nil, err
		}
	}

	var err error
	if o.URL != "" {
		if e.url, err = ParseURL(o.URL); err != nil {
			return nil, err
		}
		transport.Proxy = http.ProxyFromEnvironment
	}
	if o.NeedsKubeconfig() {
		if err := e.useCluster(ctx, o, transport, kubeconfig); err != nil {
			return nil, err
		}
	}
	return e, nil
}

// useCluster gets from the cluster whatever the options leave open: the caller's tokens, and the way to the install.
func (e *Endpoint) useCluster(ctx context.Context, o Options, transport *http.Transport, kubeconfig Kubeconfig) error {
	cluster, err := openCluster(kubeconfig)
	if err != nil {
		return err
	}
	var install *install
	if o.URL == "" || o.ServiceAccount == "" && o.Identity == IdentityShared {
		if install, err = cluster.find(ctx, o.Service); err != nil {
			return err
		}
	}
	if o.TokenFile == "" {
		e.tokens.issuers, err = cluster.issuers(ctx, o, install)
	}
	if err != nil || o.URL != "" {
		return err
	}
	transport.DialContext = (&tunnels{cluster: cluster, install: install}).dial

	// The name is never resolved. An operator without authentication answers only to a loopback Host.
	e.url = "http://localhost/mcp"
	if !install.secure() {
		return nil
	}
	e.url = "https://localhost/mcp"
	transport.TLSClientConfig.ServerName = install.Name + "." + install.Namespace + ".svc"
	if o.CAFile == "" {
		transport.TLSClientConfig.RootCAs, err = cluster.authority(ctx, install)
	}
	return err
}

// ParseURL checks an endpoint's URL, and adds the path /mcp to one that has none.
func ParseURL(raw string) (string, error) {
	u, err := url.Parse(strings.TrimSpace(raw))
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" {
		return "", errors.New("--url must be an http or https URL, such as https://mcpres.example.com/mcp")
	}
	if u.User != nil {
		return "", errors.New("--url must not hold a credential; use --token-file")
	}
	if u.Path == "" || u.Path == "/" || u.Path == "/mcp/" {
		u.Path = "/mcp"
	}
	return u.String(), nil
}

// Do sends one request with the caller's token, and once more if a new token may undo a 401.
func (e *Endpoint) Do(ctx context.Context, method string, header http.Header, body []byte) (*http.Response, error) {
	var rejected, advice string
	for attempt := range 2 {
		token, from, err := e.tokens.get(ctx, rejected)
		if err != nil {
			return nil, err
		}
		if attempt > 0 && token == rejected {
			break
		}
		response, err := e.send(ctx, method, header, body, token)
		if err != nil {
			return nil, err
		}
		if response.StatusCode != http.StatusUnauthorized {
			return response, e.addNotice(from.notice, body, response)
		}
		response.Body.Close()
		rejected, advice = token, from.advice
	}
	return nil, refusef("mcpres answered 401 Unauthorized: %s", advice)
}

func (e *Endpoint) send(ctx context.Context, method string, header http.Header, body []byte, token string) (*http.Response, error) {
	request, err := http.NewRequestWithContext(ctx, method, e.url, bytes.NewReader(body))
	if err != nil {
		return nil, err
	}
	request.Header = header.Clone()
	request.Header.Set("User-Agent", "mcpres/"+version.String())
	if token != "" {
		request.Header.Set("Authorization", "Bearer "+token)
	}
	response, err := e.client.Do(request)
	if failure, ok := errors.AsType[*url.Error](err); ok {
		// Its text has the URL, which for a port-forward is made up.
		err = failure.Err
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case err == nil || Refused(err):
		return response, err
	case untrusted:
		return nil, refusef("%v\nName the CA that signed the endpoint's certificate with --ca-file.", err)
	case errors.Is(err, http.ErrSchemeMismatch):
		return nil, refusef("the endpoint does not speak TLS, but its URL says https")
	}
	return nil, fmt.Errorf("cannot reach mcpres: %w", err)
}

// refusal is a failure that a retry will not fix.
type refusal string

func (r refusal) Error() string { return string(r) }

func refusef(format string, args ...any) error { return refusal(fmt.Sprintf(format, args...)) }

// Refused reports whether err needs someone to act, unlike a restart or a lost connection.
func Refused(err error) bool {
	_, ok := errors.AsType[refusal](err)
	return ok
}

func certificates(bundle []byte, origin string) (*x509.CertPool, error) {
	pool := x509.NewCertPool()
	if !pool.AppendCertsFromPEM([]byte(decodeText(bundle))) {
		return nil, fmt.Errorf("%s holds no PEM certificate", origin)
	}
	return pool, nil
}
