package security_test

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestTheLogSaysWhyAnOIDCTokenWasRefused(t *testing.T) {
	t.Parallel()
	i := newIssuer(t)
	s := start(t, i.flags()...)
	uri := s.publish(t, "page")
	for want, token := range map[string]string{
		"differs from --oidc-issuer-url only in a trailing slash": i.token(t, object{"iss": i.URL + "/"}),
		"its issuer is neither":                                   i.token(t, object{"iss": "https://sts.example.com/planted"}),
		"aud claim lacks --oidc-audience":                         i.token(t, object{"aud": "planted"}),
		"--oidc-username-claim":                                   i.token(t, object{"sub": nil}),
		"--oidc-groups-claim":                                     i.token(t, object{"groups": []int{1}}),
		"signature":                                               newKey(t).sign(i.claims(t, nil)),
		"it is not a JWT":                                         "planted-opaque-token",
	} {
		refused(t, read(t, s.as(harness.Modern, token), uri), http.StatusUnauthorized, "the token is invalid")
		if !strings.Contains(s.Log(), want) {
			t.Errorf("the log does not say %q", want)
		}
	}
	if strings.Contains(s.Log(), "planted") {
		t.Error("a part of a token stands in the log")
	}
}

func TestAReplicaThatCannotVerifyItsPeersSaysSo(t *testing.T) {
	t.Parallel()
	peers := []string{"--peer-service=" + harness.System + "/mcpres", "--peer-token-file=" + filepath.Join(t.TempDir(), "token")}
	for cause, flags := range map[string][]string{
		"ca.crt: no such file":     {"--tls-ca-file=" + filepath.Join(t.TempDir(), "ca.crt")},
		"mcpres.mcpres-system.svc": nil, // the certificate is for loopback alone
	} {
		s, _ := startTLS(t, append(flags, peers...)...)
		if log := s.Log(); !strings.Contains(log, "cannot verify the others") || !strings.Contains(log, cause) {
			t.Errorf("the log does not say %q:\n%s", cause, log)
		}
	}
}

// A cloud load balancer checks the port that it sends traffic to.
func TestTheServingPortHasHealthPaths(t *testing.T) {
	t.Parallel()
	s := start(t)
	for _, path := range []string{"/healthz", "/readyz"} {
		reply, err := http.Get("http://" + s.Address + path)
		harness.Check(t, err)
		if reply.Body.Close(); reply.StatusCode != http.StatusOK {
			t.Errorf("%s gives %s", path, reply.Status)
		}
	}
}
