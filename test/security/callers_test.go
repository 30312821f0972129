package security_test

import (
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/mcpres/mcpres/test/internal/harness"
)

// method asks about one subject, which has a fixed URI and a template.
type method struct {
	name string
	era  string // "" for both
	// shows is in the answer only if the caller may read the subject. It is "" for a method that has none.
	shows string
	// action is the audit line's, for a method that names a URI.
	action string
	ask    func(t *testing.T, w *harness.Wire, uri string) *harness.Reply
}

func plain(name string) func(*testing.T, *harness.Wire, string) *harness.Reply {
	return func(t *testing.T, w *harness.Wire, _ string) *harness.Reply { return w.Call(t, name, nil) }
}

var methods = []method{
	{name: "initialize or discover", ask: func(t *testing.T, w *harness.Wire, _ string) *harness.Reply { return new(*w).Initialize(t) }},
	{name: "ping", era: harness.Legacy, ask: plain("ping")},
	{name: "tools/list", ask: plain("tools/list")},
	{name: "resources/list", shows: `/SUBJECT"`, ask: plain("resources/list")},
	{name: "resources/templates/list", shows: "/SUBJECT/{page}", ask: plain("resources/templates/list")},
	{name: "resources/read", shows: "content of SUBJECT", action: "read", ask: read},
	{name: "completion/complete", shows: "page-of-SUBJECT", ask: func(t *testing.T, w *harness.Wire, uri string) *harness.Reply {
		return w.Call(t, "completion/complete", object{
			"ref": object{"type": "ref/resource", "uri": uri + "/{page}"}, "argument": object{"name": "page", "value": ""},
		})
	}},
	{name: "subscriptions/listen", era: harness.Modern, shows: `/SUBJECT"`, action: "subscribe", ask: func(t *testing.T, w *harness.Wire, uri string) *harness.Reply {
		reply := w.Listen(t, uri)
		defer reply.Close()
		if reply.Events != nil {
			_, granted, _ := strings.Cut(string(reply.Params), `"notifications"`)
			reply.Body = granted
		}
		return reply
	}},
	{name: "resources/subscribe", era: harness.Legacy, shows: `"result"`, action: "subscribe", ask: func(t *testing.T, w *harness.Wire, uri string) *harness.Reply {
		return w.Call(t, "resources/subscribe", object{"uri": uri})
	}},
	{name: "resources/unsubscribe", era: harness.Legacy, ask: func(t *testing.T, w *harness.Wire, uri string) *harness.Reply {
		return w.Call(t, "resources/unsubscribe", object{"uri": uri})
	}},
	{name: "GET", era: harness.Legacy, ask: func(t *testing.T, w *harness.Wire, _ string) *harness.Reply {
		reply := w.Listen(t)
		reply.Close()
		return reply
	}},
	{name: "list_resources", shows: "/SUBJECT", ask: func(t *testing.T, w *harness.Wire, _ string) *harness.Reply {
		return tool(t, w, "list_resources", object{})
	}},
	{name: "read_resource", shows: "content of SUBJECT", action: "read", ask: func(t *testing.T, w *harness.Wire, uri string) *harness.Reply {
		return tool(t, w, "read_resource", object{"uri": uri})
	}},
	{name: "search_resources", shows: "content of SUBJECT", ask: func(t *testing.T, w *harness.Wire, _ string) *harness.Reply {
		return tool(t, w, "search_resources", object{"query": "content of"})
	}},
	{name: "wait_for_change", shows: "SUBJECT changed", action: "wait", ask: func(t *testing.T, w *harness.Wire, uri string) *harness.Reply {
		return tool(t, w, "wait_for_change", object{"uri": uri, "version": "older"})
	}},
}

// subject publishes what the methods ask about, and returns the fixed URI.
func (s *site) subject(t *testing.T, name string) string {
	t.Helper()
	uri := s.publish(t, name)
	s.Declare(name+"-pages", "uri: '"+uri+"/{page}', parameters: [{name: page, enum: [page-of-"+name+"]}], source: {inline: {text: a page}}")
	awaitReply(t, func() *harness.Reply {
		return s.as(harness.Modern, harness.ClientToken).Call(t, "resources/list", nil)
	}, "page-of-"+name)
	return uri
}

// gist is what a caller can tell of a reply, apart from the request's own id and URI.
func gist(t *testing.T, reply *harness.Reply, uri string) string {
	t.Helper()
	body := reply.Body
	if _, rest, ok := strings.Cut(body, `"id":`); ok {
		body = strings.TrimLeft(rest, "0123456789")
	}
	return http.StatusText(reply.Status) + strings.ReplaceAll(body, uri, "URI")
}

// optedOut is the subject whose namespace has opted out, and which nobody may therefore read.
const optedOut = "left"

