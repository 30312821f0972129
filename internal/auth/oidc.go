package auth

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"net/url"
	"strings"

	authnv1 "k8s.io/api/authentication/v1"
)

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
	return &OIDC{options: options, issuer: issuer, log: log}, nil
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
		return nil, ErrInvalidToken
	}
	var claims map[string]json.RawMessage
	if verified.Claims(&claims) != nil {
		return nil, ErrInvalidToken
	}
	user, ok := o.user(claims)
	if !ok {
		return nil, ErrInvalidToken
	}
	return newCaller(user, verified.Expiry)
}

// user does not join system:authenticated: what is granted to the cluster's users is not thereby
// granted to everyone who has an account with the issuer.
func (o *OIDC) user(claims map[string]json.RawMessage) (user authnv1.UserInfo, ok bool) {
	var name string
	if json.Unmarshal(claims[o.options.UsernameClaim], &name) != nil || name == "" {
		return user, false
	}
	if verified, said := claims["email_verified"]; said && o.options.UsernameClaim == "email" && string(verified) != "true" {
		return user, false
	}
	user.Username = o.options.UsernamePrefix + name

	claim, has := claims[o.options.GroupsClaim]
	if !has || o.options.GroupsClaim == "" {
		return user, true
	}
	var groups stringList
	if json.Unmarshal(claim, &groups) != nil {
		return user, false
	}
	for _, group := range groups {
		user.Groups = append(user.Groups, o.options.GroupsPrefix+group)
	}
	return user, true
}
