package security_test

import (
	"context"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	certificatesv1 "k8s.io/api/certificates/v1"
	corev1 "k8s.io/api/core/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/internal/access/login"
	"github.com/mcpres/mcpres/internal/testing/localcluster"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// installTeams adds the permissions for logins and self-service to the harness's operator. That keeps its
// permissions on every source, so an opt-out must work without the API server's help.
var installTeams = sync.OnceValue(func() error {
	_, err := harness.Cluster.InstallChart(context.Background(), localcluster.Release{Name: "teams", Values: `
selfService: true
login: {groups: [people]}
serviceAccount: {create: false, name: mcpres}
admissionPolicy: {enabled: false}
rbac: {aggregate: false}`})
	return err
})

// forTeams returns the flags that turn both on.
func forTeams(t *testing.T) []string {
	harness.Check(t, installTeams())
	return []string{"--kubeconfig-logins", "--self-service-account=" + harness.System + "/mcpres", "--self-service-roles=teams-sources"}
}

// neighbour returns a further namespace at the site's operator, which does not serve it.
func (s *site) neighbour(t *testing.T) *site {
	return &site{Namespace: harness.NewNamespace(t), Operator: s.Operator, client: s.client}
}

func (s *site) optIn(t *testing.T) *site {
	team := s.neighbour(t)
	team.bind("teams-sources", "mcpres")
	return team
}

func (s *site) bind(role, account string) {
	s.Apply(fmt.Sprintf(`{apiVersion: rbac.authorization.k8s.io/v1, kind: RoleBinding, metadata: {name: teams-sources},
		roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: %s}, subjects: [{kind: ServiceAccount, namespace: %s, name: %s}]}`,
		role, harness.System, account))
}

func (s *site) optOut() { s.Delete(&rbacv1.RoleBinding{}, "teams-sources") }

func logIn(t *testing.T, user string, groups ...string) account {
	return logInAt(t, login.Signer, user, groups...)
}

// logInAt claims in the request to be the cluster's admin, which the API server must overwrite.
func logInAt(t *testing.T, signer, user string, groups ...string) account {
	t.Helper()
	config := rest.CopyConfig(harness.Cluster.Config)
	config.Impersonate = rest.ImpersonationConfig{UserName: user, Groups: append(groups, "people")}
	person, err := kubernetes.NewForConfig(config)
	harness.Check(t, err)
	token, request, err := login.New(login.MaxAge)
	harness.Check(t, err)
	request.Spec.SignerName, request.Spec.Username, request.Spec.Groups = signer, "admin", []string{"system:masters"}
	harness.Eventually(t, func() error {
		_, err := person.CertificatesV1().CertificateSigningRequests().Create(t.Context(), request, metav1.CreateOptions{})
		return err
	})
	return account{name: "login of " + user, user: user, token: token}
}

func madeUpLogin(t *testing.T) string {
	token, _, err := login.New(login.MaxAge)
	harness.Check(t, err)
	return token
}

func requestOf(t *testing.T, person account) *certificatesv1.CertificateSigningRequest {
	request := &certificatesv1.CertificateSigningRequest{}
	harness.Check(t, harness.Cluster.Client.Get(t.Context(), client.ObjectKey{Name: login.RequestName(person.token)}, request))
	return request
}

func denied(t *testing.T, person account) account {
	request := requestOf(t, person)
	request.Status.Conditions = []certificatesv1.CertificateSigningRequestCondition{{Type: certificatesv1.CertificateDenied, Status: corev1.ConditionTrue}}
	harness.Check(t, harness.Cluster.Client.SubResource("approval").Update(t.Context(), request))
	return person
}

func TestALoginExpiresAndIsAuditedWithoutItsToken(t *testing.T) {
	t.Parallel()
	s, brief := start(t, forTeams(t)...), start(t, append(forTeams(t), "--max-login-age=1s")...)
	uri, person := s.publish(t, "page"), logIn(t, "cleo")
	s.grant(t, "cleo", "User", "cleo")
	served(t, read(t, s.as(harness.Modern, person.token), uri))
	s.audited(t, auditLine{Action: "read", Decision: "allowed", Caller: "cleo", URI: uri, Resource: s.Name + "/page", Bytes: len("content of page")})
	name := requestOf(t, person).Name
	if log := s.Log(); !strings.Contains(log, `"credential":"`+name+`"`) || strings.Contains(log, person.token) {
		t.Errorf("the log must name the request, and lack the token:\n%s", log)
	}
	// Whoever may list the requests sees their names.
	refused(t, read(t, s.as(harness.Modern, name), uri), http.StatusUnauthorized, "token")

	time.Sleep(time.Second)
	refused(t, read(t, brief.as(harness.Modern, person.token), uri), http.StatusUnauthorized, "token")
	refused(t, read(t, start(t).as(harness.Modern, person.token), uri), http.StatusUnauthorized, "token")
}

func TestMadeUpLoginsNeitherFloodTheAPIServerNorKeepAnyoneOut(t *testing.T) {
	t.Parallel()
	s, proxy := startProxied(t, forTeams(t)...)
	began := time.Now()
	guess := func() int { return s.as(harness.Modern, madeUpLogin(t)).Call(t, "tools/list", nil).Status }
	harness.Eventually(t, func() error {
		for range 20 {
			guess()
		}
		return unless(guess() == http.StatusTooManyRequests, "guesses are not throttled")
	})
	for range 200 {
		guess()
	}
	lookups := proxy.Count(func(r localcluster.Request) bool { return strings.Contains(r.Path, "/certificatesigningrequests/") })
	if most := 51 + int(5*time.Since(began).Seconds()); lookups == 0 || lookups > most {
		t.Errorf("%d look-ups, want 1 to %d", lookups, most)
	}

	person := logIn(t, "dana")
	harness.Eventually(t, func() error {
		// The allowance is used up before each try.
		for status := 0; status != http.StatusTooManyRequests; {
			status = guess()
		}
		return unless(s.as(harness.Modern, person.token).Call(t, "tools/list", nil).Status == http.StatusOK, "a new login is kept out")
	})
}

func TestOnlyTheRightBindingOptsInAndItClaimsNoSharedURI(t *testing.T) {
	t.Parallel()
	named := harness.NewNamespace(t)
	s := start(t, append(forTeams(t), "--shared-uri-namespaces=*,"+named.Name)...)
	const text = "source: {inline: {text: hello}}"
	otherRole, otherAccount, team := s.neighbour(t), s.neighbour(t), s.optIn(t)
	otherRole.bind("view", "mcpres")
	otherAccount.bind("teams-sources", "another")
	(&site{Namespace: named}).bind("teams-sources", "mcpres")
	otherRole.Declare("page", text)
	otherAccount.Declare("page", text)
	team.Declare("shared", "uri: 'shared://"+team.Name+"-clock', "+text)
	named.Declare("shared", "uri: 'shared://"+named.Name+"-clock', "+text)

	// These come last in both watches.
	s.await(t, "shared://"+named.Name+"-clock")
	team.publish(t, "page")
	for _, uri := range []string{"mcp://" + otherRole.Name + "/page", "mcp://" + otherAccount.Name + "/page", "shared://" + team.Name + "-clock"} {
		if reply := read(t, s.as(harness.Modern, harness.ClientToken), uri); reply.Error == nil {
			t.Errorf("%s is served: %s", uri, reply.Body)
		}
	}
}
