package mcpserver

import (
	"strconv"
	"strings"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/access"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/source"
)

const maxContext = 20

type logsArguments struct {
	URI       string `json:"uri"`
	Namespace string `json:"namespace"`
	Workload  string `json:"workload"`
	Grep      string `json:"grep"`
	Context   int    `json:"context"`
	Since     string `json:"since"`
	Until     string `json:"until"`
	Pod       string `json:"pod"`
	Container string `json:"container"`
	Previous  bool   `json:"previous"`
}

func (h *handler) logsTool(c *call, arguments logsArguments) (output, error) {
	uri, namespace := strings.TrimSpace(arguments.URI), asName(arguments.Namespace)
	query, err := arguments.query(c.began)
	switch {
	case err != nil:
		return output{}, err
	case uri == "" && namespace == "":
		return output{}, mistakef("namespace or uri is required. Call list_resources to see what you may read.")
	case uri == "":
		return h.namespaceLogs(c, namespace, query)
	}
	reading, err := h.gate.Query(c.ctx, c.caller, uri, query)
	switch {
	case err == nil && reading.Entry.Type != v1alpha1.SourceTypePodLogs, err != nil && access.Explain(err).Reason == failure.ReasonNoQueries:
		return output{}, mistakef("%s is not a pod log. Use read_resource with grep, or call list_resources with the query \"logs\".", uri)
	case err != nil && access.Explain(err).Code == access.NotFound:
		return output{}, h.withSuggestions(c, uri, err)
	case err != nil:
		return output{}, err
	}
	page, left := report.Page{URI: uri}, roomBeside(reading.Gaps)
	for _, text := range fit.Numbered(reading.Data) {
		if !left.Take(text + "\n") {
			page.After = []string{"Cut here. Narrow the query with grep, since, pod or container, or use less context."}
			break
		}
		page.Lines = append(page.Lines, report.Line{Text: text})
	}
	return output{Result: report.Result{Now: now(), Page: &page, Gaps: reading.Gaps}}, nil
}

func (a logsArguments) query(now time.Time) (query source.Query, err error) {
	query = source.Query{
		Limit: report.DigestSize, Grep: a.Grep, Context: a.Context, Previous: a.Previous,
		Name: asName(a.Workload), Pod: asName(a.Pod), Container: asName(a.Container),
	}
	if a.Grep != "" {
		query.Limit = report.MatchesSize
	}
	if a.Context < 0 || a.Context > maxContext {
		return query, mistakef("context must be from 0 to %d.", maxContext)
	}
	if _, err := compileGrep(a.Grep); err != nil {
		return query, err
	}
	query.Since, query.Until, err = parseSpan(a.Since, a.Until, now)
	return query, err
}

// parseSpan returns how long ago the arguments since and until are.
func parseSpan(start, end string, now time.Time) (since, until time.Duration, err error) {
	if since, err = parseAge("since", start, now); err != nil {
		return 0, 0, err
	}
	if until, err = parseAge("until", end, now); since > 0 && until >= since {
		return 0, 0, mistakef("until must be later than since.")
	}
	return since, until, err
}

// asName returns a Kubernetes name as someone typed it in the form that it really has.
func asName(typed string) string { return strings.ToLower(strings.TrimSpace(typed)) }

// parseAge returns how long ago an argument is. It takes a duration, which may start with days, or a time as the results show it. "" gives 0.
func parseAge(argument, text string, now time.Time) (since time.Duration, err error) {
	text = strings.Join(strings.Fields(text), "")
	if text == "" {
		return 0, nil
	}
	if at, notTime := time.Parse(time.RFC3339, strings.ToUpper(text)); notTime == nil {
		since = now.Sub(at)
	} else {
		since, err = parseDays(strings.ToLower(text))
	}
	if err != nil || since <= 0 {
		return 0, mistakef("%s must be a span such as 30m, 2h or 3d, or a past time such as %s.", argument, now.Add(-time.Hour).UTC().Format(time.RFC3339))
	}
	return since, nil
}

// parseDays is time.ParseDuration with a leading number of days.
func parseDays(text string) (time.Duration, error) {
	days, rest, found := strings.Cut(text, "d")
	if !found {
		return time.ParseDuration(text)
	}
	count, err := strconv.ParseUint(days, 10, 16)
	if err != nil {
		return 0, err
	}
	return time.ParseDuration(strconv.FormatUint(24*count, 10) + "h" + rest)
}
