package object

import (
	"context"
	"crypto/rand"
	"fmt"
	"reflect"
	"slices"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/client-go/kubernetes/scheme"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/base/recovery"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/redact/scrub"
	"github.com/mcpres/mcpres/internal/redact/secrets"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/internal/choice"
)

const parallelFetches = 8

// objects is the source for one resource.
type objects struct {
	builder

	// id tells this source's rendered items from those of others, in the shared cache.
	id           string
	resource     schema.GroupVersionResource
	choice       *choice.Choice[kubewatch.Meta]
	bodies       kubewatch.Part[body]
	pathsChecked atomic.Bool
}

// body is what McpResources share of an object.
type body struct {
	// json has been through scrub.Embedded. As text it takes a fraction of the memory.
	json []byte
	// uses are what the pod specs in it are given.
	uses []secrets.Uses
	// outputSince is when the first container started whose output it holds, or nil.
	outputSince *time.Time
	version     string
}

func keep(object *unstructured.Unstructured) (kept body, size int, err error) {
	scrub.Embedded(object.Object)
	kept.uses, kept.outputSince, kept.version = usesOf(object.Object), outputSince(object), object.GetResourceVersion()
	kept.json, err = object.MarshalJSON()
	return kept, cap(kept.json), err
}

// open follows the objects of a resource in a namespace, which is "" for a cluster-scoped one.
func (b builder) open(ctx context.Context, kind kubewatch.Kind[kubewatch.Meta], bodies kubewatch.Part[body], namespace string) (*objects, error) {
	ref, scoped := b.spec.Source.Object, b.spec
	scoped.Namespace = namespace
	chosen, err := choice.Open(ctx, b.cluster, kind, scoped, "object", ref.Name, ref.Selector)
	if err != nil {
		return nil, err
	}
	return &objects{builder: b, id: rand.Text(), resource: kind.Resource, choice: chosen, bodies: bodies}, nil
}

func (s *objects) Read(ctx context.Context, params source.Params) (source.Content, error) {
	if s.spec.Source.Object.Name == "" {
		return s.readAll(ctx)
	}
	object, err := s.choice.Get(ctx, params)
	if err != nil {
		return source.Content{}, err
	}
	return s.render(ctx, object, object)
}

func (s *objects) List(ctx context.Context) ([]source.Params, error) {
	instances, err := s.choice.List(ctx)
	if err != nil {
		return nil, err
	}
	if len(instances) > 0 {
		if err := s.checkPaths(ctx, instances[0].Object); err != nil {
			return nil, err
		}
	}
	if s.spec.Source.Object.Name == "" {
		return source.Single(), nil
	}
	return choice.Params(instances), nil
}

func (s *objects) Watch(ctx context.Context, scope source.Scope, changed func()) {
	if !scope.Subscribed {
		s.choice.OnChange(ctx, changed)
	}
}

func (s *objects) MIMEType(source.Params) string { return source.YAML }

// checkPaths looks in one object for a path of fields that is misspelt, and not merely unset. Once it
// has found none, it does not look again.
func (s *objects) checkPaths(ctx context.Context, object kubewatch.Meta) error {
	if s.fields == nil || s.pathsChecked.Load() {
		return nil
	}
	fetched, err := choice.Fetch(ctx, s.choice, s.bodies, object)
	if failure.IsMissing(err) {
		return nil // The watch is about to report it.
	} else if err != nil {
		return err
	}
	err = s.cluster.Decode(ctx, fetched.json, func(decoded map[string]any) error {
		kind := (&unstructured.Unstructured{Object: decoded}).GroupVersionKind()
		builtIn, _ := scheme.Scheme.New(kind)
		// Of another kind we know only this object. That is enough if it is the only one, and has none of the paths.
		hopeless := builtIn == nil && s.choice.IsFixed() && len(s.fields.Object(decoded)) == 0
		for _, path := range s.fields.Missing(decoded) {
			if hopeless || builtIn != nil && !path.Fits(reflect.TypeOf(builtIn)) {
				return failure.Errorf(v1alpha1.ReasonKeyNotFound, "spec.source.object.fields: the %s has no field %s; check its spelling and letter case", kind.Kind, path)
			}
		}
		return nil
	})
	s.pathsChecked.Store(err == nil)
	return err
}

