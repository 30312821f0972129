// Package configmap serves the keys of ConfigMaps.
package configmap

import (
	"context"
	"encoding/base64"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
	"github.com/mcpres/mcpres/internal/source"
	"github.com/mcpres/mcpres/internal/source/internal/choice"
)

// Kind returns the configMap kind of source.
func Kind(cluster *kubewatch.Cluster) source.Kind {
	return source.Kind{New: func(ctx context.Context, spec source.Spec) (source.Source, error) {
		ref := spec.Source.ConfigMap
		key, err := spec.Field("configMap.key", ref.Key)
		if err != nil {
			return nil, err
		}
		objects, err := choice.Open(ctx, cluster, kubewatch.ConfigMaps, spec, "configMap", ref.Name, ref.Selector)
		return &configMaps{spec: spec, choice: objects, key: key}, err
	}}
}

type configMaps struct {
	spec   source.Spec
	choice *choice.Choice[kubewatch.Meta]
	key    source.Field
}

// values are a ConfigMap's data and binaryData together, in order of key. No key is in both. It is not
// a map, because the smallest takes over 300 bytes.
type values []value

type value struct{ key, data string }

// body is what is fetched of a ConfigMap. It may be of a later version than the watch has.
type body struct {
	values  values
	version string
}

var bodies = kubewatch.ConfigMapPart(func(configMap *corev1.ConfigMap) (body, int, error) {
	data := make(values, 0, len(configMap.Data)+len(configMap.BinaryData))
	for key, text := range configMap.Data {
		data = append(data, value{key, text})
	}
	for key, binary := range configMap.BinaryData {
		data = append(data, value{key, string(binary)})
	}
	slices.SortFunc(data, func(a, b value) int { return strings.Compare(a.key, b.key) })
	return body{data, configMap.ResourceVersion}, configMap.Size(), nil
})

func (s *configMaps) Read(ctx context.Context, params source.Params) (source.Content, error) {
	object, err := s.choice.Get(ctx, params)
	if err != nil {
		return source.Content{}, err
	}
	fetched, err := choice.Fetch(ctx, s.choice, bodies, object)
	if err != nil {
		return source.Content{}, err
	}
	data, quoted := fetched.values, &metav1.PartialObjectMetadata{ObjectMeta: metav1.ObjectMeta{ResourceVersion: fetched.version}}
	var content source.Content
	switch {
	case s.spec.View == v1alpha1.ViewIndex:
		content, err = index(data)
	case s.spec.Source.ConfigMap.Key == "":
		content, err = s.whole(ctx, data, quoted)
	default:
		content, err = s.one(object, data, s.key.Expand(params))
	}
	content.MaxAge, content.Quoted = source.UntilChanged, []metav1.Object{quoted}
	return content, err
}

func (s *configMaps) List(ctx context.Context) ([]source.Params, error) {
	instances, err := s.choice.List(ctx)
	if err != nil {
		return nil, err
	}
	ref := s.spec.Source.ConfigMap
	var list []source.Params
	for _, instance := range instances {
		if ref.Key == "" {
			list = append(list, instance.Params)
			continue
		}
		fetched, err := choice.Fetch(ctx, s.choice, bodies, instance.Object)
		if failure.IsMissing(err) {
			continue
		} else if err != nil {
			return nil, err
		}
		if key := s.key.Fixed(); key != "" {
			if _, err := s.one(instance.Object, fetched.values, key); err == nil {
				list = append(list, instance.Params)
			} else if len(instance.Params) == 0 {
				return nil, err
			}
			continue
		}
		for _, v := range fetched.values {
			if params, ok := s.key.Match(v.key, instance.Params); ok {
				list = append(list, params)
			}
		}
	}
	return list, nil
}

func (s *configMaps) Watch(ctx context.Context, scope source.Scope, changed func()) {
	if !scope.Subscribed {
		s.choice.OnChange(ctx, changed)
	}
}

func (s *configMaps) MIMEType(params source.Params) string {
	if s.spec.Source.ConfigMap.Key == "" {
		return source.JSON
	}
	return source.TypeByName(s.key.Expand(params))
}

func (s *configMaps) one(object kubewatch.Meta, data values, key string) (source.Content, error) {
	for _, name := range []string{key, s.spec.Source.ConfigMap.Fallback} {
		if i, ok := slices.BinarySearchFunc(data, name, func(v value, name string) int { return strings.Compare(v.key, name) }); ok {
			return source.Content{Data: data[i].data, Name: name}, nil
		}
	}
	return source.Content{}, failure.Errorf(v1alpha1.ReasonKeyNotFound, "ConfigMap %q has no key %q; add it or correct the key", object.Name, key)
}

// whole renders every key as one JSON object. Each value is redacted first as the document that it
// is, since patterns would not find their lines once those are escaped. The central pass over the
// result then catches keys such as "password".
func (s *configMaps) whole(ctx context.Context, data values, quoted metav1.Object) (source.Content, error) {
	redaction, err := s.spec.Secrets.Redactor(ctx, s.spec.Redactor, quoted)
	if err != nil {
		return source.Content{}, err
	}
	content := source.Content{MIMEType: source.JSON}
	object := make(map[string]string, len(data))
	for _, v := range data {
		shown, err := source.Redact(ctx, redaction.Redactor, source.Content{Data: v.data, MIMEType: source.TypeOf(v.key, v.data)})
		if err != nil {
			return source.Content{}, failure.Errorf(failure.Explain(err).Reason, "key %q: %v", v.key, err)
		}
		if object[v.key] = shown.Data; !source.IsText(shown.Data) {
			object[v.key] = "data:" + shown.MIMEType + ";base64," + base64.StdEncoding.EncodeToString([]byte(shown.Data))
		}
		content.Redactions += shown.Redactions
	}
	content.Data, err = source.MarshalJSON(object)
	return content, err
}

func index(data values) (source.Content, error) {
	entries := make([]source.IndexEntry, 0, len(data))
	for _, v := range data {
		entries = append(entries, source.IndexEntry{Name: v.key, Size: int64(len(v.data)), MIMEType: source.TypeOf(v.key, v.data)})
	}
	return source.Index(entries)
}
