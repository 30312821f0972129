package cli_test

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	corev1 "k8s.io/api/core/v1"

	"github.com/mcpres/mcpres/test/internal/harness"
)

// patient keeps a busy machine from passing for an mcpres that hangs.
var patient = "--answer-timeout=" + harness.Deadline.String()

// bridged is a session of the official Go SDK through connect.
type bridged struct {
	*mcp.ClientSession
	heard, stderr transcript
}

func connect(t *testing.T, era string, flags ...string) *bridged {
	t.Helper()
	b := &bridged{}
	sdk := mcp.NewClient(&mcp.Implementation{Name: "test", Version: "0"}, &mcp.ClientOptions{
		ResourceUpdatedHandler: func(_ context.Context, r *mcp.ResourceUpdatedNotificationRequest) {
			fmt.Fprintln(&b.heard, r.Params.URI)
		},
		ResourceListChangedHandler: func(context.Context, *mcp.ResourceListChangedRequest) { fmt.Fprintln(&b.heard, harness.ListChanged) },
	})
	cmd := command(t, append([]string{"connect", patient}, flags...)...)
	cmd.Stderr = &b.stderr
	var err error
	b.ClientSession, err = sdk.Connect(t.Context(), &mcp.CommandTransport{Command: cmd}, &mcp.ClientSessionOptions{ProtocolVersion: era})
	t.Cleanup(func() {
		if t.Failed() {
			t.Logf("standard error of connect:\n%s", &b.stderr)
		}
	})
	harness.Check(t, err)
	t.Cleanup(func() { b.Close() })
	equal(t, b.InitializeResult().ProtocolVersion, era)
	return b
}

func (b *bridged) read(t *testing.T, uri string) string {
	t.Helper()
	result, err := b.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
	harness.Check(t, err)
	return result.Contents[0].Text
}

// hear waits for notifications, and then forgets all that were heard.
func (b *bridged) hear(t *testing.T, topics ...string) {
	t.Helper()
	for _, topic := range topics {
		b.heard.await(t, topic+"\n")
	}
	b.heard.mu.Lock()
	defer b.heard.mu.Unlock()
	b.heard.text.Reset()
}

func TestConnectOutlastsARestart(t *testing.T) {
	harness.EachEra(t, func(t *testing.T, era string) {
		first := harness.Install(t)
		ns := harness.NewNamespace(t)
		ns.ConfigMap("app", "a", "1", "b", "1")
		kept := ns.Serve("a", `source: {configMap: {name: app, key: a}}`)
		dropped := ns.Serve("b", `source: {configMap: {name: app, key: b}}`)
		client := connect(t, era)
		for _, uri := range []string{kept, dropped} {
			harness.Check(t, client.Subscribe(t.Context(), &mcp.SubscribeParams{URI: uri}))
		}
		first.AwaitMetric(t, "mcpres_subscriptions 2")
		ns.ConfigMap("app", "a", "2", "b", "2")
		client.hear(t, kept, dropped)
		harness.Check(t, client.Unsubscribe(t.Context(), &mcp.UnsubscribeParams{URI: dropped}))
		first.AwaitMetric(t, "mcpres_subscriptions 1")

		first.Remove(t)
		ns.ConfigMap("app", "a", "3", "b", "3")
		during := make(chan error, 8)
		for range cap(during) {
			go func() {
				_, err := client.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: dropped})
				during <- err
			}()
		}
		client.stderr.await(t, "no pod of mcpres-system/mcpres is ready")
		second := harness.Install(t)
		for range cap(during) {
			harness.Check(t, <-during)
		}
		client.hear(t, kept, harness.ListChanged)
		equal(t, client.read(t, kept), "3")
		second.AwaitMetric(t, "mcpres_subscriptions 1")

		ns.ConfigMap("app", "a", "4", "b", "4")
		client.hear(t, kept)
		equal(t, client.read(t, kept), "4")
		harness.Check(t, client.Close())
		second.AwaitMetric(t, "mcpres_subscriptions 0")
	})
}

// observe returns a proxy for the operator, and its record of when tool calls began and ended.
func observe(t *testing.T, operator *harness.Operator) (*httptest.Server, *transcript) {
	calls := &transcript{}
	forward := httputil.NewSingleHostReverseProxy(&url.URL{Scheme: "http", Host: operator.Address})
	forward.ErrorLog = log.New(io.Discard, "", 0)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if r.Body = io.NopCloser(bytes.NewReader(body)); bytes.Contains(body, []byte("tools/call")) {
			fmt.Fprintln(calls, "began")
			defer fmt.Fprintln(calls, "ended")
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)
	return proxy, calls
}

// A stream also ends like this when its token expires: the server and the session live on.
func TestConnectReopensAStreamThatEnded(t *testing.T) {
	harness.EachEra(t, func(t *testing.T, era string) {
		operator := harness.Start(t)
		proxy, _ := observe(t, operator)
		ns := harness.NewNamespace(t)
		uri := ns.Serve("hello", hello)
		client := connect(t, era, "--url", proxy.URL, "--token-file", file(t, harness.ClientToken))
		harness.Check(t, client.Subscribe(t.Context(), &mcp.SubscribeParams{URI: uri}))
		operator.AwaitMetric(t, "mcpres_subscriptions 1")
		ns.Serve("hello", `source: {inline: {text: subscribed}}`)
		client.hear(t, uri)

		proxy.CloseClientConnections()
		client.stderr.await(t, "reconnected")
		client.hear(t, uri, harness.ListChanged)
		ns.Serve("hello", `source: {inline: {text: after}}`)
		client.hear(t, uri)
		equal(t, client.read(t, uri), "after")
	})
}