// readAll renders the selector's objects as a List, and stops fetching once that is too large.
func (s *objects) readAll(ctx context.Context) (source.Content, error) {
	instances, err := s.choice.List(ctx)
	if err != nil {
		return source.Content{}, err
	}
	items, newest := make([]source.Content, len(instances)), newestOf(instances)
	var size atomic.Int64
	if err := recovery.Each(ctx, len(items), parallelFetches, func(ctx context.Context, i int) (err error) {
		if items[i], err = s.item(ctx, instances[i].Object, newest); err == nil && size.Add(int64(len(items[i].Data))) > int64(s.spec.Limit) {
			err = failure.Errorf(failure.ReasonTooLarge,
				"the %d objects are together over the maxSize of %d bytes; narrow the selector, set fields or raise maxSize", len(items), s.spec.Limit)
		}
		return err
	}); err != nil {
		return source.Content{}, s.cluster.Explain(err, s.resource.GroupResource(), s.spec.Namespace)
	}
	return renderList(items), nil
}

// newestOf returns the object that changed last, or nil.
func newestOf(instances []choice.Instance[kubewatch.Meta]) (newest kubewatch.Meta) {
	for _, instance := range instances {
		if newest == nil || kubewatch.IsNewer(instance.Object, newest) {
			newest = instance.Object
		}
	}
	return newest
}

// item renders an object as an entry of a list, once per version. One that has just been deleted is
// left out.
func (s *objects) item(ctx context.Context, object, newest kubewatch.Meta) (source.Content, error) {
	inputs := object.ObjectMeta
	inputs.ResourceVersion = fmt.Sprint(object.ResourceVersion, " ", s.spec.Secrets.Changes())
	item, err := kubewatch.Derived(s.resource, s.id, func(ctx context.Context) (source.Content, int, error) {
		item, err := s.render(ctx, object, newest)
		return item, len(item.Data), err
	}).Of(ctx, s.cluster, &inputs)
	if failure.IsMissing(err) {
		return source.Content{}, nil
	}
	return item, err
}

func (s *objects) render(ctx context.Context, object, newest kubewatch.Meta) (source.Content, error) {
	fetched, err := choice.Fetch(ctx, s.choice, s.bodies, object)
	if err != nil {
		return source.Content{}, err
	}
	return s.renderBody(ctx, fetched, object, newest)
}

// renderBody writes the chosen fields of an object. Hiding comes first, so that no path gets around it.
func (s *objects) renderBody(ctx context.Context, fetched body, object, newest kubewatch.Meta) (content source.Content, err error) {
	r, err := s.redactorsFor(ctx, fetched, object, newest)
	if err != nil {
		return source.Content{}, err
	}
	notes := r.notes
	err = s.cluster.Decode(ctx, fetched.json, func(decoded map[string]any) (err error) {
		hideOutput(decoded, r.output, s.omitsLogs())
		hide(decoded, r.known, s.spec.Redact != nil && s.spec.Redact.Env == v1alpha1.EnvSensitive)
		var kept any = s.fields.Object(decoded)
		if s.spec.Source.Object.Name == "" {
			kept = []any{kept}
		} else {
			for _, path := range s.fields.Missing(decoded) {
				notes = append(notes, "No value at "+path.String())
			}
		}
		content, err = render(ctx, s.spec, r.known, notes, kept)
		return err
	})
	return content, err
}

func (s *objects) omitsLogs() bool {
	return slices.Contains(s.spec.Source.Object.Omit, v1alpha1.PartLogs)
}
