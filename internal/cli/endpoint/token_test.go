package endpoint

import (
	"context"
	"errors"
	"fmt"
	"testing"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/kubernetes/typed/core/v1/fake"
	k8stesting "k8s.io/client-go/testing"
)

// An API server mints nothing that expires within ten minutes, so this is done on a fake clock.
func TestTokensAreRenewedBeforeTheyExpire(t *testing.T) {
	api, count := &fake.FakeCoreV1{Fake: &k8stesting.Fake{}}, 0
	api.AddReactor("create", "serviceaccounts", func(k8stesting.Action) (bool, runtime.Object, error) {
		count++
		return true, &authenticationv1.TokenRequest{Status: authenticationv1.TokenRequestStatus{Token: fmt.Sprint(count)}}, nil
	})
	now := time.Now()
	account := accountIssuer(api, types.NamespacedName{Namespace: "a", Name: "b"}, defaultAudience, "")
	tokens := &tokens{issuers: []issuer{account}, now: func() time.Time { return now }}

	for i, step := range []struct {
		after          time.Duration
		rejected, want string
	}{
		{want: "1"},
		{after: time.Minute, want: "1"},
		{after: tokenLifetime - 2*time.Minute, want: "2"},
		{rejected: "1", want: "2"},
		{rejected: "2", want: "3"},
	} {
		now = now.Add(step.after)
		if got, _, err := tokens.get(t.Context(), step.rejected); got != step.want || err != nil {
			t.Fatalf("step %d: got %q, %v; want %q", i, got, err, step.want)
		}
	}
}

func TestTheFirstTokenSettlesTheIdentity(t *testing.T) {
	var failure error
	preferred := issuer{issue: func(context.Context) (string, error) { return "preferred", failure }}
	fallback := issuer{issue: func(context.Context) (string, error) { return "fallback", nil }, notice: "less"}
	tokens := &tokens{issuers: []issuer{preferred, fallback}, now: time.Now}

	failure = errors.New("the API server is down")
	if _, _, err := tokens.get(t.Context(), ""); !errors.Is(err, failure) {
		t.Fatalf("an outage is no reason to fall back, but got %v", err)
	}
	for _, failure = range []error{refusef("forbidden"), nil} {
		if got, from, err := tokens.get(t.Context(), ""); got != "fallback" || from.notice != "less" || err != nil {
			t.Fatalf("after %v: got %q, %q, %v", failure, got, from.notice, err)
		}
	}
}
