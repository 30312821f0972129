package secret

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/json"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"regexp"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/testing/kindtest"
	"github.com/mcpres/mcpres/internal/testing/sourcetest"
)

func TestMain(m *testing.M) { kindtest.Main(m) }

func secret(name, tier, data string) string {
	return fmt.Sprintf("apiVersion: v1\nkind: Secret\nmetadata: {name: %s, labels: {tier: %s}}\nstringData: {%s}", name, tier, data)
}

func TestContract(t *testing.T) {
	ns := kindtest.NewNamespace(t, secret("db", "shown", "username: a"), secret("other", "hidden", ""))
	sourcetest.Run(t, sourcetest.Case{
		Kind: Kind(ns.Watches), Resource: ns.Resource("{uri: 'x://{name}', source: {secret: {name: $(name), selector: {matchLabels: {tier: shown}}}}}"),
		Params: source.Params{"name": "db"}, Want: `"username": "[REDACTED]"`, Listed: true, Missing: source.Params{"name": "other"},
		Change: func(*testing.T) { ns.Apply(secret("db", "shown", "host: b")) }, WantChanged: `"host"`,
		Cluster: ns.Watches, NoFreeText: true,
	})
}

func TestServesOnlyTheAllowListAfterKubectlApply(t *testing.T) {
	ns := kindtest.NewNamespace(t)
	apply := func(password string) {
		path := filepath.Join(t.TempDir(), "secret.yaml")
		if err := os.WriteFile(path, []byte(secret("db", password, "password: "+password)), 0o600); err != nil {
			t.Fatal(err)
		}
		if _, err := kindtest.Cluster.Kubectl(t.Context(), "apply", "-n", ns.Name, "-f", path); err != nil {
			t.Fatal(err)
		}
	}
	want := regexp.MustCompile(`^\{
  "name": "db",
  "namespace": "` + ns.Name + `",
  "type": "Opaque",
  "resourceVersion": "\d+",
  "data": \{
    "password": "\[REDACTED\]"
  \}
\}
$`)
	apply("canary")
	s := ns.Source(Kind, "{redact: {builtins: Disabled}, source: {secret: {name: db}}}")
	before := kindtest.Read(t, s, nil).Data
	if !want.MatchString(before) {
		t.Errorf("got:\n%s", before)
	}

	apply("a-much-longer-canary")
	sourcetest.Eventually(t, func() error {
		if after := kindtest.Read(t, s, nil).Data; after == before || !want.MatchString(after) {
			return fmt.Errorf("after a rotation, only the version should differ:\n%s", after)
		}
		return nil
	})
}

func TestDescribesATLSCertificate(t *testing.T) {
	expiry := time.Date(2031, 1, 2, 3, 4, 5, 0, time.UTC)
	public, private, _ := ed25519.GenerateKey(rand.Reader)
	der, err := x509.CreateCertificate(rand.Reader,
		&x509.Certificate{Subject: pkix.Name{CommonName: "shop"}, DNSNames: []string{"shop.example.com"}, IPAddresses: []net.IP{{192, 0, 2, 1}}, NotAfter: expiry},
		&x509.Certificate{Subject: pkix.Name{CommonName: "Shop CA"}}, public, private)
	if err != nil {
		t.Fatal(err)
	}
	block := func(kind string, der []byte) string {
		return string(pem.EncodeToMemory(&pem.Block{Type: kind, Bytes: der}))
	}
	leaf, key := block("CERTIFICATE", der), block("PRIVATE KEY", private)
	facts := &certificate{Subject: "CN=shop", DNSNames: []string{"shop.example.com"}, IPAddresses: []string{"192.0.2.1"}, Issuer: "CN=Shop CA", NotAfter: expiry}

	const tls = "kubernetes.io/tls"
	ns := kindtest.NewNamespace(t)
	s := ns.Source(Kind, "{uri: 'x://{name}', source: {secret: {name: $(name)}}}")
	for _, c := range []struct {
		name, secretType, bundle string
		want                     *certificate
	}{
		{"plain", tls, leaf, facts},
		{"key-first", tls, key + leaf, facts},
		{"saved-on-windows", tls, "\uFEFF" + regexp.MustCompile("\n").ReplaceAllString(leaf, "\r\n"), facts},
		{"broken", tls, block("CERTIFICATE", private), nil},
		{"empty", tls, "", nil},
		{"opaque", "Opaque", leaf, nil},
	} {
		ns.Apply(secret(c.name, "none", fmt.Sprintf("tls.crt: %q, tls.key: %q", c.bundle, key)) + "\ntype: " + c.secretType)
		var got summary
		data := kindtest.Await(t, s, source.Params{"name": c.name}, `"tls.key": "[REDACTED]"`).Data
		if err := json.Unmarshal([]byte(data), &got); err != nil || !cmp.Equal(got.Certificate, c.want) {
			t.Errorf("%s: got %s, %v", c.name, data, err)
		}
		kindtest.Lacks(t, data, "BEGIN")
	}
}
