package security_test

import (
	"context"
	"crypto/x509"
	"encoding/base64"
	"errors"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	"github.com/google/go-cmp/cmp"
	sdkauth "github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/modelcontextprotocol/go-sdk/oauthex"

	"github.com/mcpres/mcpres/internal/operator"
	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestOIDCTokens(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	s, proxy := startProxied(t, i.flags()...)
	uri, account := s.publish(t, "page"), s.reader(t, "reader")
	s.grant(t, "alice", "User", "oidc:alice")
	s.grant(t, "sre", "Group", "oidc:sre")
	s.grant(t, "unprefixed", "User", "bob")
	s.grant(t, "everyone", "Group", "system:authenticated")
	encode := func(text string) string { return base64.RawURLEncoding.EncodeToString([]byte(text)) }
	public, err := x509.MarshalPKIXPublicKey(i.keys[0].private.Public())
	harness.Check(t, err)

	const reads, hidden, invalid = "content of page", "Resource not found", "the token is invalid"
	before := reviews(proxy, "tokenreviews")
	for _, c := range []struct{ name, token, want string }{
		{"a user", i.token(t, nil), reads},
		{"one audience of several", i.token(t, object{"aud": []string{"other", publicURL}}), reads},
		{"a group", i.token(t, object{"sub": "carol", "groups": []string{"dev", "sre"}}), reads},
		{"a group as a string", i.token(t, object{"sub": "carol", "groups": "sre"}), reads},
		{"the same user without the group", i.token(t, object{"sub": "carol"}), hidden},
		{"a name that is bound without the prefix", i.token(t, object{"sub": "bob"}), hidden},
		{"a ServiceAccount's name", i.token(t, object{"sub": account.user}), hidden},
		{"the cluster's own groups", i.token(t, object{"sub": "carol", "groups": []string{"system:masters", "system:authenticated"}}), hidden},
		{"groups that are no strings", i.token(t, object{"groups": []int{1}}), invalid},
		{"no name", i.token(t, object{"sub": nil}), invalid},
		{"another audience", i.token(t, object{"aud": "other"}), invalid},
		{"the ServiceAccounts' audience", i.token(t, object{"aud": "mcpres"}), invalid},
		{"no audience", i.token(t, object{"aud": nil}), invalid},
		{"expired", i.token(t, object{"exp": time.Now().Unix() - 1}), invalid},
		{"no expiry", i.token(t, object{"exp": nil}), invalid},
		{"not yet valid", i.token(t, object{"nbf": time.Now().Add(time.Hour).Unix()}), invalid},
		{"another key", newKey(t).sign(i.claims(t, nil)), invalid},
		{"another key with the issuer's id", signingKey{i.keys[0].id, newKey(t).private}.sign(i.claims(t, nil)), invalid},
		{"alg none", encode(`{"alg":"none"}`) + "." + encode(i.claims(t, nil)) + ".", invalid},
		{"the public key as an HMAC key", oidctest.SignIDToken(public, i.keys[0].id, "HS256", i.claims(t, nil)), invalid},
	} {
		for _, era := range eras {
			if reply := read(t, s.as(era, c.token), uri); !strings.Contains(reply.Body, c.want) || (reply.Status == http.StatusUnauthorized) != (c.want == invalid) {
				t.Errorf("%s: got %d %s, want %q", c.name, reply.Status, reply.Body, c.want)
			}
		}
		if _, payload, _ := strings.Cut(c.token, "."); strings.Contains(i.seen()+s.Log(), payload) {
			t.Errorf("%s: the token went to the issuer or into the log", c.name)
		}
	}
	if sent := reviews(proxy, "tokenreviews") - before; sent != 0 {
		t.Errorf("%d of the issuer's tokens went to the API server", sent)
	}
	s.audited(t, auditLine{Action: "read", Decision: "forbidden", Caller: "oidc:" + account.user, URI: uri, Resource: s.Name + "/page"})

	// A token names its issuer, but nobody goes to ask that one.
	other := newIssuer(t)
	for _, token := range []string{other.token(t, nil), i.token(t, object{"iss": other.URL})} {
		refused(t, read(t, s.as(harness.Modern, token), uri), http.StatusUnauthorized, invalid)
	}
	if seen := other.seen(); seen != "" {
		t.Errorf("another issuer was asked:\n%s", seen)
	}
	served(t, read(t, s.as(harness.Modern, account.token), uri))
}

func TestAnEmailMustNotBeUnverified(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	s := start(t, i.flags("--oidc-username-claim=email")...)
	uri := s.publish(t, "page")
	s.grant(t, "alice", "User", "oidc:alice@example.com")
	with := func(verified any) *harness.Reply {
		return read(t, s.as(harness.Modern, i.token(t, object{"email": "alice@example.com", "email_verified": verified})), uri)
	}
	served(t, with(true))
	served(t, with(nil))
	refused(t, with(false), http.StatusUnauthorized, "invalid")
	refused(t, with("false"), http.StatusUnauthorized, "invalid")
}

func TestOIDCFlagsThatWouldBeUnsafeAreRefused(t *testing.T) {
	i := newIssuer(t)
	for flag, want := range map[string]string{
		"--oidc-username-prefix=": "--oidc-username-prefix", "--oidc-username-prefix=sys": "--oidc-username-prefix",
		"--oidc-username-prefix=system:oidc:": "--oidc-username-prefix", "--oidc-groups-prefix=": "--oidc-groups-prefix",
		"--oidc-groups-prefix=system:": "--oidc-groups-prefix", "--oidc-issuer-url=http://issuer.example.com": "https",
		"--oidc-audience=": "--oidc-audience", "--public-url=": "--public-url", "--auth=none": "--auth=none",
	} {
		options, err := operator.Parse(i.flags(flag)...)
		harness.Check(t, err)
		if _, err := options.Settle(); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v, want a word on %s", flag, err, want)
		}
	}
}

