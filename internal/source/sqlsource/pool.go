package sqlsource

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"os"
	"sync"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"

	"github.com/mcpres/mcpres/internal/source/grant/egress"
	"github.com/mcpres/mcpres/internal/source/internal/credential"
)

// login is all that two sources must agree on to share connections. The namespace is part of it,
// because grants differ between namespaces.
type login struct {
	namespace, host, database string
	port                      uint16
	sslMode                   string
	roots                     credential.Roots
	username, password        string
}

// pools holds a pool for each login that some source or query is using.
type pools struct {
	mu   sync.Mutex
	open map[login]*pool
}

type pool struct {
	*pgxpool.Pool

	login login
	users int // guarded by pools.mu
}

// hold returns the login's pool, which connects only when asked. It stays open until it is released.
func (p *pools) hold(l login, route egress.Route) (*pool, error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	held := p.open[l]
	if held == nil {
		config, err := l.config(route)
		if err != nil {
			return nil, err
		}
		held = &pool{login: l}
		if held.Pool, err = pgxpool.NewWithConfig(context.Background(), config); err != nil {
			return nil, err
		}
		p.open[l] = held
	}
	held.users++
	return held, nil
}

// release never blocks, and accepts nil.
func (p *pools) release(held *pool) {
	if held == nil {
		return
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	if held.users--; held.users == 0 {
		delete(p.open, held.login)
		go held.Close()
	}
}

// neutral outweighs each PG* variable and each file in the home directory, which pgx consults
// whenever it makes a configuration.
const neutral = `host=unset port=5432 user=unset password=unset connect_timeout=15 target_session_attrs=any
	sslmode=disable sslcertmode=disable sslrootcert='' sslnegotiation=postgres channel_binding=prefer require_auth=''
	min_protocol_version=3.0 max_protocol_version=3.0`

func (l login) config(route egress.Route) (*pgxpool.Config, error) {
	// This one variable cannot be outweighed.
	if err := os.Unsetenv("PGSERVICE"); err != nil {
		return nil, err
	}
	config, err := pgxpool.ParseConfig(neutral)
	if err != nil {
		return nil, err
	}
	config.MaxConns, config.MaxConnIdleTime, config.HealthCheckPeriod = maxShared, time.Minute, 15*time.Second
	// So the first read after a restart of the server succeeds.
	config.ShouldPing = func(context.Context, pgxpool.ShouldPingParams) bool { return true }

	conn := config.ConnConfig
	conn.Host, conn.Port, conn.Database, conn.User, conn.Password = l.host, l.port, l.database, l.username, l.password
	conn.RuntimeParams = map[string]string{"application_name": "mcpres", "client_encoding": "UTF8"}
	conn.TLSConfig = l.tlsConfig()
	conn.MaxProtocolMessageBodyLen = 1 << 20
	// The route resolves the name itself, as it dials.
	conn.LookupFunc = func(_ context.Context, host string) ([]string, error) { return []string{host}, nil }
	conn.DialFunc = route.Dial
	return config, nil
}

// tlsConfig gives sslMode libpq's meaning. pgx can do that only for certificates in files.
func (l login) tlsConfig() *tls.Config {
	config := &tls.Config{ServerName: l.host, RootCAs: l.roots.Pool(), MinVersion: tls.VersionTLS12}
	switch {
	case l.sslMode == "disable":
		return nil
	case l.sslMode == "require" && l.roots == "":
		config.InsecureSkipVerify = true
	case l.sslMode != "verify-full":
		config.InsecureSkipVerify = true
		config.VerifyConnection = func(state tls.ConnectionState) error { return verifyChain(state.PeerCertificates, config.RootCAs) }
	}
	return config
}

// verifyChain checks who signed a certificate, but not whom it names.
func verifyChain(chain []*x509.Certificate, roots *x509.CertPool) error {
	if len(chain) == 0 {
		return &tls.CertificateVerificationError{Err: errors.New("no certificate")}
	}
	options := x509.VerifyOptions{Roots: roots, Intermediates: x509.NewCertPool()}
	for _, certificate := range chain[1:] {
		options.Intermediates.AddCert(certificate)
	}
	if _, err := chain[0].Verify(options); err != nil {
		return &tls.CertificateVerificationError{UnverifiedCertificates: chain, Err: err}
	}
	return nil
}
