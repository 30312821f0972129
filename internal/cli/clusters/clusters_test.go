package clusters

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"math/rand/v2"
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/cli/relay"
	"github.com/mcpres/mcpres/internal/cli/rpc"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
)

const timeout = 8 * time.Second

// script is an endpoint that answers each request with the members that it returns: a result or an error.
type script func(ctx context.Context, m rpc.Message) (string, error)

func (s script) Do(ctx context.Context, _ string, _ http.Header, body []byte) (*http.Response, error) {
	var m rpc.Message
	json.Unmarshal(body, &m)
	members, err := s(ctx, m)
	if err != nil {
		return nil, err
	}
	w := httptest.NewRecorder()
	w.Header().Set("Content-Type", "application/json")
	fmt.Fprintf(w, `{"jsonrpc":"2.0","id":1,%s}`, members)
	return w.Result(), nil
}

func toolText(text string) string { return `"result":` + string(encode(mcp.NewToolResultText(text))) }

// answers is a server that gives this result, as data too if it is asked to.
func answers(data func(rpc.Message) report.Result) script {
	return func(_ context.Context, m rpc.Message) (string, error) {
		result := mcp.NewToolResultText(data(m).Text())
		if m.Parameters().Meta.Structured {
			result.StructuredContent = data(m)
		}
		return `"result":` + string(encode(result)), nil
	}
}

func gives(result report.Result) script {
	return answers(func(rpc.Message) report.Result { return result })
}

// problems is the result for a namespace with count problems.
func problems(namespace string, severity report.Severity, count int, summary string) report.Result {
	r := report.Report{Subject: report.Problems, Coverage: report.Coverage{Namespaces: []string{namespace}}}
	for i := range count {
		object := report.Object{Namespace: namespace, Kind: "Pod", Name: fmt.Sprint("p", i)}
		r.Problems = append(r.Problems, report.Problem{Severity: severity, Object: object, Summary: summary, Next: "workload://" + object.Name})
	}
	return report.Result{Report: &r}
}

// says is a server that sends only text, as releases before structured content do.
func says(text string) script {
	return func(context.Context, rpc.Message) (string, error) { return toolText(text), nil }
}

func serve(t *testing.T, names string, scripts ...script) *Server {
	var all []Cluster
	for i, name := range strings.Fields(names) {
		upstream := relay.NewUpstream(t.Context(), rpc.Client{Endpoint: scripts[i], Patience: time.Minute, Log: func(string) {}}, timeout)
		t.Cleanup(upstream.Close)
		all = append(all, Cluster{name, upstream})
	}
	return New(all)
}

// callTool returns a result's text, after "ERROR " if it is one, and checks its size.
func callTool(t *testing.T, s *Server, tool, arguments string) string {
	t.Helper()
	request := withParam(rpc.Request(mcp.MethodToolsCall, rpc.Params{Name: tool}), "arguments", json.RawMessage(arguments))
	result, err := resultOf(s.Answer(t.Context(), request, func(rpc.Message) {}))
	if err != nil {
		t.Fatal(err)
	}
	text := result.objects("content")[0].text("text")
	if len(text) > fit.MaxBytes || fit.CountLines(text) >= fit.MaxLines {
		t.Errorf("%s gave %d bytes in %d lines", tool, len(text), fit.CountLines(text))
	}
	if string(result["isError"]) == "true" {
		return "ERROR " + text
	}
	return text
}

func contains(t *testing.T, text string, wants ...string) {
	t.Helper()
	for _, want := range wants {
		if !strings.Contains(text, want) {
			t.Errorf("%q is not in:\n%.3000s", want, text)
		}
	}
}

func lines(format string, count int) string {
	var out strings.Builder
	for i := range count {
		fmt.Fprintf(&out, format+"\n", i+1)
	}
	return out.String()
}