func TestKeyRotation(t *testing.T) {
	// Of two sites, one sees a key withdrawn, and the other its issuer go down.
	i, failing := newIssuer(t), newIssuer(t)
	s, stranded := start(t, i.flags()...), start(t, failing.flags()...)
	list := func(s *site, token string) *harness.Reply {
		return s.as(harness.Modern, token).Call(t, "resources/list", nil)
	}
	served(t, list(stranded, failing.token(t, nil)))
	failing.set(func() { failing.down = true })

	old := i.token(t, nil)
	stream := served(t, s.as(harness.Modern, old).Listen(t))
	next := newKey(t)
	i.set(func() { i.keys = append(i.keys, next) })
	awaitReply(t, func() *harness.Reply { return list(s, i.token(t, nil)) }, `"result"`)
	served(t, list(s, i.keys[0].sign(i.claims(t, nil))))

	// No token with an unknown key follows, which would cause a fetch by itself.
	i.set(func() { i.keys = i.keys[1:] })
	holds := time.Now().Add(time.Minute + promised)
	t.Parallel() // only now, so that the minute passes during the tests that run alone
	time.Sleep(time.Until(holds))
	refused(t, list(s, old), http.StatusUnauthorized, "invalid")
	stream.UntilEnd(t)
	served(t, list(s, i.token(t, nil)))
	served(t, list(stranded, failing.token(t, nil)))
}

func TestAnIssuerThatCannotBeTrustedOrReached(t *testing.T) {
	t.Parallel()
	var inTheClear atomic.Int32
	plain := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { inTheClear.Add(1) }))
	defer plain.Close()
	unavailable := func(s *site, i *issuer) {
		t.Helper()
		refused(t, s.as(harness.Modern, i.token(t, nil)).Initialize(t), http.StatusServiceUnavailable, "issuer")
		s.connect(t, harness.Modern, harness.ClientToken)
	}

	i := newIssuer(t)
	unavailable(start(t, i.flags("--oidc-ca-file="+newCertificate(t, t.TempDir()).certFile)...), i)

	i.set(func() { i.down = true })
	s := start(t, i.flags()...)
	unavailable(s, i)
	i.set(func() { i.down = false })
	s.connect(t, harness.Modern, i.token(t, nil))

	i.set(func() { i.keysURL = plain.URL })
	unavailable(start(t, i.flags()...), i)
	if inTheClear.Load() > 0 {
		t.Error("keys were fetched without TLS")
	}
}

