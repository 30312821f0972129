package httpsource_test

import (
	"encoding/base64"
	"encoding/pem"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"k8s.io/client-go/util/cert"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

const bearer = "source: {http: {url: SERVER, auth: {bearer: {secretKeyRef: {name: api, key: token}}}}}"

func TestCredentialsAreSentAndNeverEchoed(t *testing.T) {
	const value = "Quince-Orchard"
	pair := base64.StdEncoding.EncodeToString([]byte("ada:" + value))
	for _, c := range []struct{ name, auth, data, header, want string }{
		{"bearer", "bearer: {secretKeyRef: {name: api, key: k}}", `k: "\uFEFF` + value + ` \r\n"`, "Authorization", "Bearer " + value},
		{"basic", "basic: {secretRef: {name: api}}", `username: "ada\n", password: "` + value + `\n"`, "Authorization", "Basic " + pair},
		{"a key as the user", "basic: {secretRef: {name: api}}", `password: "", username: ` + value, "Authorization", "Basic " + base64.StdEncoding.EncodeToString([]byte(value+":"))},
		{"header", "header: {name: x-key, secretKeyRef: {name: api, key: k}}", "k: Token " + value, "X-Key", "Token " + value},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := serve(t, func(w http.ResponseWriter, r *http.Request) {
				sent := r.Header.Get(c.header)
				if sent != c.want {
					t.Errorf("%s: %q, want %q", c.header, sent, c.want)
				}
				w.Header().Set("Content-Type", "text/"+value)
				fmt.Fprintln(w, "you sent", sent, "or", url.QueryEscape(sent), "or", value)
				if r.URL.Path == "/blob" {
					io.WriteString(w, "\xff")
				}
			})
			f.ns.Credential("api", "other.example, 127.0.0.1", c.data)
			spec := "{redact: {builtins: Disabled}, source: {http: {url: SERVER%s, auth: {" + c.auth + "}}}}"
			content, err := f.read(fmt.Sprintf(spec, "/text"))
			if all := strings.ToLower(fmt.Sprint(content)); err != nil || !strings.Contains(all, "you sent") ||
				strings.Contains(all, "quince") || strings.Contains(content.Data, pair[:16]) {
				t.Errorf("got %+v, %v", content, err)
			}
			_, err = f.read(fmt.Sprintf(spec, "/blob"))
			kindtest.Fails(t, err, failure.ReasonRefused, "cannot be redacted")
		})
	}
}

func TestAnUnusableSecretIsAConditionAndIsNotSent(t *testing.T) {
	for _, c := range []struct{ name, hosts, data, reason, says string }{
		{"absent", "", "", v1alpha1.ReasonSourceNotFound, `Secret "api"`},
		{"no consent", "", "token: abcdefgh", v1alpha1.ReasonCredentialNotPermitted, v1alpha1.AllowedHostsAnnotation},
		{"no consent hides the keys", "", "other: abcdefgh", v1alpha1.ReasonCredentialNotPermitted, v1alpha1.AllowedHostsAnnotation},
		{"other hosts", "127.0.0.10,*,localhost,127.0.0.1:80", "token: abcdefgh", v1alpha1.ReasonCredentialNotPermitted, "adds 127.0.0.1, with no scheme or port"},
		{"no such key", "127.0.0.1", "other: abcdefgh", v1alpha1.ReasonKeyNotFound, `no key "token"`},
		{"empty", "127.0.0.1", `token: " \n"`, v1alpha1.ReasonKeyNotFound, "empty"},
		{"two lines", "127.0.0.1", `token: "abc\r\nX-More: d"`, v1alpha1.ReasonCredentialNotPermitted, "several lines"},
	} {
		t.Run(c.name, func(t *testing.T) {
			f := serve(t, func(http.ResponseWriter, *http.Request) { t.Error("the server was contacted") })
			if c.data != "" {
				f.ns.Credential("api", c.hosts, c.data)
			}
			s := f.source(bearer)
			_, err := s.List(t.Context())
			kindtest.Fails(t, err, c.reason, c.says)
			_, err = s.Read(t.Context(), nil)
			kindtest.Fails(t, err, c.reason, c.says)
		})
	}
}

func TestRotationAndWithdrawalHoldOnceReported(t *testing.T) {
	var sent atomic.Value
	f := serve(t, func(_ http.ResponseWriter, r *http.Request) { sent.Store(r.Header.Get("Authorization")) })
	f.ns.Credential("api", "127.0.0.1", "token: first")
	s := f.source(bearer)
	if _, err := s.Read(t.Context(), nil); err != nil {
		t.Fatal(err)
	}
	var reports atomic.Int32
	s.Watch(t.Context(), source.Scope{}, func() { reports.Add(1) })
	readAfter := func(hosts, data string) error {
		before := reports.Load()
		f.ns.Credential("api", hosts, data)
		sourcetest.Eventually(t, func() error {
			if reports.Load() == before {
				return fmt.Errorf("the change to %s was not reported", data)
			}
			return nil
		})
		_, err := s.Read(t.Context(), nil)
		return err
	}
	if err := readAfter("127.0.0.1", "token: second"); err != nil || sent.Load() != "Bearer second" {
		t.Errorf("sent %q, %v", sent.Load(), err)
	}
	kindtest.Fails(t, readAfter("", "token: second"), v1alpha1.ReasonCredentialNotPermitted, "may not be sent")
}

func TestTheServerIsVerifiedByTheCurrentCA(t *testing.T) {
	server := httptest.NewUnstartedServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) {}))
	server.Config.ErrorLog = log.New(io.Discard, "", 0)
	server.StartTLS()
	f := reach(t, server)
	_, err := f.read("source: {http: {url: SERVER}}")
	kindtest.Fails(t, err, failure.ReasonRefused, "set http.ca")

	right := "\uFEFF" + strings.ReplaceAll(string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: server.Certificate().Raw})), "\n", "\r\n")
	wrong, _, err := cert.GenerateSelfSignedCertKey("127.0.0.1", nil, nil)
	if err != nil {
		t.Fatal(err)
	}
	for _, c := range []struct {
		kind      kubewatch.Kind[kubewatch.Meta]
		ref, data string
	}{{kubewatch.ConfigMaps, "configMapKeyRef", "data"}, {kubewatch.Secrets, "secretKeyRef", "stringData"}} {
		s := f.source("source: {http: {url: SERVER, ca: {" + c.ref + ": {name: ca, key: ca.crt}}}}")
		readWith := func(bundle string) error {
			f.ns.ApplyWatched(c.kind, "ca", fmt.Sprintf("apiVersion: v1\nkind: %s\nmetadata: {name: ca}\n%s: {ca.crt: %q}", c.kind.Noun, c.data, bundle))
			_, err := s.Read(t.Context(), nil)
			return err
		}
		kindtest.Fails(t, readWith("none"), v1alpha1.ReasonKeyNotFound, "PEM certificate")
		if err := readWith(right); err != nil {
			t.Error(err)
		}
		kindtest.Fails(t, readWith(string(wrong)), failure.ReasonRefused, "TLS certificate")
	}
}
