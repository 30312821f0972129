package peer

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"net/http"
	"time"

	"github.com/mcpres/mcpres/internal/notify"
)

// batchWait bounds how long a batch waits for the lists of sources that have no watch.
const batchWait = 100 * time.Millisecond

// Local is this replica's side of a question. A *notify.Notifier is.
type Local interface {
	Agrees(ctx context.Context, question notify.Question) bool
	Settle(question notify.Question) (servedOther time.Time)
}

// Identify returns the name of the account whose token a request carries. The name is empty if the token is
// not valid for Audience, and an error means that it could not be checked.
type Identify func(r *http.Request) (name string, err error)

// Register adds the route on which the peers ask this replica.
func (s *Sync) Register(mux *http.ServeMux, local Local) {
	mux.HandleFunc("POST "+SyncPath, func(w http.ResponseWriter, r *http.Request) {
		var questions []notify.Question
		switch isReplica, err := s.isReplica(r); {
		case err != nil:
			http.Error(w, "the token cannot be checked now", http.StatusServiceUnavailable)
		case !isReplica:
			http.Error(w, "only the replicas of mcpres may call this", http.StatusUnauthorized)
		case json.NewDecoder(http.MaxBytesReader(w, r.Body, maxBatchBytes)).Decode(&questions) != nil:
			http.Error(w, "the body is not a list of questions", http.StatusBadRequest)
		default:
			_ = json.NewEncoder(w).Encode(s.answer(r.Context(), local, questions))
		}
	})
}

// answer does not wait to catch up, so that one namespace that lags delays no other's questions.
func (s *Sync) answer(ctx context.Context, local Local, questions []notify.Question) []answer {
	ctx, cancel := context.WithTimeout(ctx, batchWait)
	defer cancel()
	answers := make([]answer, len(questions))
	for i, q := range questions {
		behind := !local.Agrees(ctx, q) || !s.Reached(q.Namespace, q.Marks)
		answers[i] = encodeAnswer(notify.Answer{Behind: behind, ServedOther: local.Settle(q)}, time.Now())
	}
	return answers
}

// isReplica reports whether the caller runs as the same ServiceAccount as this replica.
func (s *Sync) isReplica(r *http.Request) (bool, error) {
	caller, err := s.identify(r)
	if caller == "" || err != nil {
		return false, err
	}
	token, err := s.token.Token()
	if err != nil {
		return false, err
	}
	own := (&http.Request{Header: http.Header{}}).WithContext(r.Context())
	token.SetAuthHeader(own)
	self, err := s.identify(own)
	if self == "" {
		return false, cmp.Or(err, errors.New("this replica's own token is not valid"))
	}
	return caller == self, nil
}
