package httpsource

import (
	"context"
	"encoding/base64"
	"net/http"
	"strings"

	"github.com/mcpres/mcpres/api/v1alpha1"
)

func secretName(auth *v1alpha1.HTTPAuth) string {
	switch {
	case auth.Bearer != nil:
		return auth.Bearer.SecretKeyRef.Name
	case auth.Basic != nil:
		return auth.Basic.SecretRef.Name
	}
	return auth.Header.SecretKeyRef.Name
}

// authorize adds the credential to header, and returns the values that no reply may echo.
func (s *endpoint) authorize(ctx context.Context, header http.Header) ([]string, error) {
	auth := s.spec.Source.HTTP.Auth
	switch {
	case auth == nil:
		return nil, nil
	case auth.Bearer != nil:
		token, err := s.secret.Token(ctx, auth.Bearer.SecretKeyRef.Key)
		header.Set("Authorization", "Bearer "+token)
		return []string{token}, err
	case auth.Basic != nil:
		username, password, err := s.secret.Login(ctx)
		pair := base64.StdEncoding.EncodeToString([]byte(username + ":" + password))
		header.Set("Authorization", "Basic "+pair)
		// Many APIs take their key as the user name.
		return []string{username, password, pair}, err
	}
	value, err := s.secret.Token(ctx, auth.Header.SecretKeyRef.Key)
	header.Set(auth.Header.Name, value)
	// Of a value such as "Token abc", a server may echo the second word alone.
	return []string{value, value[strings.LastIndexAny(value, " \t")+1:]}, err
}