func TestEachCallerAgainstEachMethod(t *testing.T) {
	t.Parallel()
	elsewhere := harness.NewNamespace(t)
	// Without limits, since most of these requests fail to authenticate.
	s := start(t, append(forTeams(t), "--rate-limit=0", "--namespaces="+elsewhere.Name)...)
	other := &site{Namespace: elsewhere, Operator: s.Operator, client: s.client}
	member, left := s.optIn(t), s.optIn(t)
	oneName, oneNamespace, revoked := s.reader(t, "one-name", "first", "first-pages"), s.reader(t, "one-namespace"), s.reader(t, "revoked")
	subjects := map[string]string{
		"first": s.subject(t, "first"), "second": s.subject(t, "second"), "foreign": other.subject(t, "foreign"),
		"member": member.subject(t, "member"), optedOut: left.subject(t, optedOut),
	}
	byName, byGroup, deleted := logIn(t, "ada"), logIn(t, "bob", "payments"), logIn(t, "ada")
	s.grant(t, "ada", "User", "ada")
	member.grant(t, "payments", "Group", "payments")
	left.grant(t, "payments", "Group", "payments")
	served(t, read(t, s.as(harness.Modern, byGroup.token), subjects[optedOut]))
	served(t, read(t, s.as(harness.Modern, deleted.token), subjects["first"]))
	left.optOut()
	harness.Check(t, harness.Cluster.Client.Delete(t.Context(), requestOf(t, deleted)))

	served(t, read(t, s.as(harness.Modern, revoked.token), subjects["first"]))
	holds := revoked.revoke(t, "")
	forAPIServer, err := harness.Cluster.Token(t.Context(), s.Name, oneNamespace.name)
	harness.Check(t, err)
	forPeers, err := harness.Cluster.Token(t.Context(), s.Name, oneNamespace.name, "mcpres-peer")
	harness.Check(t, err)
	// So it is the expiry that is refused below, and not the signature.
	served(t, read(t, s.as(harness.Modern, oneNamespace.expiring(t, time.Now().Add(time.Hour))), subjects["first"]))
	signed := strings.LastIndexByte(oneNamespace.token, '.')

	time.Sleep(time.Until(holds))
	for name, token := range map[string]string{
		"a made-up login": madeUpLogin(t), "a deleted login": deleted.token, "a denied login": denied(t, logIn(t, "ada")).token,
		"a login for another signer": logInAt(t, "example.com/other", "ada").token,
		"none":                       "", "no JWT": "hello", "the API server's audience": forAPIServer, "another audience": forPeers,
		"expired":             oneNamespace.expiring(t, time.Now().Add(-time.Second)),
		"another's signature": oneNamespace.token[:signed] + oneName.token[strings.LastIndexByte(oneName.token, '.'):],
	} {
		t.Run(name, func(t *testing.T) {
			harness.EachEra(t, func(t *testing.T, era string) {
				// Not even in a session that its account began with a good token.
				w := s.connect(t, era, oneNamespace.token)
				w.Token = token
				for _, m := range methods {
					t.Run(m.name, func(t *testing.T) { refused(t, m.ask(t, w, subjects["first"]), http.StatusUnauthorized, "token") })
				}
				refused(t, w.Do(t, http.MethodDelete, nil, nil), http.StatusUnauthorized, "token")
				refused(t, w.Call(t, "notifications/cancelled", object{"requestId": 1}), http.StatusUnauthorized, "token")
			})
		})
	}
	s.audited(t, auditLine{Action: "request", Decision: "unauthenticated"})

	for _, caller := range []struct {
		account
		reads string
	}{
		{oneName, "first"}, {oneNamespace, "first second"}, {revoked, ""}, {s.account(t, "no-permissions"), ""},
		{byName, "first second"}, {byGroup, "member"}, {logIn(t, "stranger"), ""},
	} {
		t.Run(caller.name, func(t *testing.T) {
			harness.EachEra(t, func(t *testing.T, era string) {
				w := s.connect(t, era, caller.token)
				for _, m := range methods {
					if m.era != "" && m.era != era {
						continue
					}
					t.Run(m.name, func(t *testing.T) {
						for subject, uri := range subjects {
							s.checkAnswer(t, m, w, caller.user, uri, strings.Contains(caller.reads, subject))
						}
					})
				}
			})
		})
	}
}

func (s *site) checkAnswer(t *testing.T, m method, w *harness.Wire, user, uri string, may bool) {
	if m.shows == "" {
		served(t, m.ask(t, w, uri))
		return
	}
	resource := strings.TrimPrefix(uri, "mcp://")
	_, subject, _ := strings.Cut(resource, "/")
	shows := strings.ReplaceAll(m.shows, "SUBJECT", subject)
	if may {
		// A search leaves out, and says so, what a busy machine reads too slowly.
		awaitReply(t, func() *harness.Reply { return served(t, m.ask(t, w, uri)) }, shows)
		return
	}
	// The name shares as much with the caller's own URIs, which an error may suggest.
	absent := uri + "-absent"
	hidden, missing := m.ask(t, w, uri), m.ask(t, w, absent)
	if strings.Contains(hidden.Body, shows) {
		t.Errorf("%s is shown: %s", uri, hidden.Body)
	}
	if a, b := gist(t, hidden, uri), gist(t, missing, absent); a != b && m.name != "search_resources" {
		t.Errorf("a forbidden URI gives\n%s\nand an absent one\n%s", a, b)
	}
	if m.action != "" {
		line := auditLine{Action: m.action, Decision: "forbidden", Caller: user, URI: uri, Resource: resource}
		if subject == optedOut {
			line.Decision, line.Resource = "not_found", ""
		}
		s.audited(t, line)
		s.audited(t, auditLine{Action: m.action, Decision: "not_found", Caller: user, URI: absent})
	}
}

func TestABadParameterDoesNotShowAHiddenTemplate(t *testing.T) {
	t.Parallel()
	s := start(t)
	uri := s.subject(t, "hidden") + "/no-such-page"
	harness.EachEra(t, func(t *testing.T, era string) {
		if reply := read(t, s.as(era, harness.ClientToken), uri); !strings.Contains(reply.Body, "page-of-hidden") {
			t.Errorf("a reader is not told what would work: %s", reply.Body)
		}
		stranger, absent := s.as(era, s.account(t, "stranger").token), "mcp://"+s.Name+"/absent/no-such-page"
		if a, b := gist(t, read(t, stranger, uri), uri), gist(t, read(t, stranger, absent), absent); a != b {
			t.Errorf("a hidden template gives\n%s\nand an absent one\n%s", a, b)
		}
	})
}
