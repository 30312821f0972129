// Package secret serves the shape of Secrets, never their values.
package secret

import (
	"bytes"
	"context"
	"crypto/x509"
	"encoding/pem"
	"net"
	"time"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/internal/choice"
)

// Kind returns the secret kind of source.
func Kind(cluster *kubewatch.Cluster) source.Kind {
	return source.Kind{New: func(ctx context.Context, spec source.Spec) (source.Source, error) {
		ref := spec.Source.Secret
		objects, err := choice.Open(ctx, cluster, kubewatch.Secrets, spec, "secret", ref.Name, ref.Selector)
		return &secrets{choice: objects}, err
	}}
}

type secrets struct {
	choice *choice.Choice[kubewatch.Meta]
}

// summary is the allow-list: all that is ever kept or served of a Secret.
type summary struct {
	Name            string            `json:"name"`
	Namespace       string            `json:"namespace"`
	Type            corev1.SecretType `json:"type"`
	ResourceVersion string            `json:"resourceVersion"`
	Data            map[string]string `json:"data"`
	Certificate     *certificate      `json:"certificate,omitempty"`
}

var summaries = kubewatch.SecretPart(func(secret *corev1.Secret) (summary, int, error) {
	const perKey = 128
	return summarize(secret), perKey * len(secret.Data), nil
})

// certificate is what any TLS client is shown in a handshake.
type certificate struct {
	Subject     string    `json:"subject"`
	DNSNames    []string  `json:"dnsNames,omitempty"`
	IPAddresses []string  `json:"ipAddresses,omitempty"`
	Issuer      string    `json:"issuer"`
	NotAfter    time.Time `json:"notAfter"`
}

func (s *secrets) Read(ctx context.Context, params source.Params) (source.Content, error) {
	object, err := s.choice.Get(ctx, params)
	if err != nil {
		return source.Content{}, err
	}
	view, err := choice.Fetch(ctx, s.choice, summaries, object)
	if err != nil {
		return source.Content{}, err
	}
	data, err := source.MarshalJSON(view)
	return source.Content{Data: data, MIMEType: source.JSON, Redactions: len(view.Data), MaxAge: source.UntilChanged}, err
}

func (s *secrets) List(ctx context.Context) ([]source.Params, error) {
	instances, err := s.choice.List(ctx)
	return choice.Params(instances), err
}

func (s *secrets) Watch(ctx context.Context, scope source.Scope, changed func()) {
	if !scope.Subscribed {
		s.choice.OnChange(ctx, changed)
	}
}

func (s *secrets) MIMEType(source.Params) string { return source.JSON }

func summarize(secret *corev1.Secret) summary {
	view := summary{
		Name: secret.Name, Namespace: secret.Namespace, Type: secret.Type, ResourceVersion: secret.ResourceVersion,
		Data: make(map[string]string, len(secret.Data)),
	}
	for key := range secret.Data {
		view.Data[key] = redact.Placeholder
	}
	if secret.Type == corev1.SecretTypeTLS {
		view.Certificate = describe(secret.Data[corev1.TLSCertKey])
	}
	return view
}

// describe returns the first certificate of a PEM bundle, or nil.
func describe(bundle []byte) *certificate {
	bundle = bytes.TrimPrefix(bundle, []byte("\uFEFF"))
	for block, rest := pem.Decode(bundle); block != nil; block, rest = pem.Decode(rest) {
		if block.Type != "CERTIFICATE" {
			continue
		}
		leaf, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil
		}
		return &certificate{
			Subject: leaf.Subject.String(), DNSNames: leaf.DNSNames, IPAddresses: xslices.Map(leaf.IPAddresses, net.IP.String),
			Issuer: leaf.Issuer.String(), NotAfter: leaf.NotAfter.UTC(),
		}
	}
	return nil
}
