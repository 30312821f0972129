package endpoint

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

const (
	defaultAudience = "mcpres"
	tokenLifetime   = 15 * time.Minute
)

// issuer is one way to get the caller's bearer token.
type issuer struct {
	// issue returns a token, or "" to send none.
	issue func(ctx context.Context) (string, error)
	// reuse is how long a token is sent before issue is called again.
	reuse time.Duration
	// advice says what to do when the endpoint accepts none of these tokens.
	advice string
	// notice says what answers to these tokens leave out, or is "".
	notice string
}

var noToken = issuer{
	issue:  func(context.Context) (string, error) { return "", nil },
	advice: "it needs a token\nPass --identity self, --service-account NAMESPACE/NAME or --token-file FILE.",
}

// tokenFile reads the file for each request, so that it may be rotated.
func tokenFile(path string) issuer {
	return issuer{
		issue: func(context.Context) (string, error) { return readToken(path) },
		advice: fmt.Sprintf("the token in %s has expired or is for another audience\n"+
			"Write a new one: kubectl create token ACCOUNT -n NAMESPACE --audience %s", path, defaultAudience),
	}
}

func readToken(path string) (string, error) {
	data, err := os.ReadFile(path)
	if err != nil {
		return "", refusef("--token-file: %v", err)
	}
	token := strings.TrimSpace(decodeText(data))
	if token == "" {
		// Not a refusal: a file is empty for a moment while a shell rewrites it.
		return "", fmt.Errorf("--token-file: %s is empty", path)
	}
	if strings.ContainsFunc(token, func(r rune) bool { return r <= ' ' || r > '~' }) {
		return "", refusef("--token-file: %s must hold one token and nothing else", path)
	}
	return token, nil
}

// decodeText drops a byte order mark, and reads the UTF-16 that PowerShell's > writes.
func decodeText(data []byte) string {
	text, _, _ := transform.Bytes(unicode.BOMOverride(transform.Nop), data)
	return string(text)
}

// tokens supplies the caller's token, from the first of its issuers that does not refuse. The first token
// settles the choice, since a session belongs to one caller.
type tokens struct {
	now func() time.Time

	mu      sync.Mutex
	issuers []issuer
	token   string
	renewAt time.Time
}

// get returns the current token and its issuer. It avoids the rejected token if it can.
func (t *tokens) get(ctx context.Context, rejected string) (token string, from issuer, err error) {
	t.mu.Lock()
	defer t.mu.Unlock()
	// The wall clock, because the monotonic one stops while a laptop sleeps.
	now := t.now().Round(0)
	if t.token != rejected && now.Before(t.renewAt) {
		return t.token, t.issuers[0], nil
	}
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	for _, from = range t.issuers {
		if token, err = from.issue(ctx); !Refused(err) {
			break
		}
	}
	if err == nil {
		t.issuers, t.token, t.renewAt = []issuer{from}, token, now.Add(from.reuse)
	}
	return token, from, err
}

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