// ingress stands in for the proxy behind publicURL.
type ingress struct {
	site   *site
	issuer *issuer
}

func (g ingress) RoundTrip(r *http.Request) (*http.Response, error) {
	switch "https://" + r.URL.Host {
	case g.issuer.URL:
		return g.issuer.Client().Transport.RoundTrip(r)
	case strings.TrimSuffix(publicURL, "/mcp"):
		r = r.Clone(r.Context())
		r.URL.Scheme, r.URL.Host = "http", g.site.Address
		return g.site.client.Transport.RoundTrip(r)
	}
	return nil, errors.New("no route to " + r.URL.Host)
}

func TestAnOAuthClientCanLogIn(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	s := start(t, i.flags("--oidc-scopes=openid,groups")...)
	uri, client := s.publish(t, "page"), &http.Client{Transport: ingress{s, i}}
	s.grant(t, "alice", "User", "oidc:alice")

	const metadataURL = "https://mcp.example.com/.well-known/oauth-protected-resource/mcp"
	for token, fault := range map[string]string{"": "", "hello": `error="invalid_token", `} {
		want := `Bearer realm="mcpres", ` + fault + `resource_metadata="` + metadataURL + `", scope="openid groups"`
		if got := s.as(harness.Modern, token).Initialize(t).Header.Get("WWW-Authenticate"); got != want {
			t.Errorf("the challenge is %s, want %s", got, want)
		}
	}
	for _, address := range []string{metadataURL, strings.TrimSuffix(metadataURL, "/mcp")} {
		got, err := oauthex.GetProtectedResourceMetadata(t.Context(), address, publicURL, client)
		harness.Check(t, err)
		if diff := cmp.Diff(&oauthex.ProtectedResourceMetadata{
			Resource: publicURL, ResourceName: "mcpres", AuthorizationServers: []string{i.URL},
			BearerMethodsSupported: []string{"header"}, ScopesSupported: []string{"openid", "groups"},
		}, got); diff != "" {
			t.Errorf("%s: %s", address, diff)
		}
	}
	inQuery := s.as(harness.Modern, "")
	inQuery.URL += "?access_token=" + i.token(t, nil)
	refused(t, inQuery.Initialize(t), http.StatusUnauthorized, "required")

	harness.EachEra(t, func(t *testing.T, era string) {
		login, err := sdkauth.NewAuthorizationCodeHandler(&sdkauth.AuthorizationCodeHandlerConfig{
			Client: client, PreregisteredClient: &oauthex.ClientCredentials{ClientID: "assistant"}, RedirectURL: "http://localhost/callback",
			// In place of the person at the browser.
			AuthorizationCodeFetcher: func(_ context.Context, args *sdkauth.AuthorizationArgs) (*sdkauth.AuthorizationResult, error) {
				page, err := url.Parse(args.URL)
				if err != nil || !strings.HasPrefix(args.URL, i.URL) || !strings.Contains(page.Query().Get("scope"), "groups") {
					return nil, errors.New("the client was sent to " + args.URL)
				}
				return &sdkauth.AuthorizationResult{Code: "code", State: page.Query().Get("state")}, nil
			},
		})
		harness.Check(t, err)
		session, err := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "0"}, nil).Connect(t.Context(),
			&mcp.StreamableClientTransport{Endpoint: publicURL, HTTPClient: client, OAuthHandler: login}, &mcp.ClientSessionOptions{ProtocolVersion: era})
		harness.Check(t, err)
		defer session.Close()
		result, err := session.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
		if err != nil || result.Contents[0].Text != "content of page" {
			t.Errorf("the read gives %v, %v", result, err)
		}
	})
}
