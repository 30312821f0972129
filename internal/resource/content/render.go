package content

import (
	"cmp"
	"context"
	"crypto/sha256"
	"encoding/hex"
	"sync/atomic"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/source"
)

// renderTimeout is longer than any source's own timeout.
const renderTimeout = 90 * time.Second

// ErrReplaced ends a render whose McpResource was edited or deleted meanwhile.
var ErrReplaced = failure.Errorf(v1alpha1.ReasonSourceUnavailable, "the McpResource changed during the read; try again")

var errNoQueries = failure.Errorf(failure.ReasonNoQueries, "this kind of resource cannot be queried; read it instead")

var lastOriginID atomic.Uint64

// Origin is the source of one generation of an McpResource, with the rules for its content.
type Origin struct {
	source.Instance

	Kind *source.Kind

	ctx     context.Context //nolint:containedctx // The source's lifetime, not a call's.
	id      uint64
	changes atomic.Uint64
	held    int // bytes of the memory pool, guarded by memoryPool.mu
}

// NewOrigin builds a source, which works until ctx ends. Its error is a fault of the spec.
func NewOrigin(ctx context.Context, kind *source.Kind, spec source.Spec) (*Origin, error) {
	instance, err := kind.Open(ctx, spec)
	if err != nil {
		return nil, err
	}
	return &Origin{Instance: instance, Kind: kind, ctx: ctx, id: lastOriginID.Add(1)}, nil
}

// Changed outdates all of the origin's cached content, and the renders under way.
func (o *Origin) Changed() { o.changes.Add(1) }

// Changes counts the calls of Changed.
func (o *Origin) Changes() uint64 { return o.changes.Load() }

// Query asks a source for a part of its data. The answer is neither cached nor shared. Its error is a
// *failure.Error.
func (s *Store) Query(ctx context.Context, o *Origin, params source.Params, query source.Query) (*Content, error) {
	querier, ok := o.Source.(source.Querier)
	if !ok {
		return nil, errNoQueries
	}
	if query.Limit <= 0 || query.Limit > o.Spec.Limit {
		query.Limit = o.Spec.Limit
	}
	ctx, cancel := context.WithTimeout(ctx, renderTimeout)
	defer cancel()
	defer context.AfterFunc(o.ctx, cancel)()
	// The cap is maxSize, not query.Limit: redaction may lengthen an answer that the source made to fit.
	result, _, err := s.render(ctx, o, o.Kind.QueryMemory, func() (source.Content, error) { return querier.Query(ctx, params, query) })
	return result, err
}

// render calls a source's Read or Query, which needs this much memory besides its result. It returns the
// content and how long that may be cached.
func (s *Store) render(ctx context.Context, o *Origin, memory int, read func() (source.Content, error)) (result *Content, maxAge time.Duration, err error) {
	err = s.withMemory(ctx, o, memory, func() error {
		raw, err := read()
		if err != nil {
			return err
		}
		maxAge = raw.MaxAge
		result, err = o.finish(ctx, raw)
		return err
	})
	if err != nil {
		return nil, 0, err
	}
	return result, maxAge, nil
}

// withMemory does a source's work once its memory is reserved. Its error is a *failure.Error.
func (s *Store) withMemory(ctx context.Context, o *Origin, memory int, work func() error) error {
	err := recovery.Call(ctx, func() error {
		release, err := s.memory.reserve(ctx, o, cost(o.Spec.Limit, memory))
		if err != nil {
			return err
		}
		defer release()
		return work()
	})
	switch {
	case err == nil:
		return nil
	case o.ctx.Err() != nil:
		return ErrReplaced
	}
	return failure.Explain(err)
}

// finish makes raw content fit to be served, and works out its version.
func (o *Origin) finish(ctx context.Context, raw source.Content) (*Content, error) {
	c, err := o.Finish(ctx, raw, o.Spec.Limit)
	if err != nil {
		return nil, err
	}
	mimeType := cmp.Or(o.Spec.MimeType, c.MIMEType)
	return &Content{
		Data: c.Data, MIMEType: mimeType, Text: source.IsText(c.Data), Version: version(mimeType, cmp.Or(c.State, c.Data)),
		Truncated: c.Truncated, Redactions: c.Redactions, Report: c.Report, Gaps: c.Gaps, GapsInData: c.GapsInData, NoteLines: c.NoteLines,
	}, nil
}

// version must give what earlier releases give, since replicas compare versions during an upgrade.
func version(mimeType, data string) string {
	digest := sha256.New()
	digest.Write([]byte(mimeType + "\n"))
	// In pieces, so that large content is not copied whole.
	var piece [4096]byte
	for data != "" {
		n := copy(piece[:], data)
		digest.Write(piece[:n])
		data = data[n:]
	}
	return hex.EncodeToString(digest.Sum(nil)[:8])
}
