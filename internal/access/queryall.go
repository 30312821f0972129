package access

import (
	"context"

	"github.com/mcpres/mcpres/internal/resource/registry"
	"github.com/mcpres/mcpres/internal/source"
)

// QueryAll asks one question of all the URIs of a listed McpResource. The audit line has its template.
func (g *Gate) QueryAll(ctx context.Context, caller Caller, entry *registry.Entry, query source.Query) (source.Answer, error) {
	e := event{caller: caller, action: "query", uri: entry.Template.String(), entry: entry, query: query.Grep + query.Kind}
	may, err := g.MayRead(ctx, caller, entry.Key)
	if err == nil && !may {
		err = errForbidden
	}
	if err != nil {
		return source.Answer{}, g.refuse(ctx, e, err)
	}
	answer, err := g.registry.QueryAll(ctx, entry, query)
	if err != nil {
		return source.Answer{}, g.refuse(ctx, e, fromSource(err))
	}
	if e.bytes, e.redactions = answer.Size, answer.Redactions; e.redactions > 0 {
		g.metrics.Redactions.WithLabelValues(string(entry.Type)).Add(float64(e.redactions))
	}
	g.audit(&e, allowed, "")
	return answer, nil
}
