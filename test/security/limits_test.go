package security_test

import (
	"bytes"
	"crypto/rand"
	"fmt"
	"net/http"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/mcpres/mcpres/test/internal/harness"
)

func TestSizeLimits(t *testing.T) {
	t.Parallel()
	s := start(t)
	prefix := "echo://" + s.Name + "/"
	s.Declare("echo", "uri: '"+prefix+"{text}', source: {inline: {text: hello}}")
	s.await(t, prefix+"a")
	longest := prefix + strings.Repeat("a", 2048-len(prefix))
	harness.EachEra(t, func(t *testing.T, era string) {
		w := s.connect(t, era, harness.ClientToken)
		served(t, read(t, w, longest))
		for _, m := range methods {
			if m.action != "" && m.name != "subscriptions/listen" && (m.era == "" || m.era == era) {
				if reply := m.ask(t, w, longest+"a"); !strings.Contains(reply.Body, "over the limit of 2048") {
					t.Errorf("%s gives %.300s", m.name, reply.Body)
				}
			}
		}
		refused(t, w.Do(t, http.MethodPost, nil, bytes.Repeat([]byte(" "), 1<<20+1)), http.StatusRequestEntityTooLarge, "1048576")
		refused(t, w.Do(t, http.MethodPut, nil, nil), http.StatusMethodNotAllowed, "POST")
	})
	ping := []byte(`{"jsonrpc": "2.0", "id": 1, "method": "ping"}`)
	served(t, s.as(harness.Legacy, harness.ClientToken).Do(t, http.MethodPost, nil, append(bytes.Repeat([]byte(" "), 1<<20-len(ping)), ping...)))
}

// untilLimited sends a request until it gets 429, which it returns.
func untilLimited(t *testing.T, request func() *harness.Reply) (reply *harness.Reply) {
	t.Helper()
	harness.Eventually(t, func() error {
		reply = request()
		return unless(reply.Status == http.StatusTooManyRequests, "the caller is not limited")
	})
	return reply
}

func TestRateIsLimitedPerCaller(t *testing.T) {
	t.Parallel()
	// A burst of two, and then one a second.
	s := start(t, "--rate-limit=1")
	greedy, modest := s.account(t, "greedy"), s.account(t, "modest")
	// A new token brings no new allowance, and nor does the other era.
	sent := 0
	refused(t, untilLimited(t, func() *harness.Reply {
		sent++
		return s.as(eras[sent%2], greedy.expiring(t, time.Now().Add(time.Hour+time.Duration(sent)*time.Minute))).Call(t, "tools/list", nil)
	}), http.StatusTooManyRequests, "--rate-limit")
	s.audited(t, auditLine{Action: "request", Decision: "rate_limited", Caller: greedy.user})
	for range 2 {
		served(t, s.as(harness.Modern, modest.token).Call(t, "tools/list", nil))
	}
	awaitReply(t, func() *harness.Reply { return s.as(harness.Modern, greedy.token).Call(t, "tools/list", nil) }, `"result"`)
}

