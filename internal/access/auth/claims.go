package auth

import (
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"
)

// tokenClaims are what a JWT says of itself, unverified: enough to choose who is to verify it, or to refuse it.
type tokenClaims struct {
	Issuer    string     `json:"iss"`
	Audiences stringList `json:"aud"`
	Expiry    float64    `json:"exp"`
}

// peek returns nothing for a token that is not a JWT.
func peek(token Token) (claims tokenClaims) {
	_, rest, _ := strings.Cut(string(token), ".")
	encoded, _, _ := strings.Cut(rest, ".")
	if payload, err := base64.RawURLEncoding.DecodeString(encoded); err == nil {
		_ = json.Unmarshal(payload, &claims) // what is malformed is left for the verifier to refuse
	}
	return claims
}

func (c tokenClaims) expires() time.Time {
	if c.Expiry == 0 {
		return time.Time{}
	}
	return time.Unix(int64(c.Expiry), 0)
}

func expired(expires time.Time) bool { return !expires.IsZero() && !time.Now().Before(expires) }

// stringList is a claim that holds one string or several.
type stringList []string

func (l *stringList) UnmarshalJSON(data []byte) error {
	if len(data) > 0 && data[0] == '"' {
		*l = stringList{""}
		return json.Unmarshal(data, &(*l)[0])
	}
	return json.Unmarshal(data, (*[]string)(l))
}
