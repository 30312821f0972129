package access

import (
	"context"
	"slices"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/resource/registry"
)

const (
	// SearchTime is how long one Search may take.
	SearchTime = 5 * time.Second
	// SearchBytes is how much content one Search may read.
	SearchBytes = 32 << 20

	// searchAhead is how many reads a Search has under way, and searchReadTime how long one may take.
	searchAhead    = 8
	searchReadTime = 2 * time.Second

	actionSearch = "search"
)

// Omitted counts what a Search left out.
type Omitted struct {
	// Remote URIs would have called a server or run a query, and Failed ones could not be read in time.
	Remote, Failed int
	// Views are workload views, which cost too much to build for a search.
	Views int
	// Unlisted templates have no instances to look at.
	Unlisted int
	// Unvisited URIs came after a limit was reached, or after visit asked to stop.
	Unvisited int
}

// Search reads the URIs that the caller may read, in one namespace or all, until visit wants no more. visit also reports whether
// the caller is shown anything of the URI. One audit line has the query and those URIs.
func (g *Gate) Search(ctx context.Context, caller Caller, namespace, query string, visit func(uri string, reading Reading) (shown, more bool)) (Omitted, error) {
	e := event{caller: caller, action: actionSearch, query: query}
	seen, err := g.visible(ctx, e)
	if err != nil {
		return Omitted{}, err
	}
	defer g.audit(&e, allowed, "")
	uris, omitted := seen.searchOrder(namespace)
	ctx, cancel := context.WithTimeout(ctx, SearchTime)
	defer cancel()

	var ahead []<-chan Reading
	for done, bytes, more := 0, 0, true; done < len(uris); done++ {
		if !more || bytes >= SearchBytes || ctx.Err() != nil {
			omitted.Unvisited = len(uris) - done
			break
		}
		for len(ahead) < searchAhead && done+len(ahead) < len(uris) {
			ahead = append(ahead, g.readAhead(ctx, caller, uris[done+len(ahead)]))
		}
		reading, ok := <-ahead[0]
		if ahead[0], ahead = nil, ahead[1:]; !ok {
			omitted.Failed++
			continue
		}
		e.searched, bytes = e.searched+1, bytes+len(reading.Data)
		var shown bool
		if shown, more = visit(uris[done], reading); shown {
			e.shown = append(e.shown, uris[done])
			e.count(reading)
		}
	}
	return omitted, nil
}

// searchOrder returns the URIs to search, so that a search that runs out of time has covered the most:
// problems first, and logs, which each need a fetch, last.
func (v view) searchOrder(namespace string) (uris []string, omitted Omitted) {
	var problems, others, logs [][]registry.Instance
	for _, section := range v {
		for _, item := range section.Items {
			switch entry := item.Entry; {
			case namespace != "" && section.Namespace != namespace:
			case entry.Type == v1alpha1.SourceTypeWorkload:
				omitted.Views += len(item.Instances)
			case entry.Remote():
				omitted.Remote += max(len(item.Instances), 1)
			case len(item.Instances) == 0:
				omitted.Unlisted++
			case entry.Type == v1alpha1.SourceTypeProblems:
				problems = append(problems, item.Instances)
			case entry.Type == v1alpha1.SourceTypePodLogs:
				logs = append(logs, item.Instances)
			default:
				others = append(others, item.Instances)
			}
		}
	}
	return slices.Concat(inTurns(problems), inTurns(others), inTurns(logs)), omitted
}

// inTurns takes one URI from each list in turn, so that a long list does not crowd out the next.
func inTurns(lists [][]registry.Instance) (uris []string) {
	for len(lists) > 0 {
		for i, list := range lists {
			uris, lists[i] = append(uris, list[0].URI), list[1:]
		}
		lists = slices.DeleteFunc(lists, func(list []registry.Instance) bool { return len(list) == 0 })
	}
	return uris
}

// readAhead returns a channel that gets the reading, or is closed if the read fails.
func (g *Gate) readAhead(ctx context.Context, caller Caller, uri string) <-chan Reading {
	result := make(chan Reading, 1)
	go recovery.Run(ctx, func() {
		defer close(result)
		ctx, cancel := context.WithTimeout(ctx, searchReadTime)
		defer cancel()
		if reading, err := g.read(ctx, &event{caller: caller, uri: uri}, nil); err == nil {
			result <- reading
		}
	})
	return result
}
