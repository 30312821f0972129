package mcpserver

import (
	"context"
	"encoding/json"
	"fmt"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/report/toolset"
	"github.com/mcpres/mcpres/internal/source"
)

var nowLine = regexp.MustCompile(`^Now: \d{4}-\d\d-\d\dT\d\d:\d\d:\d\dZ\.\n`)

// afterNow checks that a result starts with the present time, and returns the rest.
func afterNow(t *testing.T, text string) string {
	t.Helper()
	if !nowLine.MatchString(text) {
		t.Errorf("no time on top of %.200q", text)
	}
	return nowLine.ReplaceAllString(text, "")
}

func lines(format string, from, to int) string {
	var out strings.Builder
	for i := from; i <= to; i++ {
		fmt.Fprintf(&out, format+"\n", i)
	}
	return out.String()
}

func TestDefinitionsAreSmallAndUsePeoplesWords(t *testing.T) {
	r := startReplica(t)
	var list struct {
		Result struct{ Tools json.RawMessage }
	}
	check(t, json.Unmarshal([]byte(r.post(request(modern, "tools/list", nil)).text()), &list))
	if size := len(list.Result.Tools); size >= 9<<10 {
		t.Errorf("the definitions take %d bytes", size)
	}
	var tools []struct {
		Name, Description string
		InputSchema       struct{ Properties map[string]struct{} }
	}
	check(t, json.Unmarshal(list.Result.Tools, &tools))
	all := ""
	for _, tool := range tools {
		all += strings.ToLower(tool.Description)
		contains(t, tool.Description, "Kubernetes")
		// Every argument of the schema is one that the tool knows.
		arguments := object{}
		for name := range tool.InputSchema.Properties {
			arguments[name] = nil
		}
		text, _ := r.tool(tool.Name, arguments)
		lacks(t, text, "Ignored")
	}
	contains(t, all, "pod logs", "configmap", "events", "deployment", "crash")
}

func TestTheClusterIsNamedInInstructionsPromptsAndResults(t *testing.T) {
	name := strings.Repeat("p", 63)
	r := startReplica(t, func(_ *replica, options *Options, _ *access.Limits) { options.ClusterName = name })
	r.serve(page, "hello")
	instructions := toolset.Scope{Cluster: name}.Instructions()
	contains(t, instructions[:250], "Kubernetes cluster "+name, "Call find_problems first.")
	contains(t, r.post(request(modern, "server/discover", nil)).text(), instructions)
	contains(t, r.post(request(legacy, "initialize", nil)).text(), instructions, `"prompts"`)
	for tool, arguments := range map[string]object{"read_resource": {"uri": page}, "find_problems": nil, "list_resources": nil, "query_logs": nil} {
		if text, _ := r.tool(tool, arguments); !strings.HasPrefix(text, "Cluster: "+name+".") {
			t.Errorf("%s gives %s", tool, text)
		}
	}
	prompt := func(arguments object) string {
		return r.post(request(modern, "prompts/get", object{"name": "diagnose", "arguments": arguments})).text()
	}
	contains(t, prompt(nil), "wrong in the Kubernetes cluster "+name, "Call find_problems.", "Call list_changes, and")
	contains(t, prompt(object{"namespace": " Shop\r\n", "workload": "web"}),
		`with the workload \"web\" in the namespace \"shop\"`, `find_problems with namespace \"shop\"`, `list_changes with namespace \"shop\"`)
}

func TestAnUnknownArgumentIsNamedAndNoError(t *testing.T) {
	r := startReplica(t)
	r.serve(page, "hello")
	contains(t, r.succeeds("read_resource", object{"URI": page, "tail": 5, "wait_for_previous": true}),
		"1\thello\n", `Ignored as unknown: "tail". This tool takes uri, start_line,`)
	r.fails("read_resource", object{"url": page}, `Ignored as unknown: "url"`)
	many := object{}
	for i := range 1000 {
		many[fmt.Sprint(i, strings.Repeat("\n", 100))] = i
	}
	contains(t, r.succeeds("list_resources", many), "996 more")
}

func TestShortLinesAreCutBeforeAClientCutsThem(t *testing.T) {
	r := startReplica(t)
	r.serve(page, strings.Repeat("x\n", 5000))
	r.serve("logs://shop/web", strings.Repeat("x\n", 5000))
	contains(t, r.succeeds("read_resource", object{"uri": page}), fmt.Sprintf("start_line=%d.", fit.LineRoom+1))
	contains(t, r.succeeds("read_resource", object{"uri": "logs://shop/web"}), "To go back")
	contains(t, r.succeeds("query_logs", object{"uri": "logs://shop/web", "grep": "x"}), "Cut here")
}

func TestACostlyGrepIsRefusedOrStopped(t *testing.T) {
	r := startReplica(t)
	r.serve("logs://shop/web", "x")
	for _, tool := range []string{"read_resource", "query_logs"} {
		r.fails(tool, object{"uri": "logs://shop/web", "grep": "(?:" + strings.Repeat(".", 1010) + "){1000}"}, "limit")
	}
	r.serve(page, strings.Repeat("a", 100_000))
	r.fails("read_resource", object{"uri": page, "grep": ".{1000}.{1000}.{1000}b"}, "grep was stopped")

	grep, err := compileGrep("b")
	check(t, err)
	gone, leave := context.WithCancel(t.Context())
	leave()
	if text, err := showText(gone, "a\n", readArguments{}, grep, fit.WholeRoom()); err == nil {
		t.Errorf("after its caller left, grep gave %v", text)
	}
}

