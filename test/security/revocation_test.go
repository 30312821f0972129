package security_test

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/test/internal/harness"
)

// eachEraAtOnce is harness.EachEra for subtests that wait.
func eachEraAtOnce(t *testing.T, test func(t *testing.T, era string)) {
	t.Parallel()
	harness.EachEra(t, func(t *testing.T, era string) {
		t.Parallel()
		test(t, era)
	})
}

func TestRevocationStopsReadsListsAndNotifications(t *testing.T) {
	eachEraAtOnce(t, func(t *testing.T, era string) {
		s := start(t)
		leaver := s.reader(t, "leaver")
		s.grant(t, "kept", "User", leaver.user, "kept")
		lost, kept := s.publish(t, "lost"), s.publish(t, "kept")
		w := s.connect(t, era, leaver.token)
		stream, witness := served(t, w.Listen(t, lost, kept)), served(t, s.connect(t, era, harness.ClientToken).Listen(t, lost))
		s.change("lost")
		stream.Until(t, lost)
		witness.Until(t, lost)

		time.Sleep(time.Until(leaver.revoke(t, "")))
		if reply := read(t, w, lost); reply.Error == nil || reply.Error.Message != "Resource not found" {
			t.Errorf("a read gives %s", reply.Body)
		}
		if list := served(t, w.Call(t, "resources/list", nil)).Body; strings.Contains(list, lost) || !strings.Contains(list, kept) {
			t.Errorf("the list is %s", list)
		}
		stream.Until(t, harness.ListChanged)
		s.change("kept")
		stream.Until(t, kept)

		// The witness shows that the change was announced, and kept that the stream has gone past it.
		s.change("lost")
		witness.Until(t, lost)
		s.change("kept")
		if heard := stream.Until(t, kept); slices.Contains(heard, lost) {
			t.Errorf("the stream carried %q", heard)
		}

		s.grant(t, "leaver", "User", leaver.user)
		stream.Until(t, lost)
	})
}

func TestAStreamEndsWhenItsTokenExpires(t *testing.T) {
	eachEraAtOnce(t, func(t *testing.T, era string) {
		s := start(t)
		uri, reader := s.publish(t, "page"), s.reader(t, "reader")
		w := s.connect(t, era, reader.token)
		lasting := served(t, s.connect(t, era, reader.token).Listen(t, uri))
		expiry := time.Now().Add(20 * time.Second).Truncate(time.Second)
		w.Token = reader.expiring(t, expiry)
		stream := served(t, w.Listen(t, uri))
		if reply := tool(t, w, "wait_for_change", object{"uri": uri, "timeout_seconds": 300}); strings.Contains(reply.Body, "after 5m") {
			t.Errorf("a wait outlived its token: %s", reply.Body)
		}
		stream.UntilEnd(t)
		if time.Now().Before(expiry) {
			t.Error("the stream ended before its token did")
		}
		refused(t, read(t, w, uri), http.StatusUnauthorized, "expired")

		// The account's other token goes on, and takes over the session.
		w.Token = reader.token
		renewed := served(t, w.Listen(t, uri))
		s.change("page")
		lasting.Until(t, uri)
		renewed.Until(t, uri)
	})
}

func TestDeletingAnAccountEndsItsTokens(t *testing.T) {
	eachEraAtOnce(t, func(t *testing.T, era string) {
		s := start(t)
		uri := s.publish(t, "page")
		w := s.connect(t, era, s.reader(t, "reader").token)
		stream := served(t, w.Listen(t, uri))
		s.Delete(&corev1.ServiceAccount{}, "reader")
		stream.UntilEnd(t)
		refused(t, read(t, w, uri), http.StatusUnauthorized, "invalid")

		if w.Token = s.account(t, "reader").token; era == harness.Legacy {
			// A new account of the same name is another caller.
			refused(t, read(t, w, uri), http.StatusNotFound, "session")
		}
	})
}

func TestAnOutageIsNeitherUnauthorizedNorNotFound(t *testing.T) {
	t.Parallel()
	issuer := newIssuer(t)
	s, proxy := startProxied(t, issuer.flags()...)
	uri := s.subject(t, "page")
	s.grant(t, "alice", "User", "oidc:alice")
	// Only the first needs the API server to be authenticated.
	var wires []*harness.Wire
	for _, token := range []string{harness.ClientToken, issuer.token(t, nil)} {
		for _, era := range eras {
			wires = append(wires, s.connect(t, era, token))
			served(t, read(t, wires[len(wires)-1], uri))
		}
	}
	unseen := s.reader(t, "unseen")

	proxy.Refuse()
	refused(t, read(t, s.as(harness.Modern, unseen.token), uri), http.StatusServiceUnavailable, "cannot be checked")
	time.Sleep(promised)
	for _, w := range wires {
		for _, m := range methods {
			if m.shows == "" || m.era != "" && m.era != w.Era {
				continue
			}
			t.Run(m.name, func(t *testing.T) {
				refused(t, m.ask(t, w, uri), http.StatusServiceUnavailable, "cannot be checked")
				refused(t, m.ask(t, w, uri+"-absent"), http.StatusServiceUnavailable, "cannot be checked")
			})
		}
	}
	s.audited(t, auditLine{Action: "read", Decision: "unavailable", Caller: "oidc:alice", URI: uri, Resource: s.Name + "/page"})

	harness.Check(t, proxy.Accept(t.Context()))
	for _, w := range append(wires, s.as(harness.Modern, unseen.token)) {
		awaitReply(t, func() *harness.Reply { return read(t, w, uri) }, "content of page")
	}
}

// It runs alone, since every operator holds every McpResource.
func TestAListOfThousandsNeedsFewReviews(t *testing.T) {
	const count = 2000
	s, proxy := startProxied(t)
	callers := map[account]int{s.reader(t, "one-namespace"): count, s.reader(t, "one-name", "r7"): 1, s.account(t, "no-permissions"): 0}
	var creating errgroup.Group
	creating.SetLimit(16)
	for i := range count {
		creating.Go(func() error {
			return harness.Cluster.Client.Create(t.Context(), &v1alpha1.McpResource{
				ObjectMeta: metav1.ObjectMeta{Namespace: s.Name, Name: fmt.Sprint("r", i)},
				Spec:       v1alpha1.McpResourceSpec{Source: v1alpha1.Source{Inline: &v1alpha1.InlineSource{Text: "text"}}},
			})
		})
	}
	harness.Check(t, creating.Wait())
	s.AwaitMetric(t, fmt.Sprintf(`mcpres_resources{reason="Serving"} %d`, count))

	for caller, want := range callers {
		before, listed, w := reviews(proxy, "subjectaccessreviews"), 0, s.as(harness.Modern, caller.token)
		for params := (object{}); params != nil; {
			page := decode[struct {
				Resources  []object
				NextCursor string
			}](t, served(t, w.Call(t, "resources/list", params)).Result)
			if listed, params = listed+len(page.Resources), nil; page.NextCursor != "" {
				params = object{"cursor": page.NextCursor}
			}
		}
		// All namespaces, this one and the one name that a Role has, and again if the second page is late.
		if asked := reviews(proxy, "subjectaccessreviews") - before; listed != want || asked < 1 || asked > 4 {
			t.Errorf("%s was listed %d of %d, with %d reviews", caller.name, listed, want, asked)
		}
	}
}
