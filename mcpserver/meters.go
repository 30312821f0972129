package mcpserver

import (
	"time"

	"github.com/mark3labs/mcp-go/mcp"
	"github.com/prometheus/client_golang/prometheus"

	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/metrics"
)

// otherMethod labels every other request, so that a client cannot make up label values.
const otherMethod mcp.MCPMethod = "other"

// meters are the request metrics by method. All exist from the start, so that rates begin at zero.
type meters map[mcp.MCPMethod]meter

type meter struct {
	ok, refused, failed prometheus.Counter
	duration            prometheus.Observer
}

func newMeters(m *metrics.Metrics) meters {
	all := meters{}
	for _, method := range []mcp.MCPMethod{
		mcp.MethodInitialize, mcp.MethodServerDiscover, mcp.MethodPing, mcp.MethodResourcesList, mcp.MethodResourcesTemplatesList,
		mcp.MethodResourcesRead, mcp.MethodResourcesSubscribe, mcp.MethodResourcesUnsubscribe, mcp.MethodSubscriptionsListen,
		mcp.MethodCompletionComplete, mcp.MethodToolsList, mcp.MethodToolsCall, otherMethod,
	} {
		label := string(method)
		all[method] = meter{
			ok: m.Requests.WithLabelValues(label, "ok"), refused: m.Requests.WithLabelValues(label, "refused"),
			failed: m.Requests.WithLabelValues(label, "error"), duration: m.Duration.WithLabelValues(label),
		}
	}
	return all
}

// observe counts a failure as an error if it is the server's or a source's, and else as refused.
func (m meters) observe(c *call) {
	meter, known := m[c.method]
	if !known {
		meter = m[otherMethod]
	}
	switch refusal := c.response.refusal; {
	case refusal != nil && (refusal.Code == access.Unavailable || refusal.Code == access.SourceFailed):
		meter.failed.Inc()
	case refusal != nil || c.failed:
		meter.refused.Inc()
	default:
		meter.ok.Inc()
	}
	if !c.untimed {
		meter.duration.Observe(time.Since(c.began).Seconds())
	}
}
