package object

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"path"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source"
)

const (
	// tableObjects is how many objects one table examines, and tableTime how long that may take.
	tableObjects = 5000
	tableTime    = 15 * time.Second
	tablePage    = "250"
	// tableMemory holds that many rows, and the object that is being examined.
	tableMemory = 12 << 20
)

// QueryAll returns the table of the query's kind, if the source has that kind.
func (s *kinds) QueryAll(ctx context.Context, serves source.Serves, query source.Query) (source.Answer, error) {
	var answer source.Answer
	for _, c := range s.choices {
		withKind := func(params source.Params) bool {
			params[s.variable] = c.value
			return serves(params)
		}
		own, err := c.objects.QueryAll(ctx, withKind, query)
		if err != nil || own.Tables != nil {
			return own, err
		}
		answer.Names = append(answer.Names, own.Names...)
	}
	return answer, nil
}

// QueryAll returns the table of the objects, if they are of the query's kind.
func (s *objects) QueryAll(ctx context.Context, serves source.Serves, query source.Query) (source.Answer, error) {
	described, err := s.spellings.of(ctx, s.resource)
	if !isNamed(described, query.Kind) {
		return source.Answer{Names: []string{s.resource.Resource}}, nil
	} else if err != nil {
		return source.Answer{}, s.cluster.Explain(err, s.resource.GroupResource(), s.spec.Namespace)
	}
	t := &tabulator{
		objects: s, query: query, wanted: map[types.UID]kubewatch.Meta{}, unread: map[string]int{},
		table: report.Table{Kind: described.Kind, Resource: s.resource.GroupResource().String(), Columns: []string{report.NameColumn}},
	}
	instances, err := s.choice.List(ctx)
	if err != nil && (!s.choice.IsFixed() || !failure.IsMissing(err)) {
		return source.Answer{}, err
	}
	t.newest = newestOf(instances)
	for _, instance := range instances {
		if serves(instance.Params) {
			t.wanted[instance.Object.UID] = instance.Object
		}
	}
	if err := t.fill(ctx); err != nil {
		return source.Answer{}, s.cluster.Explain(err, s.resource.GroupResource(), s.spec.Namespace)
	}
	return t.answer(), nil
}

// tabulator makes one table.
type tabulator struct {
	*objects

	query source.Query
	// wanted are the objects that the McpResource serves and that have not been examined yet.
	wanted map[types.UID]kubewatch.Meta
	newest kubewatch.Meta

	columns  []metav1.TableColumnDefinition
	table    report.Table
	examined int
	// unread counts the objects that could not be judged, by the reason.
	unread map[string]int
}

var errEnough = errors.New("the table is at its limit")

// fill reads the API server's table page by page, until it has all the wanted objects or is at a limit.
func (t *tabulator) fill(ctx context.Context) error {
	limited, cancel := context.WithTimeout(ctx, tableTime)
	defer cancel()
	for next := ""; len(t.wanted) > 0; {
		page, err := t.openPage(limited, next)
		if err == nil {
			next, err = t.readPage(limited, page)
			page.Close()
		}
		if errors.Is(err, errEnough) || err != nil && limited.Err() != nil && ctx.Err() == nil {
			t.unread["one table is limited to 5000 objects and "+tableTime.String()] = len(t.wanted)
			return nil
		} else if err != nil || next == "" {
			return err
		}
	}
	return nil
}

// openPage asks with the source's selector, because the watch may lag behind a change of labels.
func (t *tabulator) openPage(ctx context.Context, next string) (io.ReadCloser, error) {
	prefix := path.Join("/apis", t.resource.Group, t.resource.Version)
	if t.resource.Group == "" {
		prefix = path.Join("/api", t.resource.Version)
	}
	namespace := t.newest.Namespace
	request := t.cluster.Clientset.Discovery().RESTClient().Get().AbsPath(prefix).NamespaceIfScoped(namespace, namespace != "").Resource(t.resource.Resource).
		SetHeader("Accept", "application/json;as=Table;v=v1;g=meta.k8s.io").
		Param("includeObject", string(metav1.IncludeObject)).Param("limit", tablePage).Param("continue", next).
		Param("labelSelector", t.choice.Selector().String())
	if t.choice.IsFixed() {
		request.Param("fieldSelector", fields.OneTermEqualSelector("metadata.name", t.newest.Name).String())
	}
	return request.Stream(ctx)
}

// readPage decodes one row at a time, since each holds a whole object. It returns the token of the next page.
func (t *tabulator) readPage(ctx context.Context, page io.Reader) (next string, err error) {
	decoder := json.NewDecoder(page)
	decoder.UseNumber()
	var list metav1.ListMeta
	for _, err = decoder.Token(); err == nil && decoder.More(); {
		var key json.Token
		switch key, err = decoder.Token(); key {
		case nil:
		case "metadata":
			err = decoder.Decode(&list)
		case "columnDefinitions":
			err = decoder.Decode(&t.columns)
		case "rows":
			err = t.readRows(ctx, decoder)
		default:
			err = decoder.Decode(new(json.RawMessage))
		}
	}
	if err == nil {
		_, err = decoder.Token() // More is also false where the reply breaks off.
	}
	return list.Continue, err
}

func (t *tabulator) readRows(ctx context.Context, decoder *json.Decoder) error {
	if start, err := decoder.Token(); start == nil {
		return err
	}
	for decoder.More() {
		var row metav1.TableRow
		if err := decoder.Decode(&row); err != nil {
			return err
		}
		if err := t.readRow(ctx, row); err != nil {
			return err
		}
	}
	_, err := decoder.Token()
	return err
}

func (t *tabulator) readRow(ctx context.Context, row metav1.TableRow) error {
	var watched kubewatch.Meta
	var fetched body
	err := t.cluster.Decode(ctx, row.Object.Raw, func(decoded map[string]any) (err error) {
		object := &unstructured.Unstructured{Object: decoded}
		if watched = t.wanted[object.GetUID()]; watched != nil {
			fetched, _, err = keep(object)
		}
		return err
	})
	if err != nil || watched == nil {
		return err
	}
	if t.examined++; t.examined > tableObjects {
		return errEnough
	}
	if err = t.add(ctx, watched, fetched, row.Cells); ctx.Err() != nil {
		return ctx.Err()
	} else if err != nil {
		t.unread[failure.Explain(err).Message]++
	}
	delete(t.wanted, watched.UID)
	return nil
}

func (t *tabulator) answer() source.Answer {
	var answer source.Answer
	for why, n := range t.unread {
		answer.Gaps = append(answer.Gaps, report.Gap{Reason: report.Incomplete, What: report.Count(n, t.table.Kind) + " left out", Detail: why})
	}
	if t.fields != nil {
		answer.Gaps = append(answer.Gaps, report.Gap{Reason: report.NotChecked, What: "the columns of some " + report.Plural(t.table.Kind),
			Detail: "their McpResource serves only chosen fields; use read_resource"})
	} else {
		for _, column := range t.columns {
			t.table.Columns = xslices.AppendNew(t.table.Columns, column.Name)
		}
	}
	if t.query.Annotation != "" {
		t.table.Columns = append(t.table.Columns, annotationColumn)
	}
	answer.Tables = report.Tables{t.table}
	return answer
}
