package registry

import (
	"context"

	"github.com/mcpres/mcpres/internal/source"
)

// QueryAll asks an entry's source about all the URIs that go to the entry. Its error is a *failure.Error.
func (r *Registry) QueryAll(ctx context.Context, e *Entry, query source.Query) (source.Answer, error) {
	return r.store.QueryAll(ctx, e.origin, func(params source.Params) bool {
		uri := e.uriOf(params)
		return uri != "" && r.owns(e, uri)
	}, query)
}
