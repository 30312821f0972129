package mcpserver

import (
	"context"
	"fmt"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/mark3labs/mcp-go/server"

	"github.com/mcpres/mcpres/internal/report/toolset"
)

type era int

const (
	bothEras era = iota
	legacyOnly
	modernOnly
)

// methods are all the requests that mcpres answers.
var methods = map[mcp.MCPMethod]struct {
	era era
	run func(*handler, *call) (result, error)
}{
	mcp.MethodInitialize:             {legacyOnly, (*handler).initialize},
	mcp.MethodPing:                   {legacyOnly, (*handler).delegate},
	mcp.MethodServerDiscover:         {modernOnly, (*handler).delegate},
	mcp.MethodResourcesList:          {bothEras, (*handler).listResources},
	mcp.MethodResourcesTemplatesList: {bothEras, (*handler).listTemplates},
	mcp.MethodResourcesRead:          {bothEras, (*handler).read},
	mcp.MethodResourcesSubscribe:     {legacyOnly, (*handler).subscribe},
	mcp.MethodResourcesUnsubscribe:   {legacyOnly, (*handler).unsubscribe},
	mcp.MethodSubscriptionsListen:    {modernOnly, (*handler).listen},
	mcp.MethodCompletionComplete:     {bothEras, (*handler).delegate},
	mcp.MethodToolsList:              {bothEras, (*handler).delegate},
	mcp.MethodToolsCall:              {bothEras, (*handler).delegate},
	mcp.MethodPromptsList:            {bothEras, (*handler).delegate},
	mcp.MethodPromptsGet:             {bothEras, (*handler).delegate},
}

// answer decodes the call's body and runs its method. The result is nil if the message is no request.
func (h *handler) answer(c *call) (result, error) {
	m := &c.message
	err := m.decode(c.body)
	c.modern = c.modern || mcp.IsModernProtocol(m.Params.Meta.ProtocolVersion)
	switch {
	case err != nil:
	case c.modern:
		err = m.checkModern(c.request.Header)
	case m.Method != mcp.MethodInitialize: // which is how a client learns what versions there are
		err = checkLegacyVersion(c.request.Header)
	}
	if err != nil {
		return nil, err
	}

	if !m.isRequest() {
		// A modern request has no session, and is canceled by hanging up.
		if m.Method == mcp.MethodNotificationCancelled {
			h.running.cancel(c.sessionID, m.Params.RequestID)
		}
		return nil, nil
	}
	method, known := methods[m.Method]
	if !known {
		return nil, rpcErrorf(mcp.METHOD_NOT_FOUND, "Method %s not found", m.Method)
	}
	if method.era == legacyOnly && c.modern || method.era == modernOnly && !c.modern {
		return nil, rpcErrorf(mcp.METHOD_NOT_FOUND, "Method %s is not part of this protocol version", m.Method)
	}
	if c.sessionID != "" && !c.queued {
		done, err := h.running.add(c)
		if err != nil {
			return nil, err
		}
		defer done()
	}
	return method.run(h, c)
}

// delegate has mcp-go answer a request.
func (h *handler) delegate(c *call) (result, error) {
	ctx := server.WithSupportedProtocolVersions(context.WithValue(c.ctx, callKey{}, c), toolset.Versions)
	response := h.library.HandleMessage(ctx, c.body)
	if c.refusal != nil {
		return nil, c.refusal
	}
	switch response := response.(type) {
	case mcp.JSONRPCResponse:
		return encode(response.Result)
	case mcp.JSONRPCError:
		return nil, &rpcError{response.Error}
	case nil:
		return nil, rpcErrorf(mcp.INVALID_REQUEST, "a request cannot have a result")
	}
	return nil, fmt.Errorf("mcp-go answered with a %T", response)
}
