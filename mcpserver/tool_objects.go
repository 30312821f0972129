package mcpserver

import (
	"context"
	"slices"
	"strings"

	"golang.org/x/sync/errgroup"
	"k8s.io/apimachinery/pkg/labels"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/resource/registry"
	"github.com/mcpres/mcpres/internal/source"
)

const (
	// parallelTables is how many McpResources list_objects asks at once.
	parallelTables = 4
	// rowPageBytes is some thousands of pods. Each page lists all the objects again.
	rowPageBytes = 1 << 20
	// maxArgument is how much of a wrong argument an error repeats.
	maxArgument = 100
)

type objectsArguments struct {
	Namespace  string `json:"namespace"`
	Kind       string `json:"kind"`
	Selector   string `json:"selector"`
	Annotation string `json:"annotation"`
}

func (h *handler) objectsTool(c *call, arguments objectsArguments) (output, error) {
	query, err := arguments.query()
	if err != nil {
		return output{}, err
	}
	entries, err := h.entriesOf(c, v1alpha1.SourceTypeObject, asName(arguments.Namespace), "objects")
	if err != nil {
		return output{}, err
	}
	ctx, cancel := context.WithTimeout(c.ctx, gatherTime)
	defer cancel()
	var group errgroup.Group
	group.SetLimit(parallelTables)
	answers := make([]source.Answer, len(entries))
	for i, entry := range entries {
		group.Go(func() error {
			answers[i] = h.queryAll(ctx, c, entry, query)
			return nil
		})
	}
	_ = group.Wait() // each failure is a gap in its answer

	var result report.Result
	var kinds []string
	for _, answer := range answers {
		result.Tables, result.Gaps, kinds = append(result.Tables, answer.Tables...), append(result.Gaps, answer.Gaps...), append(kinds, answer.Names...)
	}
	if result.Tables == nil {
		return output{}, noSuchKind(query.Kind, kinds, result.Gaps)
	}
	result.Tables = report.MergeTables(result.Tables)
	// It is no argument of the tool, so that a model cannot ask for more than it can take.
	if from := c.message.Params.Meta.RowsFrom; from != nil {
		result.Tables, result.Rows = result.Tables.Page(*from, rowPageBytes)
	}
	result.Gaps = append(result.Gaps, confinement(entries, answers)...)
	return output{Result: result}, nil
}

func (a objectsArguments) query() (query source.Query, err error) {
	query = source.Query{Kind: strings.TrimSpace(a.Kind), Annotation: strings.TrimSpace(a.Annotation)}
	switch {
	case query.Kind == "":
		return query, mistakef("kind is required, such as pods, deploy or pvc.")
	case max(len(a.Kind), len(a.Selector), len(a.Annotation)) > maxPattern:
		return query, mistakef("kind, selector and annotation may each be at most %d bytes long.", maxPattern)
	case strings.TrimSpace(a.Selector) != "":
		if query.Selector, err = labels.Parse(a.Selector); err != nil {
			return query, mistakef("selector must be a label selector, such as app=web,tier!=db (%v).", err)
		}
	}
	return query, nil
}

// confinement keeps a count from passing for that of a whole namespace, where no McpResource serves all of the kind.
func confinement(entries []*registry.Entry, answers []source.Answer) (gaps []report.Gap) {
	whole := map[string]bool{}
	for i, entry := range entries {
		ref, namespace := entry.Spec.Source.Object, entry.Key.Namespace
		if answers[i].Tables == nil {
			continue
		}
		anyName := ref.Name == "" || strings.HasPrefix(ref.Name, "$(") && strings.IndexByte(ref.Name, ')') == len(ref.Name)-1 &&
			!slices.ContainsFunc(entry.Spec.Parameters, func(p v1alpha1.Parameter) bool {
				return ref.Name == "$("+p.Name+")" && (p.Pattern != "" || p.Enum != nil)
			})
		whole[namespace] = whole[namespace] || anyName && (ref.Selector == nil || ref.Selector.Size() == 0)
		gaps = append(gaps, report.Gap{Reason: report.NotChecked, What: "objects outside the McpResources' names and selectors", Place: namespace})
	}
	return slices.DeleteFunc(gaps, func(g report.Gap) bool { return whole[g.Place] })
}

func noSuchKind(kind string, kinds []string, gaps []report.Gap) error {
	if slices.ContainsFunc(gaps, func(g report.Gap) bool { return g.Reason == report.Unreadable }) {
		return mistakef("Nothing was listed. %s", report.GapsText(gaps))
	}
	advice := report.DidYouMean(kind, kinds)
	if strings.HasPrefix(asName(kind), "secret") {
		advice = "For the names and keys of Secrets, call list_resources with the query \"secret\"."
	}
	return mistakef("No resource that you may read serves the kind %q. %sYou may list: %s.", fit.Shorten(kind, maxArgument),
		strings.TrimLeft(advice+" ", " "), report.List(slices.Compact(slices.Sorted(slices.Values(kinds))), 40))
}

// entriesOf returns the caller's McpResources of a kind, in one namespace or all. That there are none is an error,
// in which noun says what they would serve.
func (h *handler) entriesOf(c *call, kind v1alpha1.SourceType, namespace, noun string) (entries []*registry.Entry, err error) {
	list, err := h.gate.List(c.ctx, c.caller, "")
	if err != nil {
		return nil, err
	}
	var elsewhere []string
	for listed := range list {
		switch entry := listed.Entry; {
		case entry.Type != kind:
		case namespace != "" && entry.Key.Namespace != namespace:
			elsewhere = append(elsewhere, entry.Key.Namespace)
		case len(entries) == 0 || entries[len(entries)-1] != entry:
			entries = append(entries, entry)
		}
	}
	if entries != nil {
		return entries, nil
	}
	message := "There are no " + noun + " that you may read"
	if namespace != "" {
		message += " in the namespace " + fit.Shorten(namespace, maxArgument)
	}
	if elsewhere != nil {
		message += ". You may read those of: " + report.List(slices.Compact(elsewhere), 12)
	}
	return nil, &report.Error{Message: message + ".", NothingToRead: true}
}

// queryAll returns an McpResource's answer, or one whose only gap says why there is none.
func (h *handler) queryAll(ctx context.Context, c *call, entry *registry.Entry, query source.Query) source.Answer {
	var answer source.Answer
	err := ctx.Err()
	if err == nil {
		answer, err = h.gate.QueryAll(ctx, c.caller, entry, query)
	}
	if err != nil {
		gap := report.Gap{Reason: report.Unreadable, What: entry.Template.String(), Detail: access.Explain(err).Message}
		if ctx.Err() != nil {
			gap.Detail = "the call ran out of time"
		}
		answer.Gaps = []report.Gap{gap}
	}
	for i := range answer.Gaps {
		answer.Gaps[i].Place = entry.Key.Namespace
	}
	return answer
}
