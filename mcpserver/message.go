package mcpserver

import (
	"bytes"
	"encoding/json"
	"net/http"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/mark3labs/mcp-go/mcp"
	kjson "sigs.k8s.io/json"

	"github.com/mcpres/mcpres/internal/report/toolset"
)

// maxID bounds a request's id and progress token, which a stream keeps and repeats in every event.
const maxID = 1024

var errNotJSON = badRequest(mcp.PARSE_ERROR, "the request body is not valid JSON")

// message is a JSON-RPC message, with the parameters that the transport and its own methods use.
type message struct {
	JSONRPC string `json:"jsonrpc"`
	// ID is as the client wrote it, and nil if there is no valid one.
	ID     json.RawMessage `json:"id"`
	Method mcp.MCPMethod   `json:"method"`
	Params params          `json:"params"`
	Result json.RawMessage `json:"result"`
	Error  json.RawMessage `json:"error"`
}

type params struct {
	URI           string                 `json:"uri"`
	Name          string                 `json:"name"`
	Cursor        string                 `json:"cursor"`
	Notifications mcp.SubscriptionFilter `json:"notifications"`
	RequestID     json.RawMessage        `json:"requestId"`
	Meta          struct {
		ProtocolVersion    string          `json:"io.modelcontextprotocol/protocolVersion"`
		ClientCapabilities json.RawMessage `json:"io.modelcontextprotocol/clientCapabilities"`
		ProgressToken      json.RawMessage `json:"progressToken"`
		Structured         bool            `json:"mcpres.dev/structured"`
		RowsFrom           *string         `json:"mcpres.dev/rows-from"`
	} `json:"_meta"`
}

// isRequest reports whether the message awaits a response, as neither a notification nor a response does.
func (m *message) isRequest() bool { return m.Method != "" && m.ID != nil }

// decode reads one message into m. After an error, m holds what is needed to answer with it.
//
// Names are matched in their exact case and may not repeat, so that a gateway in front cannot take the
// message for another one than mcpres does.
func (m *message) decode(data []byte) error {
	duplicates, err := kjson.UnmarshalStrict(data, m, kjson.DisallowDuplicateFields)
	if isSyntax, _ := kjson.SyntaxErrorOffset(err); isSyntax {
		return errNotJSON
	}
	if id := m.ID; id != nil && !isID(id) {
		m.ID = nil
		// Some clients write a null id into their notifications.
		if string(id) != "null" || m.Method != "" && !strings.HasPrefix(string(m.Method), "notifications/") {
			return badRequest(mcp.INVALID_REQUEST, "the id must be a string or a number, of at most %d bytes", maxID)
		}
	}
	switch {
	case err != nil:
		return rpcErrorf(mcp.INVALID_REQUEST, "the message must be an object whose members have the types that MCP defines")
	case len(duplicates) > 0:
		return rpcErrorf(mcp.INVALID_REQUEST, "the message has a %v", duplicates[0])
	case m.JSONRPC != mcp.JSONRPC_VERSION:
		return rpcErrorf(mcp.INVALID_REQUEST, `jsonrpc must be "2.0"`)
	case m.Method == "" && m.Result == nil && m.Error == nil:
		return rpcErrorf(mcp.INVALID_REQUEST, "the message has no method")
	}
	return nil
}

// isID reports whether a JSON value may be a request's id or a progress token.
func isID(value json.RawMessage) bool {
	if len(value) == 0 || len(value) > maxID {
		return false
	}
	first := value[0]
	return first == '"' && utf8.Valid(value) || first == '-' || '0' <= first && first <= '9'
}

func isBatch(body []byte) bool { return bytes.HasPrefix(bytes.TrimLeft(body, " \t\r\n"), []byte("[")) }

// checkLegacyVersion checks the version header of a legacy request, which may lack one.
func checkLegacyVersion(header http.Header) error {
	if version := header.Get(mcp.HeaderProtocolVersion); version != "" && !mcp.IsValidProtocolVersion(version) {
		return badRequest(mcp.INVALID_REQUEST, "unsupported protocol version %q", version)
	}
	return nil
}

// checkModern checks what a modern message must carry, and that its headers say the same.
func (m *message) checkModern(header http.Header) error {
	meta, version := &m.Params.Meta, header.Get(mcp.HeaderProtocolVersion)
	switch {
	case m.Method == "":
		return rpcErrorf(mcp.INVALID_REQUEST, "a client sends no responses in this protocol version")
	case m.Method == mcp.MethodNotificationCancelled && !m.isRequest():
		// The official Go SDK sends it with no _meta, and would take a 400 for the end of its session.
		return nil
	case header.Get(mcp.HeaderLastEventID) != "":
		return rpcErrorf(mcp.HEADER_MISMATCH, "streams cannot be resumed; send the request again without Last-Event-ID")
	case meta.ProtocolVersion == "":
		return rpcErrorf(mcp.INVALID_PARAMS, "missing or invalid _meta field %s", mcp.MetaKeyProtocolVersion)
	case meta.ProtocolVersion != version:
		return rpcErrorf(mcp.HEADER_MISMATCH, "the header %s must equal the _meta field %s", mcp.HeaderProtocolVersion, mcp.MetaKeyProtocolVersion)
	case !slices.Contains(toolset.Versions, version):
		return &rpcError{mcp.UnsupportedProtocolVersionError{Version: version, Supported: toolset.Versions}.JSONRPCError().Error}
	case !m.isRequest():
		return nil
	case !bytes.HasPrefix(meta.ClientCapabilities, []byte("{")):
		return rpcErrorf(mcp.INVALID_PARAMS, "missing or invalid _meta field %s", mcp.MetaKeyClientCapabilities)
	}
	err := mcp.ValidateStandardHeadersFunc(header.Get, version, m.Method, func() (string, bool) {
		if m.Method == mcp.MethodResourcesRead {
			return m.Params.URI, true
		}
		return m.Params.Name, true
	})
	if err != nil {
		return rpcErrorf(mcp.HEADER_MISMATCH, "%v", err)
	}
	return nil
}
