package object

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/report/fit"
	"github.com/mcpres/mcpres/internal/source"
)

// The API server makes a table's cells from the whole object. This file holds each row to what a read of that
// object serves: filters see only the served YAML, and a cell is hidden if its value is hidden there.

const (
	annotationColumn = "Annotation"
	maxCell          = 200
	// minQuoted is the length from which a hidden value is also looked for inside a cell.
	minQuoted = 4
)

// add adds the row of an object, if it passes the query's filters.
func (t *tabulator) add(ctx context.Context, watched kubewatch.Meta, fetched body, cells []any) error {
	redaction, err := t.spec.Secrets.Redactor(ctx, t.spec.Redactor, t.newest)
	if err != nil {
		return err
	}
	served, err := t.served(ctx, watched, fetched, redaction.Redactor)
	if err != nil {
		return err
	}
	name, _ := t.spec.Redactor.Text(watched.Name)
	row := report.Row{Object: report.Object{Namespace: watched.Namespace, Kind: t.table.Kind, Name: name}, Cells: map[string]string{}}
	if passes, err := t.filter(served, row.Cells); !passes {
		return err
	}
	if t.fields == nil {
		if err := t.addCells(ctx, row.Cells, cells, fetched, served); err != nil {
			return err
		}
	}
	for column, cell := range row.Cells {
		if cell, _, err = redaction.DocumentContext(ctx, cell, ""); err != nil {
			return source.RedactionFailure(ctx, err)
		}
		row.Cells[column] = fit.Shorten(cell, maxCell)
	}
	row.Cells[report.NameColumn] = name
	t.table.Add(row)
	return nil
}

// served returns an object as a read of it would be served. Patterns are written for that text, so it is
// rendered and read back.
func (t *tabulator) served(ctx context.Context, watched kubewatch.Meta, fetched body, redactor *redact.Redactor) (map[string]any, error) {
	content, err := t.renderBody(ctx, fetched, watched, t.newest)
	if err != nil {
		return nil, err
	}
	text, _, err := redactor.DocumentContext(ctx, content.Data, source.YAML)
	if err != nil {
		return nil, source.RedactionFailure(ctx, err)
	}
	// A placeholder that begins a plain value would open a list.
	text = strings.ReplaceAll(text, redact.Placeholder, plainPlaceholder)
	items := make([]map[string]any, 1)
	if t.spec.Source.Object.Name == "" {
		err = yaml.Unmarshal([]byte(text), &items)
	} else {
		err = yaml.Unmarshal([]byte(text), &items[0])
	}
	if err != nil || len(items) != 1 {
		return nil, failure.Errorf(failure.ReasonRefused, "after redaction the object is no longer valid YAML; use read_resource")
	}
	return items[0], nil
}

const plainPlaceholder = "«REDACTED»"

// filter reports whether an object passes the query's selector and annotation, whose value it puts in cells.
func (t *tabulator) filter(served map[string]any, cells map[string]string) (bool, error) {
	if selector := t.query.Selector; selector != nil {
		own, err := t.metadata(served, "labels")
		if err != nil || !selector.Matches(labels.Set(own)) {
			return false, err
		}
	}
	if t.query.Annotation == "" {
		return true, nil
	}
	annotations, err := t.metadata(served, "annotations")
	key, wanted, withValue := strings.Cut(t.query.Annotation, "=")
	value, found := annotations[strings.TrimSpace(key)]
	cells[annotationColumn] = value
	return found && (!withValue || value == strings.TrimSpace(wanted)), err
}

// metadata returns the served labels or annotations. It fails if they are not all served, since "no match"
// would then be a guess.
func (t *tabulator) metadata(served map[string]any, field string) (map[string]string, error) {
	for kept, path := t.fields, []string{"metadata", field}; kept != nil; path = path[1:] {
		var found bool
		if len(path) > 0 {
			kept, found = kept[path[0]]
		}
		if !found {
			return nil, failure.Errorf(failure.ReasonRefused, "their McpResource does not serve metadata.%s, which the filter needs", field)
		}
	}
	found, _, _ := unstructured.NestedFieldNoCopy(served, "metadata", field)
	entries, _ := found.(map[string]any)
	values := map[string]string{}
	for key, value := range entries {
		values[key] = strings.ReplaceAll(fmt.Sprint(value), plainPlaceholder, redact.Placeholder)
	}
	return values, nil
}

func (t *tabulator) addCells(ctx context.Context, row map[string]string, cells []any, fetched body, served map[string]any) error {
	return t.cluster.Decode(ctx, fetched.json, func(whole map[string]any) error {
		v := compare(whole, served, scheme.Scheme.IsGroupRegistered(t.resource.Group))
		for i, cell := range cells[:min(len(cells), len(t.columns))] {
			text := ""
			if cell != nil {
				text = fmt.Sprint(cell)
			}
			if !v.shows(text, t.columns[i].Type == "date") {
				text = redact.Placeholder
			}
			row[t.columns[i].Name] = text
		}
		return nil
	})
}

// visibility is which of an object's values are served.
type visibility struct {
	shown, hidden map[string]bool
	// builtIn kinds have columns that are worked out by Kubernetes. Those of any other may point at any field.
	builtIn bool
}

// inNoColumn are the fields that are often hidden, and that no column of a built-in kind comes from. A cell that
// equals one of their values by chance stays, or hiding it would give that value away.
var inNoColumn = []string{"env", "command", "args", "httpHeaders", "data", "annotations"}

func compare(whole, served map[string]any, builtIn bool) visibility {
	v := visibility{shown: map[string]bool{}, hidden: map[string]bool{}, builtIn: builtIn}
	v.walk(whole, served)
	return v
}

func (v visibility) walk(whole, served any) {
	switch whole := whole.(type) {
	case nil:
	case map[string]any:
		entries, _ := served.(map[string]any)
		for key, below := range whole {
			if !v.builtIn || !slices.Contains(inNoColumn, key) {
				v.walk(below, entries[key])
			}
		}
	case []any:
		items, _ := served.([]any)
		for i, item := range whole {
			if len(items) == len(whole) {
				v.walk(item, items[i])
			} else {
				v.walk(item, nil)
			}
		}
	default:
		if text := fmt.Sprint(whole); served != nil && text == fmt.Sprint(served) {
			v.shown[text] = true
		} else {
			v.hidden[strings.TrimSpace(text)] = true
		}
	}
}

// shows reports whether a cell holds nothing but what is served. A date is shown as an age.
func (v visibility) shows(cell string, isDate bool) bool {
	switch {
	case cell == "", isDate:
		return true
	case v.hidden[strings.TrimSpace(cell)]:
		return false
	case v.shown[cell]:
		return true
	case !v.builtIn:
		var list []string
		return json.Unmarshal([]byte(cell), &list) == nil && !slices.ContainsFunc(list, func(item string) bool { return !v.shows(item, false) })
	}
	for value := range v.hidden {
		if len(value) >= minQuoted && strings.Contains(cell, value) {
			return false
		}
	}
	return true
}
