package mcpserver

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"
)

const (
	// defaultWait is within the minute after which most clients give up on a call.
	defaultWait = 30
	maxWait     = 300
)

type waitArguments struct {
	URI            string `json:"uri"`
	Version        string `json:"version"`
	TimeoutSeconds *int   `json:"timeout_seconds"`
}

func (h *handler) waitTool(ctx context.Context, c *call, arguments waitArguments) (*mcp.CallToolResult, error) {
	seconds, uri := defaultWait, strings.TrimSpace(arguments.URI)
	if arguments.TimeoutSeconds != nil {
		seconds = *arguments.TimeoutSeconds
	}
	if seconds < 0 || seconds > maxWait {
		return nil, mistakef("timeout_seconds must be from 0 to %d.", maxWait)
	}
	// From here on it counts as a stream.
	c.untimed = true
	c.answered()
	waitCtx, cancel := context.WithTimeout(ctx, time.Duration(seconds)*time.Second)
	defer cancel()
	defer context.AfterFunc(h.streams, cancel)()

	last, changed, err := h.gate.Wait(waitCtx, c.caller, uri, strings.TrimSpace(arguments.Version))
	switch {
	case err != nil:
		return nil, h.withSuggestions(ctx, c, uri, err)
	case changed:
		return mcp.NewToolResultText(fmt.Sprintf("%s changed: version %s. Call read_resource for the content.", uri, last.Version)), nil
	}
	return mcp.NewToolResultText(fmt.Sprintf("No change after %v: %s is still at version %s. Call again to wait longer.",
		time.Since(c.began).Round(time.Second), uri, last.Version)), nil
}
