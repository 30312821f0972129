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
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/transport"

	"github.com/mcpres/mcpres/internal/auth"
	"github.com/mcpres/mcpres/internal/kubewatch"
	"github.com/mcpres/mcpres/internal/registry"
)

const (
	// SyncPath is where replicas put questions to each other.
	SyncPath = "/internal/sync"
	// Audience is that of the tokens with which they do so. It opens nothing else.
	Audience = "mcpres-peer"

	// catchUp is how long a replica waits for its own watches before it admits to lagging.
	catchUp = 700 * time.Millisecond
	// askTimeout bounds how long a peer can delay a notification.
	askTimeout  = time.Second
	maxQuestion = 64 << 10
)

// Sync asks and answers the question that comes before a notification: have you seen this too?
type Sync struct {
	peers         *Peers
	cluster       *kubewatch.Cluster
	token         oauth2.TokenSource
	authenticator auth.Authenticator
	log           *slog.Logger
}

// question adds how far the asker's watches have come, which the registry knows nothing of.
type question struct {
	registry.Question

	Marks kubewatch.Marks `json:"marks,omitempty"`
}

// NewSync returns a registry.Peers. The authenticator must accept tokens for Audience.
func NewSync(peers *Peers, cluster *kubewatch.Cluster, tokenFile string, authenticator auth.Authenticator, log *slog.Logger) *Sync {
	return &Sync{peers: peers, cluster: cluster, token: transport.NewCachedFileTokenSource(tokenFile), authenticator: authenticator, log: log}
}

// Ask implements registry.Peers.
func (s *Sync) Ask(ctx context.Context, asked registry.Question) registry.Answer {
	ctx, cancel := context.WithTimeout(ctx, askTimeout)
	defer cancel()
	silence := registry.Answer{Behind: true, Silent: true}
	replicas, err := s.peers.replicas(ctx)
	if err != nil {
		return silence
	}
	q := question{Question: asked}
	if asked.Namespace != "" {
		q.Marks = s.cluster.Marks(asked.Namespace)
	}
	answers, waiting := make(chan registry.Answer, len(replicas)), 0
	for _, peer := range replicas {
		if !peer.serving {
			continue
		}
		waiting++
		go func() {
			answer, err := s.askOne(ctx, peer.url, q)
			if err != nil {
				s.log.Debug("a peer did not answer", "peer", peer.url.Host, "err", err)
				answer = silence
			}
			answers <- answer
		}()
	}
	var all registry.Answer
	for range waiting {
		one := <-answers
		all = registry.Answer{Behind: all.Behind || one.Behind, Silent: all.Silent || one.Silent, ServedOther: all.ServedOther || one.ServedOther}
	}
	return all
}

func (s *Sync) askOne(ctx context.Context, address *url.URL, q question) (answer registry.Answer, err error) {
	token, err := s.token.Token()
	if err != nil {
		return answer, err
	}
	body, err := json.Marshal(q)
	if err != nil {
		return answer, err
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, address.JoinPath(SyncPath).String(), bytes.NewReader(body))
	if err != nil {
		return answer, err
	}
	token.SetAuthHeader(request)
	request.Header["Idempotency-Key"] = nil // lets the transport retry on a connection that had gone stale
	reply, err := s.peers.transport.RoundTrip(request)
	if err != nil {
		return answer, err
	}
	defer reply.Body.Close()
	if body, err = io.ReadAll(io.LimitReader(reply.Body, maxQuestion)); err != nil {
		return answer, err
	}
	if reply.StatusCode != http.StatusOK {
		return answer, fmt.Errorf("status %d", reply.StatusCode)
	}
	return answer, json.Unmarshal(body, &answer)
}

// Handler answers peers' questions about a registry.
func (s *Sync) Handler(own *registry.Registry) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		asked := time.Now()
		if err := s.verify(r); errors.Is(err, auth.ErrUnavailable) {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		} else if err != nil {
			http.Error(w, "only the replicas of mcpres may call this", http.StatusUnauthorized)
			return
		}
		var q question
		if json.NewDecoder(http.MaxBytesReader(w, r.Body, maxQuestion)).Decode(&q) != nil {
			http.Error(w, "the question does not parse", http.StatusBadRequest)
			return
		}
		err := wait.PollUntilContextTimeout(r.Context(), 2*time.Millisecond, catchUp, true, func(ctx context.Context) (bool, error) {
			return own.Agrees(ctx, q.Question) && s.cluster.Reached(q.Namespace, q.Marks), nil
		})
		_ = json.NewEncoder(w).Encode(registry.Answer{Behind: err != nil, ServedOther: own.Settle(q.Question, asked)})
	})
}

// verify lets in whoever runs as the same ServiceAccount as we do.
func (s *Sync) verify(r *http.Request) error {
	caller, err := s.authenticator.Authenticate(r.Context(), auth.Bearer(r.Header), auth.Address(r))
	if err != nil {
		return err
	}
	token, err := s.token.Token()
	if err != nil {
		return auth.ErrUnavailable
	}
	self, err := s.authenticator.Authenticate(r.Context(), auth.Token(token.AccessToken), "")
	if err != nil {
		return auth.ErrUnavailable
	}
	if caller.Name != self.Name {
		return auth.ErrInvalidToken
	}
	return nil
}
