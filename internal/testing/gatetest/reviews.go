package gatetest

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	authnv1 "k8s.io/api/authentication/v1"
	authzv1 "k8s.io/api/authorization/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"

	"github.com/mcpres/mcpres/internal/access/auth"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

// Audience is the one that Reviewed requires. A user whose name starts with "elsewhere" lacks it.
const Audience = "mcpres"

// Reviewed returns the real authenticator and authorizer, over an API server that answers from the Permissions.
// No role names an McpResource there.
func (r *Permissions) Reviewed(t testing.TB) (auth.Authenticator, auth.Authorizer) {
	t.Helper()
	clientset, err := kubernetes.NewForConfig(&rest.Config{
		Host: "http://api.invalid", Transport: apiServer{r}, QPS: -1, ContentConfig: rest.ContentConfig{ContentType: runtime.ContentTypeJSON},
	})
	if err != nil {
		t.Fatal(err)
	}
	log := slog.New(slog.DiscardHandler)
	tokens := auth.NewTokens(auth.TokenOptions{Reviews: clientset.AuthenticationV1().TokenReviews(), Audience: Audience, Throttle: true, Log: log})
	return tokens, withoutRoles{auth.NewReviews(t.Context(), &kubewatch.Cluster{Clientset: clientset}, log)}
}

type withoutRoles struct{ *auth.Reviews }

func (withoutRoles) Named(context.Context, string) (map[string]bool, bool) { return nil, true }

type apiServer struct{ permissions *Permissions }

func (s apiServer) RoundTrip(request *http.Request) (*http.Response, error) {
	if strings.HasSuffix(request.URL.Path, "/tokenreviews") {
		s.permissions.TokenReviews.Add(1)
		return answer(request, func(review *authnv1.TokenReview) error {
			caller, err := s.permissions.Authenticate(request.Context(), auth.Token(review.Spec.Token), "")
			if err == nil {
				review.Status = authnv1.TokenReviewStatus{Authenticated: true, User: authnv1.UserInfo{Username: caller.Name}}
			}
			if !strings.HasPrefix(review.Spec.Token, "elsewhere") {
				review.Status.Audiences = review.Spec.Audiences
			}
			return err
		})
	}
	s.permissions.AccessReviews.Add(1)
	return answer(request, func(review *authzv1.SubjectAccessReview) (err error) {
		about := review.Spec.ResourceAttributes
		review.Status.Allowed, err = s.permissions.MayRead(request.Context(), &auth.Caller{Name: review.Spec.User}, about.Namespace, about.Name)
		return err
	})
}

func answer[Review any](request *http.Request, decide func(*Review) error) (*http.Response, error) {
	var review Review
	if err := json.NewDecoder(request.Body).Decode(&review); err != nil {
		return nil, err
	}
	if err := decide(&review); errors.Is(err, auth.ErrUnavailable) {
		return nil, err
	}
	reply := httptest.NewRecorder()
	reply.Header().Set("Content-Type", runtime.ContentTypeJSON)
	err := json.NewEncoder(reply).Encode(review)
	return reply.Result(), err
}
