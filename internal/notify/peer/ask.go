package peer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net/http"
	"net/url"
	"time"

	"golang.org/x/oauth2"
	"golang.org/x/time/rate"
	"k8s.io/client-go/transport"

	"github.com/mcpres/mcpres/internal/base/plainjson"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/notify"
)

// unknownPeers stands for all the peers while the Service's endpoints cannot be listed.
const unknownPeers = "unknown"

// Watches says how far a replica's watches have come. A *kubewatch.Cluster does.
type Watches interface {
	Marks(namespace string) kubewatch.Marks
	Reached(namespace string, marks kubewatch.Marks) bool
}

// Sync carries the question that comes before a notification, "have you seen this too?", between replicas.
// It implements notify.Peers. It has no state of its own, and starts no goroutine that outlives a call.
type Sync struct {
	Watches
	*departures

	replicas  func(context.Context) (map[string]replica, error)
	transport http.RoundTripper
	token     oauth2.TokenSource
	identify  Identify
	log       *slog.Logger
	warnings  rate.Sometimes
}

// Sync returns a Sync among the peers. tokenFile holds this replica's token for Audience.
func (p *Peers) Sync(watches Watches, tokenFile string, identify Identify, log *slog.Logger) *Sync {
	return &Sync{
		Watches: watches, departures: &p.left, replicas: p.replicas, transport: p.transport, token: transport.NewCachedFileTokenSource(tokenFile),
		identify: identify, log: log, warnings: rate.Sometimes{Interval: time.Minute},
	}
}

// Serving implements notify.Peers.
func (s *Sync) Serving(ctx context.Context) (tags []string) {
	ctx, cancel := context.WithTimeout(ctx, time.Second)
	defer cancel()
	replicas, err := s.replicas(ctx)
	if err != nil {
		return []string{unknownPeers}
	}
	for tag, peer := range replicas {
		if peer.serving {
			tags = append(tags, tag)
		}
	}
	return tags
}

// Ask implements notify.Peers.
func (s *Sync) Ask(ctx context.Context, tag string, questions []notify.Question) ([]notify.Answer, error) {
	replicas, err := s.replicas(ctx)
	if err != nil {
		return nil, s.warn(err)
	}
	peer := replicas[tag]
	if !peer.serving {
		return nil, notify.ErrPeerGone
	}
	said, err := s.post(ctx, peer.url.JoinPath(SyncPath), questions)
	if err == nil && len(said) != len(questions) {
		err = fmt.Errorf("%d answers to %d questions", len(said), len(questions))
	}
	if err != nil {
		return nil, s.warn(fmt.Errorf("%s: %w", peer.url.Host, err))
	}
	answers, now := make([]notify.Answer, len(said)), time.Now()
	for i := range said {
		answers[i] = said[i].decode(now)
	}
	return answers, nil
}

func (s *Sync) warn(err error) error {
	if !errors.Is(err, context.Canceled) {
		s.warnings.Do(func() {
			s.log.Warn("another replica cannot be asked, so notifications are late and repeated", "err", err)
		})
	}
	return err
}

func (s *Sync) post(ctx context.Context, address *url.URL, questions []notify.Question) (result []answer, err error) {
	token, err := s.token.Token()
	if err != nil {
		return result, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.String(), bytes.NewReader(plainjson.Encode(questions)))
	if err != nil {
		return result, err
	}
	token.SetAuthHeader(request)
	request.Header["Idempotency-Key"] = nil // lets the transport retry on a connection that had gone stale
	reply, err := s.transport.RoundTrip(request)
	if err != nil {
		return result, err
	}
	defer reply.Body.Close()
	data, err := io.ReadAll(io.LimitReader(reply.Body, maxQuestionBytes))
	switch {
	case err != nil:
		return result, err
	case reply.StatusCode != http.StatusOK:
		return result, fmt.Errorf("status %d", reply.StatusCode)
	}
	err = json.Unmarshal(data, &result)
	return result, err
}
