package access

import (
	"cmp"
	"context"
	"errors"

	"github.com/mcpres/mcpres/internal/resource/content"
	"github.com/mcpres/mcpres/internal/resource/registry"
	"github.com/mcpres/mcpres/internal/source"
)

// readAttempts is how often a read starts anew because its McpResource was edited meanwhile.
const readAttempts = 3

// Reading is content, and where it came from.
type Reading struct {
	*content.Content

	Entry *registry.Entry
}

// Read returns the content at a URI.
func (g *Gate) Read(ctx context.Context, caller Caller, rawURI string) (Reading, error) {
	return g.auditedRead(ctx, event{caller: caller, action: "read", uri: rawURI}, nil)
}

// Query asks the source at a URI for a part of its data. The answer is redacted, and not cached.
func (g *Gate) Query(ctx context.Context, caller Caller, rawURI string, query source.Query) (Reading, error) {
	return g.auditedRead(ctx, event{caller: caller, action: "query", uri: rawURI, query: cmp.Or(query.Grep, query.PromQL)}, &query)
}

func (g *Gate) auditedRead(ctx context.Context, e event, query *source.Query) (Reading, error) {
	reading, err := g.read(ctx, &e, query)
	if err != nil {
		return Reading{}, g.refuse(ctx, e, err)
	}
	e.count(reading)
	g.audit(&e, allowed, "")
	return reading, nil
}

// read authorizes the event's URI, and reads it or, given a query, queries it.
func (g *Gate) read(ctx context.Context, e *event, query *source.Query) (Reading, error) {
	for attempt := 1; ; attempt++ {
		target, err := g.authorize(ctx, e)
		if err != nil {
			if target.URI != "" && target.Entry == nil {
				// For the record: this replica may lag, and the caller must then be told when it catches up.
				_, _ = g.notifier.Read(ctx, target)
			}
			return Reading{}, err
		}
		reading := Reading{Entry: target.Entry}
		release := func() {}
		// A fixed query counts too, since each value of a parameter makes a new one.
		if metrics := target.Entry.Spec.Source.Metrics; metrics != nil && (query != nil || metrics.Query != "") {
			if release, err = g.quotas.hold(e.caller.Name, promQuery); err != nil {
				return Reading{}, err
			}
		}
		if query == nil {
			reading.Content, err = g.notifier.Read(ctx, target)
		} else {
			reading.Content, err = g.registry.Query(ctx, target, *query)
		}
		release()
		switch {
		case err == nil:
			if reading.Redactions > 0 {
				g.metrics.Redactions.WithLabelValues(string(target.Entry.Type)).Add(float64(reading.Redactions))
			}
			return reading, nil
		case !errors.Is(err, content.ErrReplaced) || attempt == readAttempts:
			return Reading{}, fromSource(err)
		}
	}
}

// QueryAll asks one question of all the URIs of a listed McpResource. The audit line has its template.
func (g *Gate) QueryAll(ctx context.Context, caller Caller, entry *registry.Entry, query source.Query) (source.Answer, error) {
	e := event{caller: caller, action: "query", uri: entry.Template.String(), entry: entry, query: query.Grep + query.Kind}
	if err := g.permit(ctx, &e); err != nil {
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
