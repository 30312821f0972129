package credential

import (
	"bytes"
	"context"
	"crypto/x509"
	"maps"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/util/cert"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

// CA is a live bundle of certificates. It needs no consent, because it is sent nowhere. A nil *CA
// stands for the system's roots.
type CA struct {
	cluster *kubewatch.Cluster
	kind    kubewatch.Kind[kubewatch.Meta]
	part    kubewatch.Part[map[string]Roots]
	set     kubewatch.Set[kubewatch.Meta]
	ref     *v1alpha1.KeyReference
}

// Roots are PEM certificates, or "" for the system's. They can be compared, to notice a rotation.
type Roots string

// Pool returns the value for tls.Config.RootCAs.
func (r Roots) Pool() *x509.CertPool {
	if r == "" {
		return nil
	}
	pool := x509.NewCertPool()
	pool.AppendCertsFromPEM([]byte(r))
	return pool
}

// OpenCA follows a bundle until ctx ends, and returns nil for nil. It does not block.
func OpenCA(ctx context.Context, cluster *kubewatch.Cluster, namespace string, bundle *v1alpha1.CABundle) *CA {
	if bundle == nil {
		return nil
	}
	ca := &CA{cluster: cluster, kind: kubewatch.ConfigMaps, part: rootsInConfigMap, ref: bundle.ConfigMapKeyRef}
	if bundle.SecretKeyRef != nil {
		ca.kind, ca.part, ca.ref = kubewatch.Secrets, rootsInSecret, bundle.SecretKeyRef
	}
	ca.set = kubewatch.Open(ctx, cluster, ca.kind, namespace)
	return ca
}

// OnChange calls changed after the bundle's object changed, until ctx ends.
func (c *CA) OnChange(ctx context.Context, changed func()) {
	if c != nil {
		c.set.OnChange(ctx, c.ref.Name, nil, changed)
	}
}

// Roots returns the bundle as it is now.
func (c *CA) Roots(ctx context.Context) (Roots, error) {
	if c == nil {
		return "", nil
	}
	object, err := c.set.Get(ctx, c.ref.Name)
	if err != nil {
		return "", err
	}
	byKey, err := c.part.Of(ctx, c.cluster, object)
	if err == nil && byKey[c.ref.Key] == "" {
		err = failure.Errorf(v1alpha1.ReasonKeyNotFound, "%s %q has no key %q that holds a PEM certificate; add it or correct the key", c.kind.Noun, c.ref.Name, c.ref.Key)
	}
	return byKey[c.ref.Key], err
}

var (
	rootsInSecret    = kubewatch.SecretPart(func(secret *corev1.Secret) (map[string]Roots, int, error) { return rootsByKey(secret.Data) })
	rootsInConfigMap = kubewatch.ConfigMapPart(func(configMap *corev1.ConfigMap) (map[string]Roots, int, error) {
		data := map[string][]byte{}
		maps.Copy(data, configMap.BinaryData)
		for key, value := range configMap.Data {
			data[key] = []byte(value)
		}
		return rootsByKey(data)
	})
)

func rootsByKey(data map[string][]byte) (byKey map[string]Roots, size int, _ error) {
	byKey = map[string]Roots{}
	for key, value := range data {
		byKey[key] = certificatesIn(value)
		size += len(key) + len(byKey[key])
	}
	return byKey, size, nil
}

// certificatesIn leaves out all else, so that a private key beside them is never cached.
func certificatesIn(value []byte) Roots {
	certificates, err := cert.ParseCertsPEM(bytes.TrimPrefix(value, []byte("\uFEFF")))
	if err != nil {
		return ""
	}
	encoded, err := cert.EncodeCertificates(certificates...)
	if err != nil {
		return ""
	}
	return Roots(encoded)
}
