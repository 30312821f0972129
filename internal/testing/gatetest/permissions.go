package gatetest

import (
	"context"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpres/mcpres/internal/access/auth"
)

// Admin may read everything.
const Admin = "admin"

// Permissions is an auth.Authenticator, for which a token's first word is its user, and an auth.Authorizer. It
// caches nothing.
type Permissions struct {
	// Down makes every question fail with auth.ErrUnavailable.
	Down atomic.Bool
	// TokenReviews and AccessReviews count what came through Reviewed.
	TokenReviews, AccessReviews atomic.Int64

	granted, revokedTokens sync.Map
}

type grant struct{ user, namespace, name string }

// Grant lets a user read an McpResource, or for the name "" its whole namespace.
func (r *Permissions) Grant(user, namespace, name string) {
	r.granted.Store(grant{user, namespace, name}, nil)
}

// Revoke undoes Grant.
func (r *Permissions) Revoke(user, namespace, name string) {
	r.granted.Delete(grant{user, namespace, name})
}

// RevokeToken makes a user's token invalid.
func (r *Permissions) RevokeToken(user string) { r.revokedTokens.Store(user, nil) }

// Authenticate implements auth.Authenticator.
func (r *Permissions) Authenticate(_ context.Context, token auth.Token, _ string) (*auth.Caller, error) {
	if r.Down.Load() {
		return nil, auth.ErrUnavailable
	}
	if _, revoked := r.revokedTokens.Load(string(token)); revoked {
		return nil, auth.ErrInvalidToken
	}
	user, _, _ := strings.Cut(string(token), " ")
	return &auth.Caller{Name: user}, nil
}

// MayRead implements auth.Authorizer.
func (r *Permissions) MayRead(_ context.Context, caller *auth.Caller, namespace, name string) (bool, error) {
	if r.Down.Load() {
		return false, auth.ErrUnavailable
	}
	_, granted := r.granted.Load(grant{caller.Name, namespace, name})
	return granted || caller.Name == Admin, nil
}

// Refused implements auth.Authorizer.
func (*Permissions) Refused(*auth.Caller, string, string, time.Duration) bool { return false }

// Named implements auth.Authorizer.
func (*Permissions) Named(context.Context, string) (map[string]bool, bool) { return nil, false }