func TestDefinitionsStaySmall(t *testing.T) {
	names := lines(strings.Repeat("c", 60)+"%d", maxClusters)
	s := serve(t, names, slices.Repeat([]script{says("")}, maxClusters)...)
	tools, err := rpc.Call[object](t.Context(), s, mcp.MethodToolsList, rpc.Params{})
	if size := len(tools["tools"]); err != nil || size >= 9<<10 || strings.Count(string(tools["tools"]), `"cluster":`) != 9 {
		t.Errorf("got %v, and %d bytes: %s", err, size, tools["tools"])
	}
	hello, _ := rpc.Call[object](t.Context(), s, mcp.MethodServerDiscover, rpc.Params{})
	contains(t, hello.text("instructions")[:250], "Call find_problems first.")
}

func TestThePromptTakesACluster(t *testing.T) {
	s := serve(t, "prod dev", says(""), says(""))
	answer := func(m rpc.Message) string {
		result, err := resultOf(s.Answer(t.Context(), m, nil))
		return fmt.Sprintf("%s %v", result, err)
	}
	prompt := func(cluster string) string {
		return answer(withParam(rpc.Request(mcp.MethodPromptsGet, rpc.Params{Name: "diagnose"}), "arguments", map[string]string{"cluster": cluster, "namespace": "shop"}))
	}
	contains(t, prompt(""), "Kubernetes clusters prod, dev")
	contains(t, prompt(" Dev"), `find_problems with cluster \"dev\" and namespace \"shop\"`)
	contains(t, prompt("eu"), "choose one of prod, dev")
	complete := withParam(rpc.Request(mcp.MethodCompletionComplete, rpc.Params{}), "ref", mcp.PromptReference{Type: "ref/prompt", Name: "diagnose"})
	contains(t, answer(withParam(complete, "argument", mcp.CompleteArgument{Name: "cluster", Value: "D"})), `"values":["dev"]`)
}

func TestProblemsOfAllClustersGoIntoOneOrder(t *testing.T) {
	prod, dev := problems("shop", report.Warning, 1, "calls http://x"), problems("bank", report.Critical, 1, "is down")
	prod.Clusters, dev.Now = []string{"eu"}, time.Date(2026, 1, 3, 0, 0, 0, 0, time.UTC)
	prod.Notes, dev.Notes = []string{"Ignored."}, []string{"Ignored."}
	prod.Report.Coverage.Gaps = []report.Gap{{Reason: report.Unreadable, What: "problems://x", Place: "x", Detail: "down"}, {Reason: report.NotChecked, What: "Nodes"}}
	s := serve(t, "prod dev old", gives(prod), gives(dev), says("Critical: Pod a is down\n"))
	want := `Clusters: prod (which calls itself eu), dev, old. Now: 2026-01-03T00:00:00Z.
Could not read: prod+problems://x (down).
Could not read: cluster old (its mcpres is too old for its answers to be merged. Pass cluster or read by URI, and ask for an upgrade).
Critical: [dev/bank] Pod p0 is down
  Next: dev+workload://p0
Warning: [prod/shop] Pod p0 calls http://x
  Next: prod+workload://p0
Checked 2 namespaces (dev/bank, prod/shop).
Not checked: Nodes in prod/shop.
Ignored.
`
	if got := callTool(t, s, "find_problems", "null"); got != want {
		t.Errorf("got\n%s", got)
	}
	contains(t, callTool(t, s, "find_problems", `{"Cluster":" DEV"}`), "Cluster: dev. Now: ", "Next: dev+workload://p0")
	contains(t, callTool(t, s, "find_problems", `{"cluster":"old"}`), "Cluster: old.", "Critical: Pod a is down")
	contains(t, callTool(t, s, "read_resource", `{"uri":"old+problems://shop"}`), "Put old+ in front", "Critical: Pod a is down")
	contains(t, callTool(t, serve(t, "a b", says("x"), says("x")), "find_problems", "{}"), "ERROR", "cluster a, cluster b (its mcpres is too old", "Nothing was checked")
	contains(t, callTool(t, serve(t, "a b", gives(problems("shop", "", 0, "")), says("x")), "find_problems", "{}"), "Found no problems, but some may have been missed")
}