// typed returns the text for which a memorySource serves the Report of a namespace.
func typed(namespace string, r report.Report) string {
	for i := range r.Problems {
		r.Problems[i].Object.Namespace = namespace
	}
	for i := range r.Changes {
		r.Changes[i].Object.Namespace = namespace
	}
	r.Coverage.Namespaces = []string{namespace}
	return string(mustMarshal(object{"Report": r}))
}

func problems(workloads int, found ...report.Problem) report.Report {
	return report.Report{Subject: report.Problems, Problems: found, Coverage: report.Coverage{Checked: map[string]int{"workload": workloads}}}
}

var (
	slowWeb   = report.Problem{Severity: report.Warning, Object: report.Object{Kind: "Deployment", Name: "web"}, Summary: "is slow.", Next: "workload://bank/deployment/web"}
	fraudDown = report.Problem{Severity: report.Critical, Object: report.Object{Kind: "Deployment", Name: "fraud"}, Summary: "is down.", Evidence: []report.Evidence{{Text: "main: OOMKilled."}}}
)

func TestFindProblemsMergesWorstFirstAndNamesWhatFailed(t *testing.T) {
	r := startReplica(t)
	r.serve(page, "Critical: no problems resource")
	contains(t, afterNow(t, r.succeeds("find_problems", nil)), "Nothing was checked", "does not mean", "mcpres expose namespace/")

	r.serve("problems://bank", typed("bank", problems(2, slowWeb)))
	r.serve("problems://bank/web", typed("bank", problems(1, slowWeb)))
	r.serve("problems://calm", typed("calm", problems(9)))
	r.serve("problems://down", "FAIL")
	r.serve("problems://shop", typed("shop", problems(3, fraudDown)))
	want := `Could not read: problems://down (the source is down).
Critical: [shop] Deployment fraud is down.
  main: OOMKilled.
Warning: [bank] Deployment web is slow.
  Next: workload://bank/deployment/web
Checked 14 workloads in 3 namespaces (bank, calm, shop).
`
	if got := afterNow(t, r.succeeds("find_problems", nil)); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := afterNow(t, r.succeeds("find_problems", object{"namespace": " Calm\r\n"})); got != "No problems.\nChecked 9 workloads in namespace calm.\n" {
		t.Errorf("got\n%s", got)
	}
	lacks(t, r.succeeds("find_problems", object{"namespace": "down"}), "No problems")
	contains(t, r.succeeds("find_problems", object{"namespace": "shpo"}), `in namespace "shpo"`, "those of: bank, calm, down, shop.")
	afterNow(t, r.succeeds("read_resource", object{"uri": "problems://shop"}))
	contains(t, r.succeeds("search_resources", object{"query": "oom"}), "problems://shop:2: Critical: Deployment fraud is down.  main: OOMKilled.")
}

func TestDataIsSentOnlyWhenAskedAndRendersAsTheText(t *testing.T) {
	r := startReplica(t)
	const uri, log = "problems://bank", "logs://bank/web"
	r.serve(uri, typed("bank", problems(2, slowWeb)))
	r.serve(log, "slow\n")
	asking := object{toolset.MetaStructured: true}
	for _, era := range []string{modern, legacy} {
		for tool, arguments := range map[string]object{
			"find_problems": {"x": 1}, "list_changes": nil, "list_resources": nil, "search_resources": {"query": "bank"},
			"read_resource": {"uri": uri}, "query_logs": {"uri": log}, "wait_for_change": {"uri": log, "timeout_seconds": 0},
		} {
			lacks(t, r.post(request(era, "tools/call", object{"name": tool, "arguments": arguments})).text(), "structuredContent")
			var response struct {
				Result struct {
					Content           []struct{ Text string }
					StructuredContent report.Result
				}
			}
			check(t, json.Unmarshal([]byte(r.post(request(era, "tools/call", object{"name": tool, "arguments": arguments, "_meta": asking})).text()), &response))
			if got, want := response.Result.StructuredContent.Text(), response.Result.Content[0].Text; got != want {
				t.Errorf("the data of %s renders as\n%s\nand not as\n%s", tool, got, want)
			}
		}
		contains(t, r.post(request(era, "resources/read", object{"uri": uri, "_meta": asking})).text(), `"mcpres.dev/report":{"subject":"problems"`)
		lacks(t, r.post(request(era, "resources/read", object{"uri": uri})).text(), "mcpres.dev/report")
	}
	contains(t, r.post(request(modern, "tools/call", object{"name": "read_resource", "arguments": object{"uri": uri}, "_meta": asking})).text(), `"link":"`+slowWeb.Next)
}

