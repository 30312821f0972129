package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	authnv1 "k8s.io/api/authentication/v1"
)

const logEachCauseEvery = 10 * time.Second

// OIDCOptions say whose access tokens are trusted, and what RBAC calls their holders.
type OIDCOptions struct {
	Issuer, Audience, CAFile      string
	UsernameClaim, UsernamePrefix string
	GroupsClaim, GroupsPrefix     string
}

// Validate refuses options under which a token could pass for one of Kubernetes' own users.
func (o OIDCOptions) Validate() error {
	if issuer, err := url.Parse(o.Issuer); err != nil || issuer.Scheme != "https" || issuer.Host == "" {
		return errors.New("--oidc-issuer-url must be an https URL")
	}
	if o.Audience == "" {
		return errors.New("--oidc-audience is required with --oidc-issuer-url")
	}
	if err := checkPrefix("--oidc-username-prefix", o.UsernamePrefix); err != nil || o.GroupsClaim == "" {
		return err
	}
	return checkPrefix("--oidc-groups-prefix", o.GroupsPrefix)
}

func checkPrefix(flag, prefix string) error {
	// A claim could complete a prefix such as "sys".
	const reserved = "system:"
	if shared := min(len(prefix), len(reserved)); prefix[:shared] == reserved[:shared] {
		return fmt.Errorf(`%s is required, such as "oidc:", and must not lead to a name that starts with "system:"`, flag)
	}
	return nil
}

// OIDC verifies an issuer's JWT access tokens.
type OIDC struct {
	options OIDCOptions
	issuer  *issuer
	log     *slog.Logger

	mu     sync.Mutex
	logged map[string]time.Time // when each cause of a refusal last was
}

// NewOIDC does not call the issuer yet, so that its outage stops neither the start nor other callers.
func NewOIDC(options OIDCOptions, log *slog.Logger) (*OIDC, error) {
	if err := options.Validate(); err != nil {
		return nil, err
	}
	issuer, err := newIssuer(options, log)
	if err != nil {
		return nil, err
	}
	return &OIDC{options: options, issuer: issuer, log: log, logged: map[string]time.Time{}}, nil
}

func (o *OIDC) check(ctx context.Context, token Token) (*Caller, error) {
	verifier := o.issuer.verifier(ctx)
	if verifier == nil {
		return nil, ErrUnavailable
	}
	verified, err := verifier.Verify(ctx, string(token))
	if err != nil {
		// go-oidc has no error type for it.
		if strings.HasPrefix(err.Error(), "failed to verify signature: fetching keys") {
			o.log.Error("the OIDC issuer's keys cannot be fetched", "err", err)
			return nil, ErrUnavailable
		}
		if !slices.Contains(peek(token).Audiences, o.options.Audience) {
			return nil, o.refuse("its aud claim lacks --oidc-audience")
		}
		return nil, o.refuse("its signature does not fit the issuer's keys, or it is not valid at this time")
	}
	var claims map[string]json.RawMessage
	if verified.Claims(&claims) != nil {
		return nil, o.refuse("its claims are not a JSON object")
	}
	user, err := o.user(claims)
	if err != nil {
		return nil, err
	}
	return newCaller(user, verified.Expiry), nil
}

// refuse logs why a token was refused, for the admin who is setting OIDC up. Anyone can send a token,
// so the cause quotes nothing of it, and each cause is logged at most once in a while.
func (o *OIDC) refuse(cause string) error {
	o.mu.Lock()
	defer o.mu.Unlock()
	if time.Since(o.logged[cause]) >= logEachCauseEvery {
		o.logged[cause] = time.Now()
		o.log.Info("a token was refused", "cause", cause, "issuer", o.options.Issuer)
	}
	return ErrInvalidToken
}

// noteOtherIssuer logs why a token that the API server refused was not taken for the issuer's either.
func (o *OIDC) noteOtherIssuer(claims tokenClaims) {
	cause := "its issuer is neither --oidc-issuer-url nor one whose token the API server accepts"
	switch {
	case claims.Issuer == "":
		cause = "it is not a JWT with an iss claim; have the issuer make JWT access tokens for --oidc-audience"
	case strings.EqualFold(strings.TrimRight(claims.Issuer, "/"), strings.TrimRight(o.options.Issuer, "/")):
		cause = "its iss claim differs from --oidc-issuer-url only in a trailing slash or in letter case; they must be the same"
	}
	_ = o.refuse(cause)
}

// user does not join system:authenticated: what is granted to the cluster's users is not thereby
// granted to everyone who has an account with the issuer.
func (o *OIDC) user(claims map[string]json.RawMessage) (user authnv1.UserInfo, err error) {
	var name string
	if json.Unmarshal(claims[o.options.UsernameClaim], &name) != nil || name == "" {
		return user, o.refuse("it lacks the claim that --oidc-username-claim names")
	}
	if verified, said := claims["email_verified"]; said && o.options.UsernameClaim == "email" && string(verified) != "true" {
		return user, o.refuse("its email is not verified")
	}
	user.Username = o.options.UsernamePrefix + name

	claim, has := claims[o.options.GroupsClaim]
	if !has || o.options.GroupsClaim == "" {
		return user, nil
	}
	var groups stringList
	if json.Unmarshal(claim, &groups) != nil {
		return user, o.refuse("the claim that --oidc-groups-claim names holds no strings")
	}
	for _, group := range groups {
		user.Groups = append(user.Groups, o.options.GroupsPrefix+group)
	}
	return user, nil
}
