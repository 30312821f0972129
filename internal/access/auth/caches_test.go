package auth_test

import (
	"encoding/base64"
	"errors"
	"fmt"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mcpres/mcpres/internal/access/auth"
	"github.com/mcpres/mcpres/internal/testing/gatetest"
)

func TestBearer(t *testing.T) {
	for header, want := range map[string]auth.Token{"Bearer abc": "abc", "bearer  abc ": "abc", "Basic abc": "", "Bearer": "", "": ""} {
		if got := auth.Bearer(http.Header{"Authorization": {header}}); got != want {
			t.Errorf("%q gives %q", header, string(got))
		}
	}
}

func TestATokenIsReviewedOnceAndRevokedWithinTenSeconds(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		permissions := &gatetest.Permissions{}
		tokens, _ := permissions.Reviewed(t)
		expect := func(token auth.Token, want error, reviews int64) *auth.Caller {
			t.Helper()
			caller, err := tokens.Authenticate(t.Context(), token, "192.0.2.1")
			if got := permissions.TokenReviews.Swap(0); !errors.Is(err, want) || got != reviews {
				t.Errorf("got %v with %d reviews, want %v with %d", err, got, want, reviews)
			}
			return caller
		}
		caller := expect("ada", nil, 1)
		permissions.RevokeToken("ada")
		time.Sleep(7 * time.Second)
		if expect("ada", nil, 0); !caller.Trusted() {
			t.Error("a recent check is not trusted")
		}
		time.Sleep(time.Second)
		if expect("ada", auth.ErrInvalidToken, 1); caller.Trusted() {
			t.Error("an old check is trusted")
		}

		expect("", auth.ErrNoToken, 0)
		expect("elsewhere", auth.ErrInvalidToken, 1)
		claims := fmt.Appendf(nil, `{"exp":%d}`, time.Now().Unix()+2)
		expiring := auth.Token("e30." + base64.RawURLEncoding.EncodeToString(claims) + ".signature")
		expect(expiring, nil, 1)
		time.Sleep(2 * time.Second)
		expect(expiring, auth.ErrInvalidToken, 0)

		// An outage is no verdict on the token.
		permissions.Down.Store(true)
		expect("bob", auth.ErrUnavailable, 1)
		permissions.Down.Store(false)
		expect("bob", nil, 1)
	})
}

func TestFailuresThrottleOnlyNewTokensFromTheirAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		tokens, _ := (&gatetest.Permissions{}).Reviewed(t)
		expect := func(token auth.Token, address string, want error) {
			t.Helper()
			if _, err := tokens.Authenticate(t.Context(), token, address); !errors.Is(err, want) {
				t.Errorf("%s from %s gives %v, want %v", string(token), address, err, want)
			}
		}
		expect("known", "192.0.2.1", nil)
		time.Sleep(time.Hour)
		for range 50 {
			expect("elsewhere", "192.0.2.1", auth.ErrInvalidToken)
		}
		expect("new", "192.0.2.1", auth.ErrThrottled)
		expect("known", "192.0.2.1", nil)
		expect("other", "192.0.2.2", nil)
		time.Sleep(time.Second)
		expect("new", "192.0.2.1", nil)
	})
}

func TestHowLongADecisionIsReused(t *testing.T) {
	for name, c := range map[string]struct {
		name    string
		granted bool
		reused  time.Duration
	}{
		"a permission":             {"", true, 8 * time.Second},
		"a refusal of a namespace": {"", false, 4 * time.Second},
		"a refusal of a name":      {"page", false, time.Second},
	} {
		synctest.Test(t, func(t *testing.T) {
			permissions := &gatetest.Permissions{}
			tokens, reviews := permissions.Reviewed(t)
			ada, _ := tokens.Authenticate(t.Context(), "ada", "")
			bob, _ := tokens.Authenticate(t.Context(), "bob", "")
			expect := func(caller *auth.Caller, want bool) {
				t.Helper()
				if got, err := reviews.MayRead(t.Context(), caller, "shop", c.name); got != want || err != nil {
					t.Errorf("%s: %s gets %t and %v", name, caller.Name, got, err)
				}
			}
			first, then := permissions.Grant, permissions.Revoke
			if !c.granted {
				first, then = then, first
			}
			first("ada", "shop", c.name)
			expect(ada, c.granted)
			expect(bob, false)
			then("ada", "shop", c.name)
			time.Sleep(c.reused - 1)
			expect(ada, c.granted)
			time.Sleep(time.Nanosecond)
			if reviews.Refused(ada, "shop", c.name, time.Hour) == c.granted || reviews.Refused(ada, "shop", c.name, c.reused) {
				t.Errorf("%s: Refused is wrong", name)
			}
			expect(ada, !c.granted)

			permissions.Down.Store(true)
			time.Sleep(8 * time.Second)
			if may, err := reviews.MayRead(t.Context(), ada, "shop", c.name); may || !errors.Is(err, auth.ErrUnavailable) {
				t.Errorf("%s: an outage gives %t and %v", name, may, err)
			}
		})
	}
}
