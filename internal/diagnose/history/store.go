package history

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/client-go/dynamic"
	"k8s.io/utils/ptr"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/kube/kubewatch"
)

// freshTimeout is how long a read waits to hear of a newer history than the watch has.
const freshTimeout = 2 * time.Second

// errOutdated is the result of writing over a version that is no longer the stored one.
var errOutdated = errors.New("the stored history has changed")

// Store keeps one record for each namespace. Its errors are errOutdated or *failure.Error.
type Store interface {
	// load returns a record without a version if there is none.
	load(ctx context.Context, namespace string) (record, error)
	// save and remove act only if the record's version is the stored one. save returns the new one.
	save(ctx context.Context, namespace string, r record) (version string, err error)
	remove(ctx context.Context, namespace string, r record) error
	namespaces(ctx context.Context) ([]string, error)
	// declared returns the changes McpResources that the namespace has at this moment. known is the
	// answer of a watch, which may lag.
	declared(ctx context.Context, namespace string, known []types.UID) ([]types.UID, error)
	// hasLeader reports whether some replica is known to hold the Lease. It has one caller at a time.
	hasLeader(ctx context.Context) bool
	// follow returns at once, and until ctx ends calls changed after the namespace's record changes.
	follow(ctx context.Context, namespace string, changed func()) followed
}

// followed is a namespace's record as a watch shows it, which may lag.
type followed interface {
	// version is "" if there is no record.
	version(ctx context.Context) (string, error)
	// history must not be changed, and is nil if there is none. Unless fresh is set, which makes up for
	// the lag, it asks the API server nothing while the history is unchanged.
	history(ctx context.Context, fresh bool) (*history, error)
}

var (
	histories    = kubewatch.Metadata(v1alpha1.GroupVersion.WithResource("mcphistories"), "McpHistory")
	mcpResources = v1alpha1.GroupVersion.WithResource("mcpresources")
)

// InCluster stores each namespace's history in an McpHistory beside the Lease, named after the two.
func InCluster(cluster *kubewatch.Cluster, lease types.NamespacedName) Store {
	return &clusterStore{
		cluster: cluster, lease: lease.Name, home: lease.Namespace, prefix: lease.Name + ".",
		objects: cluster.Dynamic.Resource(histories.Resource).Namespace(lease.Namespace),
	}
}

type clusterStore struct {
	cluster             *kubewatch.Cluster
	objects             dynamic.ResourceInterface
	lease, home, prefix string
	// leaseExpires is as of the API server's last answer.
	leaseExpires time.Time
}

func (s *clusterStore) hasLeader(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, freshTimeout)
	defer cancel()
	lease, err := s.cluster.Clientset.CoordinationV1().Leases(s.home).Get(ctx, s.lease, metav1.GetOptions{})
	if err == nil || apierrors.IsNotFound(err) {
		s.leaseExpires = time.Time{}
	}
	if err == nil && ptr.Deref(lease.Spec.HolderIdentity, "") != "" && lease.Spec.RenewTime != nil {
		s.leaseExpires = lease.Spec.RenewTime.Add(time.Duration(ptr.Deref(lease.Spec.LeaseDurationSeconds, 0)) * time.Second)
	}
	return time.Now().Before(s.leaseExpires)
}

func recordOf(object *unstructured.Unstructured) record {
	var r record
	if data, err := object.MarshalJSON(); err != nil || json.Unmarshal(data, &r) != nil {
		r = record{} // which reads as damaged
	}
	r.name, r.version = fmt.Sprintf("McpHistory %s in namespace %s", object.GetName(), object.GetNamespace()), object.GetResourceVersion()
	return r
}

func (s *clusterStore) load(ctx context.Context, namespace string) (record, error) {
	object, err := s.objects.Get(ctx, s.prefix+namespace, metav1.GetOptions{})
	if apierrors.IsNotFound(err) {
		return record{}, nil
	} else if err != nil {
		return record{}, s.explain(err)
	}
	return recordOf(object), nil
}

func (s *clusterStore) save(ctx context.Context, namespace string, r record) (string, error) {
	object := &unstructured.Unstructured{Object: map[string]any{"format": r.Format, "history": r.History, "baseline": r.Baseline}}
	object.SetGroupVersionKind(v1alpha1.GroupVersion.WithKind(histories.Noun))
	object.SetName(s.prefix + namespace)
	object.SetResourceVersion(r.version)
	var err error
	if r.version == "" {
		object, err = s.objects.Create(ctx, object, metav1.CreateOptions{})
	} else if object, err = s.objects.Update(ctx, object, metav1.UpdateOptions{}); apierrors.IsNotFound(err) {
		return "", errOutdated
	}
	if err != nil {
		return "", s.explain(err)
	}
	return object.GetResourceVersion(), nil
}

