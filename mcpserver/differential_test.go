package mcpserver

import (
	"context"
	"encoding/base64"
	"encoding/json"
	"log/slog"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpres/mcpres/internal/base/plainjson"
	"github.com/mcpres/mcpres/internal/report/toolset"
)

// These tests send the same requests to mcpres and to mcp-go's own transport, which serves the same
// resources, and compare the replies.

var twinContents = map[string]string{
	"text://shop/plain": "hello",
	"text://shop/empty": "",
	"text://shop/hard":  "\uFEFF<a href=\"x\">&\\\r\n\t\x1b\u2028日本😀</a>",
	"text://shop/large": strings.Repeat("0123456789\n", maxCopied/10),
	"text://shop/blob":  "\xff\x00\x01",
}

func startTwins(t *testing.T) (ours *replica, theirs string) {
	ours = startReplica(t)
	library := server.NewMCPServer(toolset.Identity.Name, toolset.Identity.Version, server.WithResourceCapabilities(true, true))
	for uri, data := range twinContents {
		ours.serve(uri, data)
		name := "shop/text" + strings.TrimPrefix(uri, "text://shop/")
		_, version, _ := strings.Cut(ours.succeeds("read_resource", object{"uri": uri}), "version ")
		meta := object{
			"mcpres.dev/resource": name, "mcpres.dev/source": "inline", "mcpres.dev/version": version[:16],
			"mcpres.dev/redactions": 0, "mcpres.dev/truncated": false,
		}
		var contents mcp.ResourceContents = mcp.TextResourceContents{Meta: meta, URI: uri, MIMEType: "text/plain", Text: data}
		if strings.HasSuffix(uri, "blob") {
			contents = mcp.BlobResourceContents{Meta: meta, URI: uri, MIMEType: "text/plain", Blob: base64.StdEncoding.EncodeToString([]byte(data))}
		}
		library.AddResource(mcp.NewResource(uri, name), func(context.Context, mcp.ReadResourceRequest) ([]mcp.ResourceContents, error) {
			return []mcp.ResourceContents{contents}, nil
		})
	}
	twin := httptest.NewServer(server.NewStreamableHTTPServer(library, server.WithStateLess(true),
		server.WithStreamableHTTPProtocolVersions(toolset.Versions...), server.WithStreamableHTTPLogger(slog.New(slog.DiscardHandler))))
	t.Cleanup(twin.Close)
	return ours, twin.URL
}

// comparableMessage returns a message without what may differ: an error's words, the URI that mcpres adds to it,
// and the null that mcp-go writes for an id that it could not read.
func comparableMessage(t *testing.T, text string) object {
	t.Helper()
	if text == "" {
		return nil
	}
	var message object
	decoder := json.NewDecoder(strings.NewReader(text))
	decoder.UseNumber()
	if err := decoder.Decode(&message); err != nil {
		t.Fatalf("%v in %.200q", err, text)
	}
	if details, ok := message["error"].(object); ok {
		delete(details, "message")
		if data, _ := details["data"].(object); data["uri"] != nil {
			delete(details, "data")
		}
	}
	if message["id"] == nil {
		delete(message, "id")
	}
	return message
}

