package endpoint

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"strings"
)

// Caller says whom the requests are made as. It believes the token, so it is for after mcpres has accepted that.
func (e *Endpoint) Caller(ctx context.Context) (string, error) {
	token, from, err := e.tokens.get(ctx, "")
	if token == "" {
		return "an anonymous caller", err
	}
	var claims struct{ Sub string }
	if parts := strings.Split(token, "."); len(parts) == 3 {
		if payload, _ := base64.RawURLEncoding.DecodeString(parts[1]); json.Unmarshal(payload, &claims) == nil && claims.Sub != "" {
			return claims.Sub, nil
		}
	}
	// Only a token that the CLI made itself is reused.
	if from.reuse > 0 {
		return "your kubeconfig's user, through a login", nil
	}
	return "the holder of the token in --token-file", nil
}
