package mcpserver

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/resource/content"
)

const (
	// defaultWait is within the minute after which some clients give up on a call, whatever it sends.
	defaultWait = 30
	maxWait     = 300
	// progressEvery keeps the other clients waiting.
	progressEvery = 15 * time.Second
)

type waitArguments struct {
	URI            string `json:"uri"`
	Version        string `json:"version"`
	TimeoutSeconds *int   `json:"timeout_seconds"`
}

func (h *handler) waitTool(c *call, arguments waitArguments) (output, error) {
	seconds, uri := defaultWait, strings.TrimSpace(arguments.URI)
	if arguments.TimeoutSeconds != nil {
		seconds = *arguments.TimeoutSeconds
	}
	if seconds < 0 || seconds > maxWait {
		return output{}, mistakef("timeout_seconds must be from 0 to %d.", maxWait)
	}
	if uri == "" {
		return output{}, errNoURI
	}
	c.untimed = true
	ctx, cancel := context.WithTimeout(c.ctx, time.Duration(seconds)*time.Second)
	defer cancel()
	defer context.AfterFunc(h.streams, cancel)()

	var before *report.Report
	last, changed, err := h.gate.WaitFor(ctx, c.caller, uri, strings.TrimSpace(arguments.Version), func(first *content.Content) {
		if first != nil {
			before = first.Report
		}
		// From here on the gate counts it as a stream.
		c.releaseRequest()
		if seconds > 0 && !c.inBatch && acceptsStream(c.request.Header) {
			h.streamProgress(c, seconds)
		}
	})
	if err != nil {
		return output{}, h.withSuggestions(c, uri, err)
	}
	wait := report.Wait{URI: uri, Version: last.Version, Changed: changed, Seconds: int(time.Since(c.began).Round(time.Second).Seconds())}
	if changed {
		wait.Problems = report.ProgressOf(before, last.Report)
	}
	return output{Result: report.Result{Wait: &wait, Gaps: gapsOf(last)}}, nil
}

// streamProgress starts the response now, since clients and proxies give up on one that has no headers
// after a minute. It then sends progress if the client asked for that, and else keep-alives.
func (h *handler) streamProgress(c *call, seconds int) {
	token, began := c.message.Params.Meta.ProgressToken, c.began
	next := func() []byte {
		if !isID(token) {
			return keepAliveComment
		}
		members := fmt.Appendf(nil, `"progressToken":%s,"progress":%f,"total":%d`, token, time.Since(began).Seconds(), seconds)
		return notification(string(mcp.MethodNotificationProgress), nil, members)
	}
	c.openStream(next()).repeat(min(h.KeepAlive, progressEvery), next)
}
