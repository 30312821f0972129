// Package httpsource serves the reply to a GET request to a granted destination.
package httpsource

import (
	"cmp"
	"context"
	"crypto/tls"
	"net/http"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/internal/base/version"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/grant/egress"
	"github.com/mcpres/mcpres/internal/source/internal/credential"
	"github.com/mcpres/mcpres/internal/source/internal/fields"
)

const (
	defaultTTL     = 30 * time.Second
	defaultTimeout = 10 * time.Second
	minPoll        = time.Second

	// fieldsLimit is how large a reply may be, even over maxSize, when only some fields are kept.
	fieldsLimit = 4 << 20
	// maxRequests bounds one McpResource's requests in flight, and so its memory and the server's load.
	maxRequests = 16
)

// Kind returns the http kind of source.
func Kind(cluster *kubewatch.Cluster, grants *egress.Grants) source.Kind {
	userAgent := "mcpres/" + version.String()
	// List is polled because a name may come to resolve into a granted network.
	return source.Kind{Remote: true, PollList: true, ReadMemory: 2 * fieldsLimit, New: func(ctx context.Context, spec source.Spec) (source.Source, error) {
		ref := spec.Source.HTTP
		s := &endpoint{
			spec: spec, userAgent: userAgent, slots: semaphore.NewWeighted(maxRequests),
			ttl:     ptr.Deref(ref.TTL, metav1.Duration{Duration: defaultTTL}).Duration,
			timeout: ptr.Deref(ref.Timeout, metav1.Duration{Duration: defaultTimeout}).Duration,
		}
		var err error
		if s.address, err = parseAddress(spec); err != nil {
			return nil, err
		}
		if s.fields, err = fields.Parse("http.fields", ref.Fields); err != nil {
			return nil, err
		}
		if ref.Auth != nil {
			s.secret = credential.Open(ctx, cluster, spec.Namespace, secretName(ref.Auth), s.address.host)
		}
		s.ca = credential.OpenCA(ctx, cluster, spec.Namespace, ref.CA)
		s.route = grants.Route(spec.Namespace, s.address.host)
		s.transport = s.newTransport("")
		context.AfterFunc(ctx, s.closeIdle)
		return s, nil
	}}
}

type endpoint struct {
	spec         source.Spec
	address      address
	fields       fields.Projection
	route        egress.Route
	secret       *credential.Secret // nil without auth
	ca           *credential.CA
	userAgent    string
	ttl, timeout time.Duration
	slots        *semaphore.Weighted

	// The transport is this source's own, so that no connection serves a namespace that may not dial it.
	mu        sync.Mutex
	transport *http.Transport
	roots     credential.Roots
}

func (s *endpoint) Read(ctx context.Context, params source.Params) (source.Content, error) {
	target, err := s.address.expand(params)
	if err != nil {
		return source.Content{}, err
	}
	ctx, cancel := context.WithTimeout(ctx, s.timeout)
	defer cancel()
	if err := s.slots.Acquire(ctx, 1); err != nil {
		return source.Content{}, s.explain(ctx, err)
	}
	defer s.slots.Release(1)

	header := http.Header{"User-Agent": {s.userAgent}, "Accept": {"application/json, */*;q=0.9"}}
	secrets, err := s.authorize(ctx, header)
	if err != nil {
		return source.Content{}, err
	}
	content, err := s.get(ctx, target, header)
	if err != nil {
		return source.Content{}, s.explain(ctx, err)
	}
	content.MaxAge = s.ttl
	return s.present(ctx, content, secrets)
}

func (s *endpoint) List(ctx context.Context) ([]source.Params, error) {
	if err := s.route.Check(ctx); err != nil {
		return nil, err
	}
	if _, err := s.authorize(ctx, http.Header{}); err != nil {
		return nil, err
	}
	if _, err := s.ca.Roots(ctx); err != nil {
		return nil, err
	}
	return source.Single(), nil
}

func (s *endpoint) Watch(ctx context.Context, scope source.Scope, changed func()) {
	if scope.Subscribed {
		source.Poll(ctx, max(s.ttl, minPoll), changed)
		return
	}
	if s.secret != nil {
		s.secret.OnChange(ctx, changed)
	}
	s.ca.OnChange(ctx, changed)
}

func (s *endpoint) get(ctx context.Context, target string, header http.Header) (source.Content, error) {
	roots, err := s.ca.Roots(ctx)
	if err != nil {
		return source.Content{}, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, target, http.NoBody)
	if err != nil {
		return source.Content{}, err
	}
	request.Header = header
	// Unlike a client, a transport follows no redirect.
	response, err := s.transportFor(roots).RoundTrip(request)
	if err != nil {
		return source.Content{}, err
	}
	defer response.Body.Close()
	if err := s.checkStatus(response.StatusCode, response.Header); err != nil {
		return source.Content{}, err
	}
	limit := s.spec.Limit
	if s.fields != nil {
		limit = max(limit, fieldsLimit)
	}
	content, err := readBody(response, limit)
	content.Name = request.URL.Path
	return content, err
}

// present removes the request's credentials from a reply, which the central pass does not know. It
// redacts before it picks fields, since one that is dropped may be what marks another as a credential.
func (s *endpoint) present(ctx context.Context, content source.Content, secrets []string) (source.Content, error) {
	for _, secret := range secrets {
		// The media type is served too, in lower case.
		if len(secret) >= redact.MinValueLength && strings.Contains(content.MIMEType, strings.ToLower(secret)) {
			content.MIMEType = ""
		}
	}
	content.MIMEType = cmp.Or(s.spec.MimeType, content.MIMEType, source.TypeOf(content.Name, content.Data))
	if len(secrets) == 0 && s.fields == nil {
		return content, nil
	}
	content, err := source.Redact(ctx, s.spec.Redactor.WithValues(secrets...), content)
	if err != nil || s.fields == nil {
		return content, err
	}
	if content.Data, err = s.fields.JSON(ctx, content.Data, s.spec.Limit); err != nil {
		return source.Content{}, s.explain(ctx, err)
	}
	content.MIMEType = source.JSON
	content.Redactions = min(content.Redactions, strings.Count(content.Data, redact.Placeholder))
	return content, nil
}

func (s *endpoint) transportFor(roots credential.Roots) *http.Transport {
	s.mu.Lock()
	defer s.mu.Unlock()
	if roots != s.roots {
		s.transport.CloseIdleConnections()
		s.transport, s.roots = s.newTransport(roots), roots
	}
	return s.transport
}

func (s *endpoint) closeIdle() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.transport.CloseIdleConnections()
}

// newTransport sets no Proxy, which would hide the real destination from the egress check.
func (s *endpoint) newTransport(roots credential.Roots) *http.Transport {
	return &http.Transport{
		DialContext:            s.route.Dial,
		TLSClientConfig:        &tls.Config{RootCAs: roots.Pool(), MinVersion: tls.VersionTLS12},
		TLSHandshakeTimeout:    s.timeout,
		MaxConnsPerHost:        maxRequests,
		MaxIdleConnsPerHost:    maxRequests,
		IdleConnTimeout:        time.Minute,
		MaxResponseHeaderBytes: 64 << 10,
	}
}
