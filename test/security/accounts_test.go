package security_test

import (
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/coreos/go-oidc/v3/oidc"
	"github.com/coreos/go-oidc/v3/oidc/oidctest"
	authzv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	"k8s.io/client-go/util/keyutil"

	"github.com/mcpres/mcpres/test/internal/harness"
)

// account is a ServiceAccount in a site's namespace, or a person who has logged in and has no site.
type account struct {
	site              *site
	name, user, token string
}

// account returns one with no permissions.
func (s *site) account(t *testing.T, name string) account {
	t.Helper()
	token, err := harness.Cluster.Token(t.Context(), s.Name, name, "mcpres")
	harness.Check(t, err)
	return account{site: s, name: name, user: "system:serviceaccount:" + s.Name + ":" + name, token: token}
}

// reader returns an account that may read the named McpResources, or with no names all in the namespace.
func (s *site) reader(t *testing.T, name string, resources ...string) account {
	t.Helper()
	a := s.account(t, name)
	s.grant(t, name, "User", a.user, resources...)
	return a
}

// grant binds a User or a Group, and waits until the API server knows.
func (s *site) grant(t *testing.T, binding, kind, subject string, resources ...string) {
	t.Helper()
	role, probe := "kind: ClusterRole, name: mcpres-reader", ""
	if len(resources) > 0 {
		role, probe = "kind: Role, name: "+binding, resources[0]
		s.Apply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: Role, metadata: {name: %s},
			rules: [{apiGroups: [mcpres.dev], resources: [mcpresources/content], verbs: [get], resourceNames: [%s]}]}`, binding, strings.Join(resources, ",")))
	}
	s.Apply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: %s},
		roleRef: {apiGroup: rbac.authorization.k8s.io, %s}, subjects: [{kind: %s, name: %q}]}`, binding, role, kind, subject))
	s.awaitDecision(t, subject, probe, true)
}

// revoke deletes a reader's binding, and returns the time from which that must hold.
func (a account) revoke(t *testing.T, resource string) time.Time {
	t.Helper()
	a.site.Delete(&rbacv1.RoleBinding{}, a.name)
	a.site.awaitDecision(t, a.user, resource, false)
	return time.Now().Add(promised)
}

func (s *site) awaitDecision(t *testing.T, subject, resource string, want bool) {
	t.Helper()
	awaitReview(t, subject, authzv1.ResourceAttributes{
		Verb: "get", Group: "mcpres.dev", Resource: "mcpresources", Subresource: "content", Namespace: s.Name, Name: resource,
	}, want)
}

// awaitReview waits until the API server allows a User or a Group a request, or refuses it.
func awaitReview(t *testing.T, subject string, request authzv1.ResourceAttributes, want bool) {
	t.Helper()
	harness.Eventually(t, func() error {
		review := &authzv1.SubjectAccessReview{Spec: authzv1.SubjectAccessReviewSpec{User: subject, Groups: []string{subject}, ResourceAttributes: &request}}
		if err := harness.Cluster.Client.Create(t.Context(), review); err != nil || review.Status.Allowed != want {
			return errors.Join(fmt.Errorf("the review of %s says %+v", subject, review.Status), err)
		}
		return nil
	})
}

// expiring returns the account's token with another expiry. The API server mints none that is good for
// less than ten minutes, so this signs with its key.
func (a account) expiring(t *testing.T, at time.Time) string {
	t.Helper()
	key, err := keyutil.PrivateKeyFromFile(filepath.Join(filepath.Dir(harness.Cluster.Kubeconfig), "sa-signer.key"))
	harness.Check(t, err)
	claims := jwtPart(t, a.token, 1)
	claims["exp"] = at.Unix()
	return oidctest.SignIDToken(key, jwtPart(t, a.token, 0)["kid"].(string), oidc.ES256, toJSON(t, claims))
}

func jwtPart(t *testing.T, token string, index int) (part object) {
	t.Helper()
	text, err := base64.RawURLEncoding.DecodeString(strings.Split(token, ".")[index])
	harness.Check(t, err)
	harness.Check(t, json.Unmarshal(text, &part))
	return part
}

func toJSON(t *testing.T, value any) string {
	t.Helper()
	text, err := json.Marshal(value)
	harness.Check(t, err)
	return string(text)
}

func decode[T any](t *testing.T, text []byte) (value T) {
	t.Helper()
	harness.Check(t, json.Unmarshal(text, &value))
	return value
}
