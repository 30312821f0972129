package faults_test

import (
	"crypto/tls"
	"crypto/x509"
	"net/http"
	"os"
	"path/filepath"
	"testing"
	"time"

	certutil "k8s.io/client-go/util/cert"

	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestAQuietStreamOutlivesAProxysIdleTimeout(t *testing.T) {
	eachEra(t, func(t *testing.T, era string) {
		const idle, keepAlive = 4 * time.Second, 200 * time.Millisecond
		f := newFleet(t)
		a, b := f.pair("--stream-keep-alive=" + keepAlive.String())
		uri, w := f.setting("app", a, b), a.wire(era)
		// A legacy stream crosses both replicas.
		b.front = newRelay(t, b.Address, idle)
		stream := b.carry(w).Listen(t, uri)
		for range 2 * idle / keepAlive {
			stream.Until(t, ":")
		}
		f.set("app", "second")
		hearUntil(t, stream, w, uri, "second")
	})
}

// certify makes the fleet's clients trust a new certificate for name, and returns the flags that serve it.
func (f *fleet) certify(name string) []string {
	chain, key, err := certutil.GenerateSelfSignedCertKey(name, nil, nil)
	harness.Check(f.t, err)
	dir := f.t.TempDir()
	certFile, keyFile := filepath.Join(dir, "tls.crt"), filepath.Join(dir, "tls.key")
	harness.Check(f.t, os.WriteFile(certFile, chain, 0o600))
	harness.Check(f.t, os.WriteFile(keyFile, key, 0o600))
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(chain)
	f.transport.TLSClientConfig = &tls.Config{RootCAs: roots, ServerName: name}
	return []string{"--tls-cert-file=" + certFile, "--tls-key-file=" + keyFile, "--tls-ca-file=" + certFile}
}

func TestReplicasVerifyEachOtherByTheServicesName(t *testing.T) {
	t.Parallel()
	t.Run("which they have", func(t *testing.T) {
		t.Parallel()
		f := newFleet(t)
		a, b := f.pair(f.certify(f.Name + "." + f.Name + ".svc")...)
		uri, w := f.setting("app", a, b), b.carry(a.wire(harness.Legacy))
		stream := w.Listen(t, uri)
		f.set("app", "second")
		hearUntil(t, stream, w, uri, "second")
	})
	t.Run("which they lack", func(t *testing.T) {
		t.Parallel()
		f := newFleet(t)
		flags := f.certify("another." + f.Name + ".svc")
		a, b := f.start(flags...), f.start(flags...)
		uri := f.setting("app", a, b)
		b.wire(harness.Modern).Listen(t, uri)
		f.set("app", "second")
		awaitLog(t, b, "certificate is valid for another.")
		expectStatus(t, "a forwarded stream", b.carry(a.wire(harness.Legacy)).Listen(t), http.StatusNotFound)
	})
}