func TestConnectFollowsARotatedTokenFile(t *testing.T) {
	operator := harness.SharedInstall(t)
	harness.EachEra(t, func(t *testing.T, era string) {
		uri := harness.NewNamespace(t).Serve("hello", hello)
		token := file(t, harness.ClientToken)
		client := connect(t, era, "--url", operator.URL, "--token-file", token)
		equal(t, client.read(t, uri), "hello")

		harness.Check(t, os.WriteFile(token, []byte("stale"), 0o600))
		_, err := client.ReadResource(t.Context(), &mcp.ReadResourceParams{URI: uri})
		contains(t, fmt.Sprint(err), "401", "kubectl create token")
		harness.Check(t, os.WriteFile(token, []byte(harness.ClientToken), 0o600))
		equal(t, client.read(t, uri), "hello")
	})
}

func TestConnectReplacesATokenThatIsRefused(t *testing.T) {
	first := harness.Install(t)
	ns := harness.NewNamespace(t)
	person(t, ns)
	client := connect(t, harness.Legacy, "--service-account", ns.Name+"/dev")
	_, err := client.ListResources(t.Context(), nil)
	harness.Check(t, err)

	// A new account of the same name voids the token, and a new operator has not cached it.
	first.Remove(t)
	ns.Delete(&corev1.ServiceAccount{}, "dev")
	person(t, ns)
	harness.Install(t)
	harness.Eventually(t, func() error {
		_, err := client.ListResources(t.Context(), nil)
		return err
	})
}

const initialize = `{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"test","version":"0"}}}
{"jsonrpc":"2.0","method":"notifications/initialized"}
`

// responses returns each line of connect's output, by its id. All must be JSON-RPC.
func responses(t *testing.T, output string) map[string]string {
	t.Helper()
	byID := map[string]string{}
	for line := range strings.Lines(output) {
		var message struct {
			JSONRPC string
			ID      json.RawMessage
		}
		harness.Check(t, json.Unmarshal([]byte(line), &message))
		equal(t, message.JSONRPC, "2.0")
		byID[string(message.ID)] += line
	}
	return byID
}

func TestConnectAnswersAPipeToItsEnd(t *testing.T) {
	const size = 16 << 20
	dir := t.TempDir()
	harness.Check(t, os.WriteFile(filepath.Join(dir, "big.txt"), []byte(strings.Repeat("a \"b\" c\n", size/8)), 0o600))
	harness.Install(t, "--volume=*/data="+dir)
	uri := harness.NewNamespace(t).Serve("big", `maxSize: 16Mi, source: {file: {volume: data, path: big.txt}}`)

	p := start(t, "connect", patient)
	io.WriteString(p.stdin, "\ufeff"+strings.ReplaceAll(initialize, "\n", "\r\n\r\n")+
		`{"jsonrpc":"2.0","id":9007199254740993,"method":"resources/read","params":{"uri":"`+uri+`"}}
not JSON
[{"jsonrpc":"2.0","id":1,"method":"ping"}]
{"jsonrpc":"2.0","id":"big","method":"resources/list","params":{"pad":"`+strings.Repeat("x", 2<<20)+`"}}
{"jsonrpc":"2.0","id":"absent","method":"resources/read","params":{"uri":"no://such"}}`)
	p.stdin.Close()
	harness.Check(t, p.Wait())

	got := responses(t, p.stdout.String())
	contains(t, got["0"], `"protocolVersion":"2025-06-18"`)
	contains(t, got["null"], "-32700", "-32600")
	contains(t, got[`"big"`], `"error"`, "1048576 bytes")
	contains(t, got[`"absent"`], "-32002")
	var read struct{ Result mcp.ReadResourceResult }
	harness.Check(t, json.Unmarshal([]byte(got["9007199254740993"]), &read))
	equal(t, fmt.Sprint(len(read.Result.Contents[0].Text)), fmt.Sprint(size))
}

func TestConnectCancelsOneRequestAndServesOthersMeanwhile(t *testing.T) {
	operator := harness.SharedInstall(t)
	for era, opening := range map[string]struct{ lines, meta string }{
		"legacy": {lines: initialize},
		"modern": {meta: `"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{}},`},
	} {
		t.Run(era, func(t *testing.T) {
			proxy, calls := observe(t, operator.Operator)
			uri := harness.NewNamespace(t).Serve("hello", hello)
			p := start(t, "connect", patient, "--url", proxy.URL, "--token-file", file(t, harness.ClientToken))
			fmt.Fprintf(p.stdin, `%s{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{%s"name":"wait_for_change","arguments":{"uri":%q,"timeout_seconds":300}}}`+"\n",
				opening.lines, opening.meta, uri)
			calls.await(t, "began")
			fmt.Fprintf(p.stdin, `{"jsonrpc":"2.0","id":"1","method":"resources/read","params":{%s"uri":%q}}`+"\n", opening.meta, uri)
			p.stdout.await(t, `"text":"hello"`)

			fmt.Fprintln(p.stdin, `{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
			calls.await(t, "ended")
			p.stdin.Close()
			harness.Check(t, p.Wait())
			equal(t, responses(t, p.stdout.String())["1"], "")
		})
	}
}
