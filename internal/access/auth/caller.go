// Package auth learns who a caller is from their token, and asks the API server what they may read.
package auth

import (
	"context"
	"crypto/sha256"
	"errors"
	"net"
	"net/http"
	"strings"
	"time"

	authnv1 "k8s.io/api/authentication/v1"

	"github.com/mcpres/mcpres/internal/base/plainjson"
)

const (
	// trustFor is how long a token's review and a permission are reused. With the time that asking
	// takes, it keeps a revocation within ten seconds.
	trustFor = 8 * time.Second
	// askTimeout bounds a question to the API server or the issuer.
	askTimeout = 5 * time.Second
)

// The ways in which Authenticate fails. None of them holds any part of a token.
var (
	ErrNoToken      = errors.New("a bearer token is required")
	ErrInvalidToken = errors.New("the token is invalid, expired, or for another audience")
	ErrThrottled    = errors.New("too many failed authentications; try again")
	ErrUnavailable  = errors.New("your access cannot be checked, because the API server or the token's issuer is unavailable; try again")
)

// Authenticator turns a token into a Caller.
type Authenticator interface {
	// Authenticate checks a token that came from this network address.
	Authenticate(ctx context.Context, token Token, address string) (*Caller, error)
}

// Token is a bearer token. It prints as a placeholder, should it ever reach a log.
type Token string

func (Token) String() string { return "[REDACTED]" }

// Bearer returns a request's bearer token, or "".
func Bearer(header http.Header) Token {
	scheme, token, _ := strings.Cut(header.Get("Authorization"), " ")
	if !strings.EqualFold(scheme, "Bearer") {
		return ""
	}
	return Token(strings.TrimSpace(token))
}

// Address returns the network address that a request came from. Forwarding headers are not trusted.
func Address(r *http.Request) string {
	host, _, _ := net.SplitHostPort(r.RemoteAddr)
	return host
}

// Digest stands for a token or an identity in a map.
type Digest [sha256.Size]byte

// Digest returns the token's digest.
func (t Token) Digest() Digest {
	// Room for a usual token on the stack, since every request comes here.
	return sha256.Sum256(append(make([]byte, 0, 2048), t...))
}

// Caller is an authenticated user. It never changes.
type Caller struct {
	// Name is the user name that RBAC knows.
	Name string
	// Expires is when the token does, or zero.
	Expires time.Time

	user       authnv1.UserInfo
	identity   Digest // of all that an authorizer may look at
	credential string
	// trustedUntil is when the token must be checked again.
	trustedUntil time.Time
}

// Trusted reports whether the check that gave this Caller is recent enough to stand for a new one.
func (c *Caller) Trusted() bool { return time.Until(c.trustedUntil) > 0 }

// trust records that the token was good at this time. It must be called before the Caller is shared.
func (c *Caller) trust(checked time.Time) {
	c.trustedUntil = checked.Add(trustFor)
	if !c.Expires.IsZero() && c.Expires.Before(c.trustedUntil) {
		c.trustedUntil = c.Expires
	}
}

func newCaller(user authnv1.UserInfo, expires time.Time) *Caller {
	return &Caller{
		Name: user.Username, Expires: expires, user: user, identity: sha256.Sum256(plainjson.Encode(user)),
		credential: strings.Join(user.Extra["authentication.kubernetes.io/credential-id"], ","),
	}
}

// UID tells a caller from an earlier one of the same name.
func (c *Caller) UID() string { return c.user.UID }

// Credential returns the name of a login's request, the API server's id for a ServiceAccount token, or "".
// That server's audit log says who minted the token of that id, which tells apart those who share an account.
func (c *Caller) Credential() string { return c.credential }

// Open is the Authenticator and Authorizer of --auth=none: all callers are one, who may read everything.
type Open struct{}

var anonymous = &Caller{Name: "system:anonymous"}

// Authenticate ignores the token.
func (Open) Authenticate(context.Context, Token, string) (*Caller, error) { return anonymous, nil }

// MayRead always agrees.
func (Open) MayRead(context.Context, *Caller, string, string) (bool, error) { return true, nil }

// Refused is never so.
func (Open) Refused(*Caller, string, string, time.Duration) bool { return false }

// Named is never needed, since every namespace is allowed whole.
func (Open) Named(context.Context, string) (map[string]bool, bool) { return nil, false }
