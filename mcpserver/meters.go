package mcpserver

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/mark3labs/mcp-go/mcp"

	"github.com/mcpres/mcpres/internal/access"
)

// otherMethod labels every other request, so that a client cannot make up label values.
const otherMethod mcp.MCPMethod = "other"

// outcome is the label that says how a call ended.
type outcome string

const (
	succeeded outcome = "ok"
	// refused is the client's fault, and failed the server's or a source's.
	refused outcome = "refused"
	failed  outcome = "error"
	// canceled means that the client left before there was an answer.
	canceled outcome = "canceled"
)

// outcome judges a call that ended with err.
func (c *call) outcome(err error) outcome {
	if err == nil && !c.toolFailed {
		return succeeded
	}
	if c.ctx.Err() != nil {
		return canceled
	}
	if _, broken := errors.AsType[*rpcError](err); broken || err == nil {
		return refused
	}
	if code := access.Explain(err).Code; code == access.Unavailable || code == access.SourceFailed {
		return failed
	}
	return refused
}

// startMetrics makes the request metrics exist from the start, so that rates begin at zero.
func (h *handler) startMetrics() {
	for _, method := range append(slices.Collect(maps.Keys(methods)), otherMethod) {
		h.Metrics.Duration.WithLabelValues(string(method))
		for _, result := range []outcome{succeeded, refused, failed, canceled} {
			h.Metrics.Requests.WithLabelValues(string(method), string(result))
		}
	}
}

func (h *handler) observe(c *call, result outcome) {
	method := c.message.Method
	if _, known := methods[method]; !known {
		method = otherMethod
	}
	h.Metrics.Requests.WithLabelValues(string(method), string(result)).Inc()
	if !c.untimed {
		h.Metrics.Duration.WithLabelValues(string(method)).Observe(time.Since(c.began).Seconds())
	}
}