func TestRepliesEqualThoseOfMCPGo(t *testing.T) {
	ours, theirs := startTwins(t)
	compare := func(name string, header http.Header, body string) {
		t.Run(name, func(t *testing.T) {
			got, want := send(t, http.MethodPost, ours.url, header, body), send(t, http.MethodPost, theirs, header, body)
			if got.StatusCode != want.StatusCode || got.Header.Get("Content-Type") != want.Header.Get("Content-Type") {
				t.Errorf("got %s %v, want %s %v", got.Status, got.Header, want.Status, want.Header)
			}
			if diff := cmp.Diff(comparableMessage(t, want.text()), comparableMessage(t, got.text())); diff != "" {
				t.Errorf("%.2000s", diff)
			}
		})
	}
	for _, era := range []string{modern, legacy, mcp.ProtocolVersion20250326} {
		for _, method := range []string{"resources/list", "resources/templates/list", "ping", "logging/setLevel", "tasks/list", "no/such"} {
			header, body := request(era, method, nil)
			compare(era+" "+method, header, body)
		}
		for uri := range twinContents {
			header, body := request(era, "resources/read", object{"uri": uri})
			compare(era+" "+uri, header, body)
		}
		header, body := request(era, "resources/read", object{"uri": "text://shop/absent"})
		compare(era+" absent", header, body)

		header, body = request(era, "resources/read", object{"uri": "text://shop/plain"})
		for name, edit := range map[string][2]string{
			"string id":        {`"id":1`, `"id":"a\"é\u00e9"`},
			"empty id":         {`"id":1`, `"id":""`},
			"negative id":      {`"id":1`, `"id" : -7 `},
			"large id":         {`"id":1`, `"id":9007199254740993`},
			"notification":     {`"id":1,`, ``},
			"escaped name":     {`"method"`, `"m\u0065thod"`},
			"unknown member":   {`"id":1`, `"id":1,"more":[{"uri":2}]`},
			"repeated member":  {`"uri":`, `"uri":"text://shop/empty","uri":`},
			"other JSON-RPC":   {`"2.0"`, `"1.0"`},
			"cut short":        {`}}`, `}`},
			"text after it":    {`plain"}}`, `plain"}} x`},
			"no capabilities":  {mcp.MetaKeyClientCapabilities, "other"},
			"odd capabilities": {`Capabilities":{}`, `Capabilities":7`},
			"no version":       {mcp.MetaKeyProtocolVersion, "other"},
			"other version":    {modern, "2027-01-01"},
		} {
			compare(era+" "+name, header, strings.Replace(body, edit[0], edit[1], 1))
		}
	}

	for _, method := range []string{"initialize", "resources/subscribe", "resources/unsubscribe"} {
		header, body := request(modern, method, object{"uri": "text://shop/plain"})
		compare("modern "+method, header, body)
	}
	for _, method := range []string{"server/discover", "subscriptions/listen"} {
		header, body := request(legacy, method, nil)
		compare("legacy "+method, header, body)
	}
	for name, values := range map[string][]string{
		mcp.HeaderProtocolVersion: {"", legacy, "2027-01-01"},
		mcp.HeaderMethod:          {"", "resources/list", "Resources/Read"},
		mcp.HeaderName:            {"", "text://shop/empty", "=?base64?dGV4dDovL3Nob3AvcGxhaW4=?=", "=?base64?!?="},
		mcp.HeaderLastEventID:     {"1"},
		mcp.HeaderSessionID:       {"left-over"},
		"Content-Type":            {"Application/JSON; charset=utf-8"},
	} {
		for _, value := range values {
			header, body := request(modern, "resources/read", object{"uri": "text://shop/plain"})
			header.Set(name, value)
			compare(name+"="+value, header, body)
		}
	}
	header, body := request(modern, "resources/list", nil)
	header.Set(mcp.HeaderProtocolVersion, "2027-01-01")
	compare("a version of the future", header, strings.Replace(body, modern, "2027-01-01", 1))
}

func TestAListensEventsEqualThoseOfMCPGo(t *testing.T) {
	ours, theirs := startTwins(t)
	for filter, events := range map[string]int{
		`{"resourcesListChanged":true,"toolsListChanged":true,"resourceSubscriptions":["text://shop/plain"]}`: 1,
		`{"promptsListChanged":true}`: 2, // nothing is granted, so the result follows
	} {
		header, body := request(modern, "subscriptions/listen", object{"notifications": json.RawMessage(filter)})
		got, want := ours.post(header, body), send(t, http.MethodPost, theirs, header, body)
		for range events {
			if diff := cmp.Diff(comparableMessage(t, want.event()), comparableMessage(t, got.event())); diff != "" {
				t.Error(filter, diff)
			}
		}
	}
}

func TestNotificationsEqualThoseOfMCPGo(t *testing.T) {
	for _, subscription := range []json.RawMessage{nil, []byte(`7`), []byte(`"a\"b"`)} {
		for _, uri := range []string{"", "a://b/c", "a://b/\"\\\n<é>\u2028"} {
			want, members := mcp.JSONRPCNotification{JSONRPC: mcp.JSONRPC_VERSION}, []byte(nil)
			want.Method = "notifications/any"
			if uri != "" {
				want.Params.AdditionalFields, members = object{"uri": uri}, plainjson.AppendString([]byte(`"uri":`), uri)
			}
			if subscription != nil {
				want.Params.Meta = object{mcp.MetaKeySubscriptionID: subscription}
			}
			event := string(notification(want.Method, subscription, members))
			got, expected := comparableMessage(t, strings.TrimPrefix(event, eventStart)), comparableMessage(t, string(mustMarshal(want)))
			if expected["params"] == nil {
				expected["params"] = object{}
			}
			if diff := cmp.Diff(expected, got); diff != "" || strings.Count(event, "\n") != 3 {
				t.Error(event, diff)
			}
		}
	}
}

func mustMarshal[T any](value T) []byte { return plainjson.Encode(value) }