func TestDataIsPassedOnOnlyIfTheClientAsks(t *testing.T) {
	result := problems("shop", report.Notice, 1, "is odd")
	read := func(context.Context, rpc.Message) (string, error) {
		return `"result":{"contents":[{"text":"x","_meta":{"mcpres.dev/report":` + string(encode(result.Report)) + `}}]}`, nil
	}
	for _, ask := range []bool{false, true} {
		params := rpc.Params{Name: "find_problems", URI: "a+problems://shop", Meta: rpc.Meta{Structured: ask}}
		for _, c := range []struct {
			server *Server
			method mcp.MCPMethod
		}{
			{serve(t, "a", gives(result)), mcp.MethodToolsCall},
			{serve(t, "a b", gives(result), gives(result)), mcp.MethodToolsCall},
			{serve(t, "a", read), mcp.MethodResourcesRead},
		} {
			got, err := rpc.Call[json.RawMessage](t.Context(), c.server, c.method, params)
			if contains(t, string(got), "Next: a+workload://p0"); err != nil || strings.Contains(string(got), `"next":"a+workload://p0"`) != ask {
				t.Errorf("with structured %v, %s gives %s, %v", ask, c.method, got, err)
			}
		}
	}
}

func TestEveryClusterHasItsShareOfAResult(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 6 {
		count := 1 + random.IntN(maxClusters-1)
		var scripts []script
		for range count {
			scripts = append(scripts, gives(problems("shop", report.Critical, random.IntN(300), strings.Repeat("x", random.IntN(300)))))
		}
		scripts = append(scripts, gives(problems("a", report.Notice, 1, "is the only one")))
		text := callTool(t, serve(t, lines(strings.Repeat("c", 1+random.IntN(60))+"%d", count)+"calm", scripts...), "find_problems", "{}")
		contains(t, text, "[calm/a] Pod p0 is the only one\n")
	}
}

func TestProblemsThatGrowByTheirLinksAreCut(t *testing.T) {
	name, page := strings.Repeat("c", 63), report.Page{URI: "problems://shop"}
	for i := range 800 {
		page.Lines = append(page.Lines, report.Line{Number: new(i + 1), Text: "  Next: ", Link: "workload://shop/pod/a"})
	}
	text := callTool(t, serve(t, name, gives(report.Result{Page: &page})), "read_resource", `{"uri":"problems://shop"}`)
	contains(t, text, fmt.Sprintf("call again with start_line=%d.", strings.Count(text, "Next: "+name+"+workload://")+1))
}

// pages lists the URIs x://0 and up, 700 on a page, as a tool and as resources.
func pages(total int) script {
	return func(ctx context.Context, m rpc.Message) (string, error) {
		cursor := m.Parameters().Cursor + decode(decode(m.Params)["arguments"]).text("cursor")
		from, _ := strconv.Atoi(strings.TrimPrefix(cursor, "a+b"))
		listing, list := report.Listing{}, mcp.ListResourcesResult{}
		for i := from; i < min(from+700, total); i++ {
			listing.Entries = append(listing.Entries, report.Entry{URI: fmt.Sprint("x://", i), Description: strings.Repeat("-", 28), Cursor: fmt.Sprint("a+b", i+1)})
			list.Resources = append(list.Resources, mcp.Resource{URI: fmt.Sprint("x://", i)})
		}
		if from+700 < total {
			list.NextCursor = mcp.Cursor(fmt.Sprint("a+b", from+700))
			listing.Cursors = map[string]string{"": string(list.NextCursor)}
		}
		if m.Method == mcp.MethodResourcesList {
			return `"result":` + string(encode(list)), nil
		}
		return gives(report.Result{Listing: &listing})(ctx, m)
	}
}

func TestCursorsLeadToEveryEntryOnce(t *testing.T) {
	s := serve(t, "production dev staging", pages(2000), pages(3), pages(900))
	check := func(uris []string) {
		t.Helper()
		if count := len(uris); count != 2903 || len(slices.Compact(slices.Sorted(slices.Values(uris)))) != count {
			t.Errorf("got %d URIs, or some twice", count)
		}
	}
	var uris []string
	for cursors := []string{""}; len(cursors) > 0; cursors = cursors[1:] {
		text := callTool(t, s, "list_resources", fmt.Sprintf(`{"cursor":%q}`, cursors[0]))
		uris = append(uris, regexp.MustCompile(`(?m)^\w+\+x://\d+`).FindAllString(text, -1)...)
		for _, found := range regexp.MustCompile(`cursor=(\S+),`).FindAllStringSubmatch(text, -1) {
			cursors = append(cursors, found[1])
		}
	}
	check(uris)

	uris = nil
	for cursor, more := "", true; more; more = cursor != "" {
		page, err := rpc.Call[object](t.Context(), s, mcp.MethodResourcesList, rpc.Params{Cursor: cursor})
		if err != nil {
			t.Fatal(err)
		}
		for _, entry := range page.objects("resources") {
			uris = append(uris, entry.text("uri"))
		}
		cursor = page.text("nextCursor")
	}
	check(uris)
}

