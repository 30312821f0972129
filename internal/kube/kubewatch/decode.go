package kubewatch

import (
	"context"

	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/schema"
	"k8s.io/apimachinery/pkg/util/json"
	"k8s.io/client-go/rest"
)

// largeJSON is the size from which objects are decoded one at a time.
const largeJSON = 64 << 10

// Decode calls use with a decoded JSON object. That can take fifty times the memory of its text, so
// large ones take turns, and use must not wait for anything.
func (c *Cluster) Decode(ctx context.Context, text []byte, use func(object map[string]any) error) error {
	if len(text) > largeJSON {
		if err := c.decoding.Acquire(ctx, 1); err != nil {
			return err
		}
		defer c.decoding.Release(1)
	}
	var object map[string]any
	if err := json.Unmarshal(text, &object); err != nil {
		return err
	}
	return use(object)
}

// getJSON begins a request for a resource, whose reply the dynamic client would decode at once.
func (c *Cluster) getJSON(resource schema.GroupVersionResource, namespace string) *rest.Request {
	return locate(c.Clientset.Discovery().RESTClient().Get(), resource, namespace).SetHeader("Accept", runtime.ContentTypeJSON)
}