func TestAGapShowsInEveryAnswerThatDependsOnIt(t *testing.T) {
	gaps := []report.Gap{{Reason: report.Stale, What: "Pods", Detail: "the watch is failing"}}
	stale := problems(1)
	stale.Coverage.Gaps = gaps
	plain := string(mustMarshal(object{"Data": "hello", "Redacted": true, "Gaps": gaps}))
	named := string(mustMarshal(object{"Data": "hello\n" + gaps[0].Text(), "Redacted": true, "GapsInData": gaps}))
	for uri, text := range map[string]string{page: plain, "text://shop/view": named, "logs://shop/web": plain, "problems://shop": typed("shop", stale)} {
		r := startReplica(t)
		r.serve(uri, text)
		contains(t, r.post(request(modern, "resources/read", object{"uri": uri})).text(), "the watch is failing")
		answers := []string{
			r.succeeds("read_resource", object{"uri": uri}), r.succeeds("read_resource", object{"uri": uri, "grep": "absent"}),
			r.succeeds("search_resources", object{"query": "absent"}), r.succeeds("wait_for_change", object{"uri": uri, "timeout_seconds": 0}),
		}
		if strings.HasPrefix(uri, "logs:") {
			answers = append(answers, r.succeeds("query_logs", object{"uri": uri}))
		}
		for _, answer := range answers {
			contains(t, answer, "Stale: Pods", "the watch is failing")
			lacks(t, answer, "No change", "No problems")
		}
	}
}

func TestListChangesMergesNewestFirst(t *testing.T) {
	r := startReplica(t)
	contains(t, r.succeeds("list_changes", nil), "there is no changes resource")
	change := func(hour int, name string) report.Change {
		return report.Change{Time: time.Date(2026, 1, 2, hour, 0, 0, 0, time.UTC), Object: report.Object{Kind: "Secret", Name: name}, Action: "created"}
	}
	shop := r.serve("changes://shop", typed("shop", report.Report{Subject: report.Changes, Changes: []report.Change{change(10, "b"), change(10, "a"), change(8, "c")}}))
	r.serve("changes://bank", typed("bank", report.Report{Subject: report.Changes, Changes: []report.Change{change(9, "d")}}))
	want := `2026-01-02T10:00:00Z:
 [shop] Secret b created
 [shop] Secret a created
2026-01-02T09:00:00Z [bank] Secret d created
2026-01-02T08:00:00Z [shop] Secret c created
Checked 2 namespaces (bank, shop).
`
	if got := afterNow(t, r.succeeds("list_changes", object{"name": "Deployment/Web ", "since": "2d"})); got != want {
		t.Errorf("got\n%s", got)
	}
	if got := shop.lastQuery(); got != (source.Query{Limit: changesSize, Since: 48 * time.Hour, Name: "web"}) {
		t.Errorf("the source was asked %+v", got)
	}
}

func TestQueryLogsPassesItsArgumentsOn(t *testing.T) {
	r := startReplica(t)
	const uri = "logs://shop/web"
	log := r.serve(uri, "the answer\n")
	r.serve("changes://shop", "no log")
	got := r.succeeds("query_logs", object{"uri": uri, "grep": "Err", "context": 2, "since": "90m", "until": "1h", "pod": "Web-0", "container": "app", "previous": true})
	if afterNow(t, got) != uri+"\nthe answer\n" {
		t.Errorf("got %q", got)
	}
	want := source.Query{Limit: report.MatchesSize, Grep: "Err", Context: 2, Since: 90 * time.Minute, Until: time.Hour, Pod: "web-0", Container: "app", Previous: true}
	if got := log.lastQuery(); got != want {
		t.Errorf("the source was asked %+v", got)
	}
	for want, arguments := range map[string]object{
		"uri is required":                {},
		"You may read: " + uri:           {"uri": "logs://shop/wbe"},
		"is not a pod log":               {"uri": "changes://shop"},
		"from 0 to 20":                   {"uri": uri, "context": 21},
		"later than since":               {"uri": uri, "since": "1h", "until": "2h"},
		"such as 30m":                    {"uri": uri, "since": "yesterday"},
		"not a valid RE2":                {"uri": uri, "grep": "("},
		"previous must be true or false": {"uri": uri, "previous": "yes"},
	} {
		r.fails("query_logs", arguments, want)
	}
}

func TestParseAge(t *testing.T) {
	now := time.Date(2026, 1, 2, 12, 0, 0, 0, time.UTC)
	const typed = " 1H 30M\r\n"
	for text, want := range map[string]time.Duration{
		"": 0, "90s": 90 * time.Second, typed: 90 * time.Minute, "7d": 168 * time.Hour, "1d12h": 36 * time.Hour,
		"2026-01-02T11:00:00Z": time.Hour, "2026-01-02t12:00:00+02:00": 2 * time.Hour,
	} {
		if got, err := parseAge("since", text, now); got != want || err != nil {
			t.Errorf("%q gives %v, %v", text, got, err)
		}
	}
	for _, text := range []string{"5", "0s", "-1h", "d", "1d5", "2 days", "99999999d", "2026-01-02T13:00:00Z"} {
		if got, err := parseAge("since", text, now); err == nil {
			t.Errorf("%q gives %v", text, got)
		}
	}
}
