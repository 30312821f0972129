package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"time"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
)

// unrecorded are the fields that no check reads, and that would describe the machine or only take room.
var unrecorded = [][]string{
	{"metadata", "resourceVersion"}, {"metadata", "namespace"}, {"source"},
	{"status", "addresses"}, {"status", "images"}, {"status", "nodeInfo"}, {"status", "hostIP"}, {"status", "hostIPs"},
}

// record writes an incident's objects into dir, unless that is "", as a golden file of internal/diagnose
// that has no answers yet.
func record(ctx context.Context, c client.Client, i *incident, dir string) error {
	if dir == "" || !i.isCompared() {
		return nil
	}
	var manifests []string
	for _, kind := range append(kube.With(kube.Diagnosed), kube.Node, kube.Namespace, kube.StorageClass) {
		list := &unstructured.UnstructuredList{}
		list.SetGroupVersionKind(kind.Resource.GroupVersion().WithKind(kind.Name + "List"))
		if err := c.List(ctx, list, client.InNamespace(i.namespace)); err != nil {
			return err
		}
		for _, object := range list.Items {
			if kind == kube.Namespace && object.GetName() != i.namespace || object.GetName() == "kube-root-ca.crt" {
				continue
			}
			for _, path := range unrecorded {
				unstructured.RemoveNestedField(object.Object, path...)
			}
			if kind != kube.ConfigMap && kind != kube.Secret {
				object.SetManagedFields(nil)
			}
			manifest, err := object.MarshalJSON()
			if err != nil {
				return err
			}
			manifests = append(manifests, strings.ReplaceAll(string(manifest), i.namespace, "shop"))
		}
	}
	kindName, name, _ := strings.Cut(i.Complaint, "/")
	kind, _ := kube.Workloads.Find(kindName)
	text := fmt.Sprintf("=== %s\n# now: %s\n%s--> problems\n--> view %s %s\n", i.Name, report.Time(time.Now()), strings.Join(manifests, "---\n"), kind.Name, name)
	return errors.Join(os.MkdirAll(dir, 0o755), os.WriteFile(filepath.Join(dir, i.Name+".txt"), []byte(text), 0o644))
}
