package security_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"encoding/json"
	"encoding/pem"
	"io"
	"log"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"

	"github.com/mcpres/mcpres/test/internal/harness"
)

// publicURL is never dialled: a test's client is sent to the operator instead.
const publicURL = "https://mcp.example.com/mcp"

// issuer is an OIDC issuer on loopback, with TLS, discovery, keys and a token endpoint.
type issuer struct {
	*httptest.Server

	caFile string

	mu       sync.Mutex
	keys     []signingKey // the last one signs
	keysURL  string
	down     bool
	requests []string
}

type signingKey struct {
	id      string
	private *ecdsa.PrivateKey
}

func newKey(t *testing.T) signingKey {
	private, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	harness.Check(t, err)
	return signingKey{rand.Text(), private}
}

func newIssuer(t *testing.T) *issuer {
	i := &issuer{keys: []signingKey{newKey(t)}, caFile: filepath.Join(t.TempDir(), "ca.crt")}
	i.Server = httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) { i.serve(t, w, r) }))
	i.Config.ErrorLog = log.New(io.Discard, "", 0)
	i.StartTLS()
	t.Cleanup(i.Close)
	i.set(func() { i.keysURL = i.URL + "/keys" })
	harness.Check(t, os.WriteFile(i.caFile, pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: i.Certificate().Raw}), 0o600))
	return i
}

func (i *issuer) flags(more ...string) []string {
	return append([]string{
		"--oidc-issuer-url=" + i.URL, "--oidc-ca-file=" + i.caFile, "--oidc-audience=" + publicURL, "--public-url=" + publicURL,
		"--oidc-username-prefix=oidc:", "--oidc-groups-claim=groups", "--oidc-groups-prefix=oidc:",
	}, more...)
}

func (i *issuer) set(change func()) {
	i.mu.Lock()
	defer i.mu.Unlock()
	change()
}

// seen returns the requests so far, with their headers and bodies.
func (i *issuer) seen() (all string) {
	i.set(func() { all = strings.Join(i.requests, "\n") })
	return all
}

func (i *issuer) serve(t *testing.T, w http.ResponseWriter, r *http.Request) {
	dump, _ := httputil.DumpRequest(r, true)
	i.mu.Lock()
	i.requests = append(i.requests, string(dump))
	keys, keysURL, down := slices.Clone(i.keys), i.keysURL, i.down
	i.mu.Unlock()

	w.Header().Set("Content-Type", "application/json")
	switch {
	case down:
		w.WriteHeader(http.StatusBadGateway)
	case r.URL.Path == "/.well-known/openid-configuration":
		json.NewEncoder(w).Encode(object{
			"issuer": i.URL, "jwks_uri": keysURL, "authorization_endpoint": i.URL + "/authorize", "token_endpoint": i.URL + "/token",
			"response_types_supported": []string{"code"}, "code_challenge_methods_supported": []string{"S256"},
			"id_token_signing_alg_values_supported": []string{oidc.ES256, "HS256", "none"},
		})
	case r.URL.Path == "/token":
		// As RFC 8707 has it, the audience is the resource that the client asked for.
		json.NewEncoder(w).Encode(object{"token_type": "Bearer", "access_token": i.token(t, object{"aud": r.FormValue("resource")})})
	default:
		var published oidctest.Server
		for _, key := range keys {
			published.PublicKeys = append(published.PublicKeys, oidctest.PublicKey{PublicKey: key.private.Public(), KeyID: key.id, Algorithm: oidc.ES256})
		}
		published.ServeHTTP(w, r)
	}
}

// claims are alice's, with these changes. A nil removes one.
func (i *issuer) claims(t *testing.T, changes object) string {
	claims := object{"iss": i.URL, "aud": publicURL, "sub": "alice", "exp": time.Now().Add(time.Hour).Unix(), "jti": rand.Text()}
	maps.Copy(claims, changes)
	maps.DeleteFunc(claims, func(_ string, value any) bool { return value == nil })
	return toJSON(t, claims)
}

func (i *issuer) token(t *testing.T, changes object) string {
	var key signingKey
	i.set(func() { key = i.keys[len(i.keys)-1] })
	return key.sign(i.claims(t, changes))
}

func (k signingKey) sign(claims string) string {
	return oidctest.SignIDToken(k.private, k.id, oidc.ES256, claims)
}
