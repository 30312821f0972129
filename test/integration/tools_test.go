package integration_test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"regexp"
	"strconv"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/test/internal/harness"
)

type args = map[string]any

// succeeds calls a tool, and checks that its result is no error and within the limit.
func succeeds(t *testing.T, c *harness.Client, tool string, arguments args) string {
	t.Helper()
	text, isError := c.Tool(tool, arguments)
	if isError || len(text) > 32<<10 {
		t.Fatalf("%s %v gave %d bytes, error %v: %.300s", tool, arguments, len(text), isError, text)
	}
	return text
}

func find(pattern, text string) string {
	if match := regexp.MustCompile(pattern).FindStringSubmatch(text); match != nil {
		return match[1]
	}
	return ""
}

func TestTheToolsAreSmallAndReadOnly(t *testing.T) {
	o := harness.Start(t)
	harness.EachEra(t, func(t *testing.T, era string) {
		list, err := o.Connect(t, era).ListTools(t.Context(), nil)
		harness.Check(t, err)
		var names []string
		for _, tool := range list.Tools {
			if names = append(names, tool.Name); !tool.Annotations.ReadOnlyHint {
				t.Errorf("%s is not marked read-only", tool.Name)
			}
		}
		encoded, _ := json.Marshal(list.Tools)
		if fmt.Sprint(names) != "[find_problems list_changes list_objects list_resources query_logs query_metrics read_resource search_resources wait_for_change]" || len(encoded) >= 9<<10 {
			t.Errorf("%v in %d bytes", names, len(encoded))
		}
	})
}

func TestReadToolShowsTheLinesAskedForAndExplainsMistakes(t *testing.T) {
	o, ns := harness.Start(t), harness.NewNamespace(t)
	ns.Put(&corev1.ConfigMap{
		ObjectMeta: metav1.ObjectMeta{Name: "app"}, BinaryData: map[string][]byte{"logo.png": png, "raw": {0xff, 0}},
		Data: map[string]string{"notes": "\uFEFFone\r\n\r\nthree é\r\nFour", "empty": ""},
	})
	ns.Serve("app", "uri: 'config://NS/{key}', source: {configMap: {name: app, key: $(key)}}")
	ns.Serve("env", says("env://NS/{env}", "x")+", parameters: [{name: env, enum: [dev, prod]}]")
	notes := ns.Expand("config://NS/notes")

	harness.EachEra(t, func(t *testing.T, era string) {
		c := o.Connect(t, era)
		heading := fmt.Sprintf("%s (text/plain, 4 lines, version %s)\n", notes, c.Read(notes).Meta["mcpres.dev/version"])
		for want, arguments := range map[string]args{
			"1\tone\n2\t\n3\tthree é\n4\tFour\n": {"uri": notes},
			"2\t\n3\tthree é\n":                  {"uri": notes, "start_line": 2, "end_line": 3},
			"4\tFour\n":                          {"uri": " " + notes, "start_line": 4, "end_line": 99},
			"1\tone\n4\tFour\n":                  {"uri": notes, "grep": "(?i)^(one|four)$"},
		} {
			if got := succeeds(t, c, "read_resource", arguments); got != heading+want {
				t.Errorf("%v gave %q, want %q", arguments, got, heading+want)
			}
		}
		contains(t, succeeds(t, c, "read_resource", args{"uri": notes, "grep": "five"}), "No line matches")
		contains(t, succeeds(t, c, "read_resource", args{"uri": ns.Expand("config://NS/empty")}), "0 lines")
		contains(t, succeeds(t, c, "read_resource", args{"uri": ns.Expand("config://NS/raw")}), "2 bytes", "binary")

		for want, arguments := range map[string]args{
			"uri is required":                   {},
			"You may read: " + notes:            {"uri": ns.Expand("config://NS/note")},
			"Call list_resources":               {"uri": "nobody://x"},
			"one of: dev, prod":                 {"uri": ns.Expand("env://NS/test")},
			"there are 4 lines. Use 1 to 4":     {"uri": notes, "start_line": 5},
			"counts from 1":                     {"uri": notes, "start_line": 0},
			"comes before start_line":           {"uri": notes, "start_line": 3, "end_line": 2},
			"not a valid RE2":                   {"uri": notes, "grep": "("},
			"start_line must be a whole number": {"uri": notes, "start_line": "two"},
		} {
			if got, isError := c.Tool("read_resource", arguments); !isError || !strings.Contains(got, want) {
				t.Errorf("%v gave %q, error %v; want an error with %q", arguments, got, isError, want)
			}
		}

		result, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "read_resource", Arguments: args{"uri": ns.Expand("config://NS/logo.png")}})
		harness.Check(t, err)
		if image, ok := result.Content[1].(*mcp.ImageContent); !ok || !bytes.Equal(image.Data, png) || image.MIMEType != "image/png" {
			t.Errorf("got %+v", result.Content[1])
		}
	})
}

func TestFollowingTheReadToolsAdviceGivesTheWholeText(t *testing.T) {
	o, ns := harness.Start(t), harness.NewNamespace(t)
	want := strings.Repeat("x\n", 20_000) + strings.Repeat("日本語", 10_000) + "\nend\n"
	ns.ConfigMap("app", "long", want)
	uri, c := ns.Serve("long", "source: {configMap: {name: app, key: long}}"), o.Connect(t, harness.Modern)

	lines := make([]string, strings.Count(want, "\n"))
	for arguments := (args{"uri": uri}); arguments != nil; {
		text := succeeds(t, c, "read_resource", arguments)
		for line := range strings.Lines(text) {
			if number, rest, ok := strings.Cut(line, "\t"); ok {
				at, _ := strconv.Atoi(number)
				lines[at-1] += strings.TrimSuffix(rest, "\n")
			}
		}
		if arguments = nil; strings.Contains(text, "To go on") {
			line, _ := strconv.Atoi(find(`start_line=(\d+)`, text))
			offset, _ := strconv.Atoi(find(`start_byte=(\d+)`, text))
			arguments = args{"uri": uri, "start_line": line, "start_byte": offset}
		}
	}
	if got := strings.Join(lines, "\n") + "\n"; got != want {
		t.Errorf("the pages add up to %d bytes, want %d", len(got), len(want))
	}
}

