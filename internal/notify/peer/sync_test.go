package peer

import (
	"context"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"golang.org/x/oauth2"

	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/notify"
)

// local has the owner "current" for every URI, has watched up to 10, and served the state "old" a minute ago.
type local struct{}

func (local) Agrees(_ context.Context, q notify.Question) bool { return q.Owner == "current" }
func (local) Marks(string) kubewatch.Marks                     { return nil }
func (local) Reached(_ string, marks kubewatch.Marks) bool     { return marks["pods"] <= 10 }

func (local) Settle(q notify.Question) time.Time {
	if q.State == "old" {
		return time.Time{}
	}
	return time.Now().Add(-time.Minute)
}

type handlerTransport http.HandlerFunc

func (h handlerTransport) RoundTrip(r *http.Request) (*http.Response, error) {
	reply := httptest.NewRecorder()
	r.URL.Path = "/" + strings.TrimPrefix(r.URL.Path, "/")
	h(reply, r)
	return reply.Result(), nil
}

// newSync returns a replica that runs as this account, and whose peer "other" is the handler.
func newSync(account string, other http.HandlerFunc) *Sync {
	address := &url.URL{Scheme: "http", Host: "other.invalid", Path: "/"}
	return &Sync{
		Watches: local{}, transport: handlerTransport(other), token: oauth2.StaticTokenSource(&oauth2.Token{AccessToken: account}),
		identify: func(r *http.Request) (string, error) { return r.Header.Get("Authorization"), nil },
		log:      slog.New(slog.DiscardHandler),
		replicas: func(context.Context) (map[string]replica, error) {
			return map[string]replica{"other": {url: address, serving: true}, "starting": {url: address}}, nil
		},
	}
}

func routes() http.HandlerFunc {
	mux := http.NewServeMux()
	newSync("mcpres", nil).Register(mux, local{})
	return mux.ServeHTTP
}

func TestAPeerAnswersInOrderAndAtOnce(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		began := time.Now()
		got, err := newSync("mcpres", routes()).Ask(t.Context(), "other", []notify.Question{
			{Owner: "current", State: "old"}, {Owner: "newer", State: "old"},
			{Owner: "current", State: "old", Marks: kubewatch.Marks{"pods": 11}}, {Owner: "current", State: "new"},
		})
		want := []notify.Answer{{}, {Behind: true}, {Behind: true}, {ServedOther: began.Add(-time.Minute)}}
		if err != nil || !slices.Equal(got, want) || time.Since(began) != 0 {
			t.Errorf("got %v and %v after %v", got, err, time.Since(began))
		}
	})
}

// Replicas of two releases exchange these bytes during a rolling upgrade.
func TestTheRouteKeepsItsFormat(t *testing.T) {
	const (
		question = `[{"uri":"s://x","owner":"current","namespace":"shop","marks":{"pods":11},"state":"new","drop":true}]`
		reply    = `[{"behind":true,"otherAgo":60000000000}]` + "\n"
	)
	synctest.Test(t, func(t *testing.T) {
		got, err := newSync("mcpres", func(w http.ResponseWriter, r *http.Request) {
			sent, _ := io.ReadAll(r.Body)
			r.Body = io.NopCloser(strings.NewReader(question))
			routes()(w, r)
			if body := w.(*httptest.ResponseRecorder).Body.String(); r.URL.Path != "/internal/sync/batch" || string(sent) != question || body != reply {
				t.Errorf("%s got %s and answered %s", r.URL.Path, sent, body)
			}
		}).Ask(t.Context(), "other", []notify.Question{
			{URI: "s://x", Owner: "current", Namespace: "shop", Marks: kubewatch.Marks{"pods": 11}, State: "new", Drop: true},
		})
		if want := []notify.Answer{{Behind: true, ServedOther: time.Now().Add(-time.Minute)}}; err != nil || !slices.Equal(got, want) {
			t.Errorf("got %v and %v", got, err)
		}
	})
}

func TestWhatIsNoAnswer(t *testing.T) {
	one := []notify.Question{{}}
	if _, err := newSync("another-account", routes()).Ask(t.Context(), "other", one); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("another account gets %v", err)
	}
	if _, err := newSync("mcpres", func(w http.ResponseWriter, _ *http.Request) { io.WriteString(w, "[]") }).Ask(t.Context(), "other", one); err == nil {
		t.Error("too few answers were accepted")
	}

	s := newSync("mcpres", routes())
	if got := s.Serving(t.Context()); !slices.Equal(got, []string{"other"}) {
		t.Errorf("the serving peers are %q", got)
	}
	for _, tag := range []string{"starting", "absent", unknownPeers} {
		if _, err := s.Ask(t.Context(), tag, one); !errors.Is(err, notify.ErrPeerGone) {
			t.Errorf("%s gives %v", tag, err)
		}
	}

	// Peers that cannot be listed are silent, not gone.
	s.replicas = func(context.Context) (map[string]replica, error) { return nil, errors.New("refused") }
	if _, err := s.Ask(t.Context(), s.Serving(t.Context())[0], one); err == nil || errors.Is(err, notify.ErrPeerGone) {
		t.Errorf("with no endpoints, asking gives %v", err)
	}
}
