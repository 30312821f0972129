package content

import (
	"context"

	"github.com/mcpres/mcpres/internal/source"
)

// QueryAll is Query for all that a source serves.
func (s *Store) QueryAll(ctx context.Context, o *Origin, serves source.Serves, query source.Query) (answer source.Answer, err error) {
	querier, ok := o.Source.(source.AllQuerier)
	if !ok {
		return answer, errNoQueries
	}
	query.Limit = min(query.Limit, o.Spec.Limit)
	ctx, cancel := context.WithTimeout(ctx, renderTimeout)
	defer cancel()
	defer context.AfterFunc(o.ctx, cancel)()
	err = s.withMemory(ctx, o, o.Kind.QueryMemory, func() (err error) {
		if answer, err = querier.QueryAll(ctx, serves, query); err == nil {
			answer, err = o.FinishAnswer(ctx, answer)
		}
		return err
	})
	if err != nil {
		return source.Answer{}, err
	}
	return answer, nil
}
