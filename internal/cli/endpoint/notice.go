package endpoint

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/base/plainjson"
)

// addNotice tells the person, and the model, what the identity leaves out. Only the CLI can: the server
// does not know who minted a shared token, and never reveals what a caller may not read.
func (e *Endpoint) addNotice(notice string, request []byte, response *http.Response) error {
	if notice == "" {
		return nil
	}
	e.warned.Do(func() { fmt.Fprintln(e.stderr, notice) })

	var call struct {
		Method mcp.MCPMethod
		Params struct{ Arguments struct{ URI string } }
	}
	_ = json.Unmarshal(request, &call) // The server reports what is malformed.
	// An answer about one URI leaves out no namespace.
	if call.Method != mcp.MethodToolsCall || call.Params.Arguments.URI != "" || !strings.HasPrefix(response.Header.Get("Content-Type"), "application/json") {
		return nil
	}
	body, err := io.ReadAll(response.Body)
	response.Body.Close()
	response.Body, response.ContentLength = io.NopCloser(bytes.NewReader(appendText(body, notice))), -1
	return err
}

// appendText adds a text block to a tool's result. It returns any other reply as it is.
func appendText(reply []byte, text string) []byte {
	var message, result map[string]json.RawMessage
	var content []json.RawMessage
	if json.Unmarshal(reply, &message) != nil || json.Unmarshal(message["result"], &result) != nil || json.Unmarshal(result["content"], &content) != nil {
		return reply
	}
	result["content"] = plainjson.Encode(append(content, plainjson.Encode(mcp.NewTextContent(text))))
	message["result"] = plainjson.Encode(result)
	return plainjson.Encode(message)
}
