// Package credential reads what a source needs to talk to a server: the values of a Secret that
// consents to go there, and the certificates that verify it.
package credential

import (
	"context"
	"slices"
	"strings"
	"unicode"

	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source/grant/egress"
)

// Secret is a live Secret that is meant for one host. Its errors are *failure.Error.
type Secret struct {
	cluster    *kubewatch.Cluster
	set        kubewatch.Set[kubewatch.Meta]
	name, host string
}

// consent is what is kept of a Secret: nothing, unless it names some host.
type consent struct {
	hosts []egress.Destination
	data  map[string][]byte
}

// consents takes values and consent from one version of a Secret: the watch drops annotations.
var consents = kubewatch.SecretPart(func(secret *corev1.Secret) (consent, int, error) {
	hosts := parseHosts(secret.Annotations[v1alpha1.AllowedHostsAnnotation])
	if len(hosts) == 0 {
		return consent{}, 0, nil
	}
	return consent{hosts: hosts, data: secret.Data}, secret.Size(), nil
})

// Open follows a Secret until ctx ends. It does not block.
func Open(ctx context.Context, cluster *kubewatch.Cluster, namespace, name, host string) *Secret {
	return &Secret{cluster: cluster, set: kubewatch.Open(ctx, cluster, kubewatch.Secrets, namespace), name: name, host: host}
}

// OnChange calls changed after the Secret changed, until ctx ends.
func (s *Secret) OnChange(ctx context.Context, changed func()) {
	s.set.OnChange(ctx, s.name, nil, changed)
}

// Token returns a key's value, without the white space around it.
func (s *Secret) Token(ctx context.Context, key string) (string, error) {
	data, err := s.consented(ctx)
	if err != nil {
		return "", err
	}
	return s.word(data, key)
}

// Login returns the keys username and password. The password may be empty, and keeps its spaces.
func (s *Secret) Login(ctx context.Context) (username, password string, err error) {
	data, err := s.consented(ctx)
	if err != nil {
		return "", "", err
	}
	if username, err = s.word(data, "username"); err != nil {
		return "", "", err
	}
	password, err = s.line(data, "password")
	return username, password, err
}

func (s *Secret) word(data map[string][]byte, key string) (string, error) {
	value, err := s.line(data, key)
	if value = strings.TrimSpace(value); err == nil && value == "" {
		err = failure.Errorf(v1alpha1.ReasonKeyNotFound, "the key %q of Secret %q is empty; put the credential there", key, s.name)
	}
	return value, err
}

// line returns a value without what echo and editors add to it.
func (s *Secret) line(data map[string][]byte, key string) (string, error) {
	raw, ok := data[key]
	if !ok {
		return "", failure.Errorf(v1alpha1.ReasonKeyNotFound, "Secret %q has no key %q; add it or correct the key", s.name, key)
	}
	value := strings.Trim(strings.TrimPrefix(string(raw), "\uFEFF"), "\r\n")
	if strings.ContainsFunc(value, func(r rune) bool { return r != '\t' && unicode.IsControl(r) }) {
		return "", failure.Errorf(v1alpha1.ReasonCredentialNotPermitted,
			"the key %q of Secret %q holds several lines or a control character; store the credential alone, as one line of UTF-8", key, s.name)
	}
	return value, nil
}

func (s *Secret) consented(ctx context.Context) (map[string][]byte, error) {
	object, err := s.set.Get(ctx, s.name)
	if err != nil {
		return nil, err
	}
	view, err := consents.Of(ctx, s.cluster, object)
	if err != nil {
		return nil, err
	}
	if !slices.ContainsFunc(view.hosts, func(allowed egress.Destination) bool { return allowed.Covers(s.host) }) {
		return nil, failure.Errorf(v1alpha1.ReasonCredentialNotPermitted,
			"Secret %[1]q may not be sent to %[2]s; its owner adds %[2]s, with no scheme or port, to its annotation %[3]s",
			s.name, s.host, v1alpha1.AllowedHostsAnnotation)
	}
	return view.data, nil
}

// parseHosts skips what it cannot read, which then allows nothing.
func parseHosts(annotation string) []egress.Destination {
	var hosts []egress.Destination
	for entry := range strings.FieldsSeq(strings.ReplaceAll(annotation, ",", " ")) {
		if host, err := egress.ParseDestination(entry); err == nil {
			hosts = append(hosts, host)
		}
	}
	return hosts
}