func TestListToolFiltersAndPages(t *testing.T) {
	o, ns := harness.Start(t), harness.NewNamespace(t)
	c := o.Connect(t, harness.Legacy)
	contains(t, succeeds(t, c, "list_resources", nil), "nothing that you may read")
	var pairs []string
	for i := range 3000 {
		pairs = append(pairs, fmt.Sprint("key-", i), "v")
	}
	ns.ConfigMap("many", pairs...)
	ns.Serve("many", "uri: 'many://NS/{key}', source: {configMap: {name: many, key: $(key)}}")
	ns.Apply(runbooks)
	ns.Serve("runbooks", runbookSpec)

	want := ns.Expand("docs://NS/shop/deploy.md [text/markdown] - Runbooks. What to do. {team}: Who is on call.\n")
	if got := succeeds(t, c, "list_resources", args{"query": "DEPLOY runbooks"}); got != want {
		t.Errorf("got %q, want %q", got, want)
	}
	var all string
	for cursor := ""; all == "" || cursor != ""; {
		page := succeeds(t, c, "list_resources", args{"cursor": cursor})
		all, cursor = all+page, find(`cursor=([^,]+),`, page)
	}
	if got := strings.Count(all, "/key-"); got != 3000 || strings.Count(all, "(template)") != 2 {
		t.Errorf("the pages hold %d keys and %d templates", got, strings.Count(all, "(template)"))
	}
}

func TestSearchToolSaysWhatItFoundAndLeftOut(t *testing.T) {
	upstream := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("search called an HTTP source") }))
	defer upstream.Close()
	ns := harness.NewNamespace(t)
	o := harness.Start(t, "--egress="+ns.Name+"=127.0.0.1")
	ns.ConfigMap("app", "a", "calm\nTimeOut: 5s (été)", "noisy", strings.Repeat("timeout\n", 50), "hidden", "password=timeout-is-it")
	ns.Serve("app", "uri: 'config://NS/{key}', source: {configMap: {name: app, key: $(key)}}")
	ns.Pod("web").Log("ok", "ok", "upstream timeout")
	ns.Serve("logs", "uri: 'logs://NS/web', source: {podLogs: {name: web}}")
	ns.Serve("remote", "source: {http: {url: '"+upstream.URL+"'}}")
	ns.Serve("open", says("open://NS/{any}", "timeout"))
	ns.Declare("missing", "source: {configMap: {name: nowhere}}")
	ns.Await("missing", "SourceNotFound")

	harness.EachEra(t, func(t *testing.T, era string) {
		c := o.Connect(t, era)
		got := succeeds(t, c, "search_resources", args{"query": "timeout"})
		contains(t, got, ns.Expand("config://NS/a:2: TimeOut: 5s"), ns.Expand("logs://NS/web:3: upstream timeout"), ns.Expand("config://NS/noisy: 30 more"),
			"52 matching lines in 4 resources", "1 HTTP, SQL or metrics resource", "1 template", "1 resource that could not be read")
		lacks(t, got, "hidden")
		contains(t, succeeds(t, c, "search_resources", args{"query": "(ÉTÉ"}), "1 matching line ")
		if _, isError := c.Tool("search_resources", args{"query": " "}); !isError {
			t.Error("an empty query is no error")
		}
	})
}

func TestWaitToolAnswersOnceTheVersionDiffers(t *testing.T) {
	harness.EachEra(t, func(t *testing.T, era string) {
		o, ns := harness.Start(t), harness.NewNamespace(t)
		ns.ConfigMap("app", "a", "1")
		uri, c := ns.Serve("app", "source: {configMap: {name: app, key: a}}"), o.Connect(t, era)
		first := find(`version (\w+)`, succeeds(t, c, "read_resource", args{"uri": uri}))
		contains(t, succeeds(t, c, "wait_for_change", args{"uri": uri, "timeout_seconds": 0}), "No change", first)

		answer := make(chan string)
		go func() {
			result, err := c.CallTool(t.Context(), &mcp.CallToolParams{Name: "wait_for_change", Arguments: args{"uri": uri, "version": first}})
			encoded, _ := json.Marshal(result)
			answer <- fmt.Sprint(string(encoded), err)
		}()
		harness.Eventually(t, func() error {
			if strings.Count(o.Log(), `"action":"wait"`) < 2 {
				return fmt.Errorf("the wait has not begun")
			}
			return nil
		})
		ns.ConfigMap("app", "a", "2")
		got := <-answer
		contains(t, got, fmt.Sprint("changed: version ", c.Read(uri).Meta["mcpres.dev/version"]))

		contains(t, succeeds(t, c, "wait_for_change", args{"uri": uri, "version": first}), "changed")
		for _, arguments := range []args{{"uri": "nobody://x"}, {"uri": uri, "timeout_seconds": 301}} {
			if text, isError := c.Tool("wait_for_change", arguments); !isError {
				t.Errorf("%v gave %q", arguments, text)
			}
		}
	})
}
