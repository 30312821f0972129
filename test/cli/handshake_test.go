package cli_test

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpres/mcpres/test/internal/harness"
)

// call returns the text of a tool's result, after "ERROR " if it is one.
func (b *bridged) call(t *testing.T, tool string, pairs ...string) string {
	t.Helper()
	arguments := map[string]string{}
	for i := 0; i < len(pairs); i += 2 {
		arguments[pairs[i]] = pairs[i+1]
	}
	result, err := b.CallTool(t.Context(), &mcp.CallToolParams{Name: tool, Arguments: arguments})
	harness.Check(t, err)
	text := result.Content[0].(*mcp.TextContent).Text
	if result.IsError {
		return "ERROR " + text
	}
	return text
}

// silent returns the URL of a server that takes requests and answers none.
func silent(t *testing.T) string {
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		io.Copy(io.Discard, r.Body)
		<-r.Context().Done()
	}))
	t.Cleanup(server.Close)
	return server.URL
}

func TestTheHandshakeNeedsNoServerAndAToolGivesTheCause(t *testing.T) {
	t.Parallel()
	harness.EachEra(t, func(t *testing.T, era string) {
		t.Parallel()
		for cause, flags := range map[string][]string{
			"gave no answer within 50ms":         {"--url", silent(t), "--answer-timeout=50ms"},
			"API server on the way to it":        {"--server", silent(t), "--answer-timeout=50ms"},
			`context "nope" does not exist`:      {"--context", "nope"},
			"Service default/none was not found": {"--service", "default/none"},
		} {
			client := connect(t, era, flags...)
			contains(t, client.InitializeResult().Instructions, "Call find_problems first")
			tools, err := client.ListTools(t.Context(), nil)
			harness.Check(t, err)
			prompts, err := client.ListPrompts(t.Context(), nil)
			harness.Check(t, err)
			equal(t, fmt.Sprint(len(tools.Tools), len(prompts.Prompts)), "9 1")
			listed, err := client.ListResources(t.Context(), nil)
			harness.Check(t, err)
			contains(t, fmt.Sprint(listed.Resources, listed.Meta["mcpres.dev/unanswered"]), "[] map[mcpres:")
			contains(t, client.call(t, "find_problems"), "ERROR Nothing was checked", cause)
			client.stderr.await(t, cause)
		}
	})
}

func TestConnectMayStartBeforeMcpres(t *testing.T) {
	harness.EachEra(t, func(t *testing.T, era string) {
		ns := harness.NewNamespace(t)
		uri := ns.Expand("mcp://NS/hello")
		ns.Declare("hello", hello)
		client := connect(t, era)
		client.stderr.await(t, "no pod of mcpres-system/mcpres is ready")

		harness.Install(t)
		client.hear(t, harness.ListChanged)
		contains(t, client.call(t, "read_resource", "uri", uri), "1\thello")
	})
}