func TestWhatIsHeldOpenIsLimitedPerCaller(t *testing.T) {
	t.Parallel()
	s := start(t, "--max-sessions=3", "--max-streams=2", "--max-subscriptions=2")
	a, b, c := s.publish(t, "a"), s.publish(t, "b"), s.publish(t, "c")
	// unharmed checks that another caller can have one of each.
	unharmed := func(t *testing.T) {
		served(t, s.connect(t, harness.Legacy, s.reader(t, strings.ToLower(rand.Text())).token).Listen(t, a)).Close()
	}
	opens := func(t *testing.T, w *harness.Wire, uris ...string) {
		harness.Eventually(t, func() error { return unless(w.Listen(t, uris...).Events != nil, "the room was not given back") })
	}

	t.Run("sessions", func(t *testing.T) {
		token := s.reader(t, "sessions").token
		first := s.connect(t, harness.Legacy, token)
		s.connect(t, harness.Legacy, token)
		s.connect(t, harness.Legacy, token)
		refused(t, s.as(harness.Legacy, token).Initialize(t), http.StatusTooManyRequests, "--max-sessions")
		unharmed(t)
		first.Do(t, http.MethodDelete, nil, nil)
		s.connect(t, harness.Legacy, token)
	})
	t.Run("streams", func(t *testing.T) {
		token := s.reader(t, "streams").token
		modern, legacy := s.as(harness.Modern, token), s.connect(t, harness.Legacy, token)
		first := served(t, modern.Listen(t))
		served(t, s.connect(t, harness.Legacy, token).Listen(t))
		for _, w := range []*harness.Wire{modern, legacy} {
			refused(t, w.Listen(t), http.StatusTooManyRequests, "--max-streams")
			if reply := tool(t, w, "wait_for_change", object{"uri": a}); !strings.Contains(reply.Body, "--max-streams") {
				t.Errorf("a wait gives %s", reply.Body)
			}
			served(t, read(t, w, a))
		}
		unharmed(t)
		first.Close()
		opens(t, legacy)
	})
	t.Run("subscriptions", func(t *testing.T) {
		token := s.reader(t, "subscriptions").token
		modern, legacy := s.as(harness.Modern, token), s.connect(t, harness.Legacy, token)
		refused(t, modern.Listen(t, a, b, c), http.StatusTooManyRequests, "--max-subscriptions")
		// The refused listen keeps none, and a repeated subscription counts once.
		for _, uri := range []string{a, a, b} {
			served(t, legacy.Call(t, "resources/subscribe", object{"uri": uri}))
		}
		refused(t, legacy.Listen(t, c), http.StatusTooManyRequests, "--max-subscriptions")
		refused(t, modern.Listen(t, c), http.StatusTooManyRequests, "--max-subscriptions")
		unharmed(t)
		served(t, legacy.Call(t, "resources/unsubscribe", object{"uri": b}))
		opens(t, modern, c)
	})
}

func TestFailedAuthenticationIsLimited(t *testing.T) {
	t.Parallel()
	s, proxy := startProxied(t)
	known := s.connect(t, harness.Modern, s.account(t, "known").token)
	forAPIServer, err := harness.Cluster.Token(t.Context(), s.Name, "known")
	harness.Check(t, err)
	// flood sends hundreds at once, again until one is throttled, and checks what that cost the API server.
	flood := func(t *testing.T, token func() string) {
		const together = 200
		began, before := time.Now(), reviews(proxy, "tokenreviews")
		refused(t, untilLimited(t, func() *harness.Reply {
			var sending sync.WaitGroup
			replies := make([]*harness.Reply, together)
			for i := range replies {
				sending.Go(func() { replies[i] = s.as(harness.Modern, token()).Call(t, "tools/list", nil) })
			}
			sending.Wait()
			for _, reply := range replies {
				if reply.Status == http.StatusTooManyRequests {
					return reply
				}
			}
			return replies[0]
		}), http.StatusTooManyRequests, "failed authentications")
		// The burst, those under way when it ran out, and the rate.
		if asked, most := reviews(proxy, "tokenreviews")-before, 50+32+5*int(time.Since(began).Seconds()+1); asked > most {
			t.Errorf("%d tokens were reviewed, want at most %d", asked, most)
		}
	}

	// What a broken client sends locks out nobody behind the same proxy.
	expired := s.account(t, "expired").expiring(t, time.Now().Add(-time.Hour))
	for i, token := range []func() string{rand.Text, func() string { return "" }, func() string { return expired }, func() string { return forAPIServer }} {
		newcomer := s.account(t, fmt.Sprint("newcomer-", i))
		flood(t, token)
		s.connect(t, harness.Modern, newcomer.token)
	}
	// What looks good may, but not those who were let in before, however long ago.
	time.Sleep(promised)
	flood(t, func() string { return known.Token[:strings.LastIndexByte(known.Token, '.')+1] + rand.Text() })
	served(t, known.Initialize(t))
	s.audited(t, auditLine{Action: "request", Decision: "rate_limited"})
}