func (s *clusterStore) remove(ctx context.Context, namespace string, r record) error {
	err := s.objects.Delete(ctx, s.prefix+namespace, *metav1.NewRVDeletionPrecondition(r.version))
	if err == nil || apierrors.IsNotFound(err) {
		return nil
	}
	return s.explain(err)
}

func (s *clusterStore) namespaces(ctx context.Context) ([]string, error) {
	list, err := s.cluster.Metadata.Resource(histories.Resource).Namespace(s.home).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, s.explain(err)
	}
	var namespaces []string
	for _, object := range list.Items {
		// A name with a further dot belongs to an installation whose Lease has a longer name.
		if namespace, ours := strings.CutPrefix(object.Name, s.prefix); ours && !strings.Contains(namespace, ".") {
			namespaces = append(namespaces, namespace)
		}
	}
	return namespaces, nil
}

func (s *clusterStore) declared(ctx context.Context, namespace string, _ []types.UID) ([]types.UID, error) {
	list, err := s.cluster.Dynamic.Resource(mcpResources).Namespace(namespace).List(ctx, metav1.ListOptions{})
	if err != nil {
		return nil, s.cluster.Explain(err, mcpResources.GroupResource(), namespace)
	}
	var uids []types.UID
	for _, resource := range list.Items {
		if _, found, _ := unstructured.NestedFieldNoCopy(resource.Object, "spec", "source", string(v1alpha1.SourceTypeChanges)); found {
			uids = append(uids, resource.GetUID())
		}
	}
	return uids, nil
}

// decoded is cached with its failure, so that a damaged object is not fetched for every read.
type decoded struct {
	history *history
	err     error
}

var decodedHistory = kubewatch.UnstructuredPart(histories.Resource, func(object *unstructured.Unstructured) (decoded, int, error) {
	const memoryPerByte = 3
	h, size, err := recordOf(object).history()
	return decoded{h, err}, memoryPerByte * size, nil
})

func (s *clusterStore) follow(ctx context.Context, namespace string, changed func()) followed {
	f := clusterRecord{store: s, name: s.prefix + namespace, watched: kubewatch.Open(ctx, s.cluster, histories, s.home)}
	f.watched.OnChange(ctx, f.name, nil, changed)
	return f
}

type clusterRecord struct {
	store   *clusterStore
	name    string
	watched kubewatch.Set[kubewatch.Meta]
}

func (f clusterRecord) version(ctx context.Context) (string, error) {
	object, err := f.watched.Get(ctx, f.name)
	if err != nil {
		return "", f.explain(err)
	}
	return object.ResourceVersion, nil
}

func (f clusterRecord) history(ctx context.Context, fresh bool) (*history, error) {
	cluster := f.store.cluster
	object, err := f.watched.Get(ctx, f.name)
	if fresh {
		request, cancel := context.WithTimeout(ctx, freshTimeout)
		defer cancel()
		// Through an outage, the watch's answer stands.
		if live, liveErr := cluster.Metadata.Resource(histories.Resource).Namespace(f.store.home).Get(request, f.name, metav1.GetOptions{}); liveErr == nil {
			object, err = live, nil
		}
	}
	if err != nil {
		return nil, f.explain(err)
	}
	found, err := decodedHistory.Of(ctx, cluster, object)
	if err != nil {
		return nil, f.explain(err)
	}
	return found.history, found.err
}

// explain takes a failure of the watch. That there is no record is none.
func (f clusterRecord) explain(err error) error {
	switch {
	case failure.IsMissing(err):
		return nil
	case failure.Explain(err).Reason == v1alpha1.ReasonForbidden:
		return f.store.forbidden()
	}
	return err
}

func (s *clusterStore) explain(err error) error {
	switch {
	case apierrors.IsConflict(err), apierrors.IsAlreadyExists(err):
		return errOutdated
	case apierrors.IsForbidden(err):
		return s.forbidden()
	case apierrors.IsNotFound(err):
		return failure.Errorf(v1alpha1.ReasonStorageFailed, "the CRD %s or the namespace %s is missing; upgrade the chart with its CRDs", histories.Resource.GroupResource(), s.home)
	}
	return failure.Errorf(v1alpha1.ReasonStorageFailed, "the API server did not answer, or refused, a request for an McpHistory in namespace %s; it is tried again", s.home)
}

func (s *clusterStore) forbidden() error {
	return failure.Errorf(v1alpha1.ReasonStorageFailed,
		"RBAC, a quota or a policy keeps mcpres from %s in namespace %s; its ServiceAccount needs get, list, watch, create, update and delete",
		histories.Resource.GroupResource(), s.home)
}