func TestACallFindsItsClusterOrIsToldHow(t *testing.T) {
	echo := answers(func(m rpc.Message) report.Result {
		return report.Result{Notes: []string{string(decode(m.Params)["arguments"])}}
	})
	s := serve(t, "prod dev", echo, echo)
	for arguments, want := range map[string]string{
		`{"URI":" Dev+a://b","grep":"x"}`:       "Cluster: dev.\n" + `{"grep":"x","uri":"a://b"}`,
		`{"uri":"git+ssh://b","cluster":"dev"}`: `{"uri":"git+ssh://b"}`,
		`{"uri":"dev+prod+a://b"}`:              "Cluster: dev.\n" + `{"uri":"prod+a://b"}`,
		`{"uri":"a://b"}`:                       "as in prod+a://b; the clusters are prod, dev",
		`{"uri":"dev+a://b","cluster":"prod"}`:  "the uri is of dev, but cluster is prod",
		`{"uri":"a://b","cluster":"eu"}`:        `no cluster "eu"; pass one of prod, dev`,
		`{"uri":"a://b","cluster":["dev"]}`:     "cluster must be a string",
		`{"cluster":"dev"}`:                     "uri is required",
		`[]`:                                    "must be an object",
	} {
		contains(t, callTool(t, s, "read_resource", arguments), want)
	}
	contains(t, callTool(t, s, "list_resources", `{"cursor":"5"}`), "ERROR", "start again without it")
}

// The clock of this test is simulated.
func TestHowLongAFailingClusterIsWaitedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		var state atomic.Value
		state.Store("well")
		s := serve(t, "good other", gives(problems("a", report.Notice, 1, "is fine")), func(ctx context.Context, m rpc.Message) (string, error) {
			delay := time.Duration(0)
			switch state := state.Load(); {
			case state == "down":
				return "", errors.New("connection refused")
			case state == "hung":
				delay = time.Hour
			case state == "slow" && m.Method == mcp.MethodToolsCall:
				delay = 20 * time.Second
			}
			select {
			case <-time.After(delay):
				return gives(problems("a", report.Critical, 1, "is back"))(ctx, m)
			case <-ctx.Done():
				return "", ctx.Err()
			}
		})
		for _, step := range []struct {
			state, cluster, want string
			limit                time.Duration
		}{
			{"well", "", "Critical: [other/a] Pod p0 is back", 0},
			{"down", "", "cluster other (connection refused", time.Second},
			{"well", "", "Critical: [other/a] Pod p0 is back", 0},
			{"down", "other", "could not be asked: connection refused", timeout + time.Second},
			{"down", "other", "could not be asked: connection refused", time.Second},
			{"slow", "other", "Pod p0 is back", 20 * time.Second},
			{"slow", "", "no answer within 8s. Pass cluster to wait longer", timeout},
			{"hung", "", "Notice: [good/a] Pod p0 is fine", timeout},
			{"hung", "", "on the way to it, gave no answer within 8s", time.Second},
			{"well", "", "Critical: [other/a] Pod p0 is back", 0},
			{"hung", "other", "gave no answer within 8s", timeout + time.Second},
		} {
			state.Store(step.state)
			began := time.Now()
			contains(t, callTool(t, s, "find_problems", `{"cluster":"`+step.cluster+`"}`), step.want)
			if took := time.Since(began); took > step.limit {
				t.Errorf("%+v took %v", step, took)
			}
			time.Sleep(time.Millisecond)
		}
	})
}
