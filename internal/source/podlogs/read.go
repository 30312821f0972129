package podlogs

import (
	"context"
	"slices"
	"time"

	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source"
)

const (
	// filterWindow is the least number of each container's lines that a filter looks at.
	filterWindow = 10000
	// readRoom is the least that the lines of one read may take in memory, shared by its streams.
	readRoom = 16 << 20
)

func (p *podLogs) Read(ctx context.Context, params source.Params) (source.Content, error) {
	page, err := p.read(ctx, params)
	if err != nil {
		return source.Content{}, err
	}
	return page.content(), nil
}

func (p *podLogs) reader() reader {
	return reader{Logs: p.Logs, secrets: p.spec.Secrets, redactor: p.spec.Redactor, refused: p.permission.observe}
}

func (p *podLogs) filter() filter {
	f := filter{include: p.include, exclude: p.exclude}
	if p.ref.Since != nil {
		f = f.within(p.ref.Since.Duration, 0)
	}
	return f
}

// read returns the lines that a read serves.
func (p *podLogs) read(ctx context.Context, params source.Params) (*page, error) {
	chosen, err := p.pods.served(ctx, params)
	if err != nil {
		return nil, err
	}
	e := extent{lines: p.tailLines, bytes: max(readRoom, 4*p.spec.Limit) / max(len(chosen.streams), 1)}
	if p.include != nil || p.exclude != nil {
		e.lines = max(2*e.lines, filterWindow)
	}
	windows, err := p.reader().collect(ctx, chosen.streams, e)
	if err != nil {
		return nil, err
	}
	var errs []error
	for _, w := range windows {
		if errs = append(errs, w.err); w.err != nil {
			p.setbacks.Add(1)
		}
	}
	if err := firstFailure(errs); err != nil {
		return nil, err
	}
	return p.layOut(ctx, chosen, windows)
}

// layOut filters redacted windows, and cuts them to tailLines and maxSize.
func (p *podLogs) layOut(ctx context.Context, chosen selection, windows []window) (*page, error) {
	pg := &page{chosen: chosen, limit: p.spec.Limit, named: chosen.total > 1, timestamps: p.ref.Timestamps}
	pg.notes.selection(chosen)
	f := p.filter()
	for _, w := range windows {
		// One more than can be served shows that there are more.
		kept, err := f.last(ctx, w.lines, p.tailLines+1)
		if err != nil {
			return nil, err
		}
		pg.notes.window(w)
		pg.notes.ending(w.stream)
		if len(kept) <= p.tailLines {
			pg.notes.start(w, f, time.Now())
		}
		if before := w.stream.previousRun(); w.stream.restarted() && before.ending() != "" {
			pg.notes.about(before, report.NotChecked, "restarted "+w.stream.container, "%s has restarted; this leaves out its previous run, %s", w.stream, before.ending())
		}
		w.lines = slices.Clip(kept)
		pg.windows = append(pg.windows, w)
	}
	pg.shareLines(p.tailLines)
	pg.shareBytes()
	return pg, nil
}
