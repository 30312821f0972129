// Package diagnose works out what is wrong in a namespace, and what explains one workload, from a
// Snapshot of its objects and the time. It has no client, and states facts rather than guesses.
package diagnose

import (
	"bytes"
	"crypto/x509"
	"encoding/pem"
	"hash/maphash"
	"maps"
	"slices"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	autoscalingv2 "k8s.io/api/autoscaling/v2"
	batchv1 "k8s.io/api/batch/v1"
	corev1 "k8s.io/api/core/v1"
	networkingv1 "k8s.io/api/networking/v1"
	policyv1 "k8s.io/api/policy/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"

	"github.com/mcpres/mcpres/internal/base/times"
	"github.com/mcpres/mcpres/internal/base/xslices"
	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/redact/secrets"
)

// The names of the kinds, as they stand in a Key.
var (
	kindDeployment, kindStatefulSet, kindDaemonSet = kube.Deployment.Name, kube.StatefulSet.Name, kube.DaemonSet.Name
	kindReplicaSet, kindJob, kindPod               = kube.ReplicaSet.Name, kube.Job.Name, kube.Pod.Name
	kindService, kindIngress, kindNetworkPolicy    = kube.Service.Name, kube.Ingress.Name, kube.NetworkPolicy.Name
	kindPVC, kindHPA, kindPDB                      = kube.PersistentVolumeClaim.Name, kube.HorizontalPodAutoscaler.Name, kube.PodDisruptionBudget.Name
	kindQuota, kindLimitRange, kindServiceAccount  = kube.ResourceQuota.Name, kube.LimitRange.Name, kube.ServiceAccount.Name
	kindConfigMap, kindSecret, kindEvent           = kube.ConfigMap.Name, kube.Secret.Name, kube.Event.Name
	kindNode, kindNamespace, kindStorageClass      = kube.Node.Name, kube.Namespace.Name, kube.StorageClass.Name
	kindIngressClass, kindPriorityClass            = kube.IngressClass.Name, kube.PriorityClass.Name
	kindMutatingWebhook, kindValidatingWebhook     = kube.MutatingWebhook.Name, kube.ValidatingWebhook.Name
)

// Key names an object. The Kind of a custom resource is RESOURCE.GROUP, since groups reuse the names
// of kinds.
type Key struct{ Kind, Name string }

func (k Key) String() string { return k.Kind + " " + k.Name }

// Object is the little that diagnosis keeps of a Kubernetes object. It holds no value of a Secret, a
// ConfigMap or an environment variable, and never changes.
type Object struct {
	metav1.TypeMeta
	metav1.ObjectMeta

	// resource is the Kind of a custom resource's Key.
	resource string
	// controller is of any kind. owner is its key, if it is a built-in workload.
	controller kube.Owner
	owner      Key
	// uses are what a pod, or the pods of a workload, are given.
	uses secrets.Uses
	// release is the Helm release that installed it, or of which it is a revision.
	release string
	// written is the last write to anything but the status.
	written    time.Time
	conditions []condition
	refs       []ref

	// At most one of these is set, except in what asWorkload returns.
	workload *workloadFacts
	pod      *podFacts
	data     *dataFacts
	custom   *customFacts
	body     runtime.Object // of a kind that is small and rare, without its metadata
}

type condition struct {
	kind, status, reason string
	message              *message
	since                time.Time
}

// dataFacts are those of a ConfigMap or a Secret.
type dataFacts struct {
	keys []string // sorted
	// digest tells versions of the data apart. It is keyed, and so says nothing of the values.
	digest uint64
	// lastWrite is the last time at which the data may have changed, and changed says that it is known to have.
	lastWrite time.Time
	changed   bool
	// These are of the first certificate in tls.crt, if there is one.
	notBefore, notAfter time.Time
	renewed             bool // by a controller
}

// DeepCopyObject lets a watch hold an Object.
func (o *Object) DeepCopyObject() runtime.Object { return new(*o) }

// Key returns the object's key.
func (o *Object) Key() Key {
	if o.resource != "" {
		return Key{o.resource, o.Name}
	}
	return Key{o.Kind, o.Name}
}

func (o *Object) String() string { return o.Kind + " " + o.shownName() }

func (o *Object) shownName() string {
	if o.Kind == KindRelease {
		return o.release
	}
	return o.Name
}

func (o *Object) created() time.Time { return o.CreationTimestamp.Time }

func (o *Object) condition(kind string) condition {
	c, _ := xslices.Find(o.conditions, func(c condition) bool { return c.kind == kind })
	return c
}

func (c condition) isTrue() bool  { return c.status == string(metav1.ConditionTrue) }
func (c condition) isFalse() bool { return c.status == string(metav1.ConditionFalse) }

func (o *Object) addCondition(kind, status, reason, message string, since metav1.Time) {
	o.conditions = append(o.conditions, condition{kind, status, reason, newMessage(reason, message), since.Time})
}

// Summarize returns what diagnosis keeps of an object of a built-in kind.
func Summarize(kind string, object metav1.Object) *Object {
	o := newObject(kind, object)
	switch from := object.(type) {
	case *corev1.Pod:
		o.fromPod(from)
	case *appsv1.Deployment:
		o.fromDeployment(from)
	case *appsv1.ReplicaSet:
		o.fromReplicaSet(from)
	case *appsv1.StatefulSet:
		o.fromStatefulSet(from)
	case *appsv1.DaemonSet:
		o.fromDaemonSet(from)
	case *batchv1.Job:
		o.fromJob(from)
	case *batchv1.CronJob:
		o.fromCronJob(from)
	case *corev1.ConfigMap:
		o.fromData(from, from.Data, from.BinaryData)
	case *corev1.Secret:
		o.fromSecret(from)
	case *corev1.Service:
		o.body = &corev1.Service{Spec: from.Spec, Status: from.Status}
	case *networkingv1.Ingress:
		o.fromIngress(from)
	case *networkingv1.NetworkPolicy:
		o.body = &networkingv1.NetworkPolicy{Spec: from.Spec}
	case *corev1.PersistentVolumeClaim:
		o.fromPVC(from)
	case *autoscalingv2.HorizontalPodAutoscaler:
		o.fromHPA(from)
	case *policyv1.PodDisruptionBudget:
		o.body = &policyv1.PodDisruptionBudget{Spec: from.Spec, Status: from.Status}
	case *corev1.ResourceQuota:
		o.body = &corev1.ResourceQuota{Status: from.Status}
	case *corev1.LimitRange:
		o.body = &corev1.LimitRange{Spec: from.Spec}
	default:
		o.fromClusterScoped(object)
	}
	return o
}

func newObject(kind string, from metav1.Object) *Object {
	o := &Object{TypeMeta: metav1.TypeMeta{Kind: kind}, ObjectMeta: metav1.ObjectMeta{
		Name: from.GetName(), Namespace: from.GetNamespace(), UID: from.GetUID(), ResourceVersion: from.GetResourceVersion(),
		Generation: from.GetGeneration(), CreationTimestamp: from.GetCreationTimestamp(), Labels: from.GetLabels(),
		DeletionTimestamp: from.GetDeletionTimestamp(), Finalizers: from.GetFinalizers(),
	}}
	o.written = lastWrite(from, func(entry metav1.ManagedFieldsEntry) bool { return entry.Subresource != "status" })
	o.controller, o.release = kube.OwnerOf(from), from.GetAnnotations()[releaseAnnotation]
	if owner, ok := o.controller.BuiltIn(kind); ok {
		o.owner = Key{owner.Name, o.controller.Name}
	}
	return o
}

func lastWrite(object metav1.Object, counts func(metav1.ManagedFieldsEntry) bool) time.Time {
	last := object.GetCreationTimestamp().Time
	for _, entry := range object.GetManagedFields() {
		if entry.Time != nil && counts(entry) {
			last = times.Latest(last, entry.Time.Time)
		}
	}
	return last
}

func (o *Object) fromData(from metav1.Object, text map[string]string, binary map[string][]byte) {
	o.data = &dataFacts{keys: slices.AppendSeq(slices.Collect(maps.Keys(text)), maps.Keys(binary))}
	slices.Sort(o.data.keys)
	for _, key := range o.data.keys {
		o.data.digest = maphash.Comparable(hashSeed, [...]uint64{o.data.digest, hash(key), hash(text[key]), maphash.Bytes(hashSeed, binary[key])})
	}
	// A manager's time moves when it changes any of its fields, even a label.
	o.written = lastWrite(from, func(entry metav1.ManagedFieldsEntry) bool {
		if entry.FieldsV1 == nil {
			return false
		}
		fields := entry.FieldsV1.GetRawBytes()
		return bytes.Contains(fields, []byte(`"f:data"`)) || bytes.Contains(fields, []byte(`Data"`))
	})
	o.data.lastWrite = o.written
}

// following returns the object with what a comparison with its previous version, which may be nil, says
// of its data.
func (o *Object) following(previous *Object) *Object {
	if o.data == nil || previous == nil {
		return o
	}
	if o.ResourceVersion != "" && o.ResourceVersion == previous.ResourceVersion && o.data.digest == previous.data.digest {
		return previous // A new list costs no copy of what has not changed.
	}
	next, data := *o, *o.data
	next.data, data.changed = &data, true
	if data.digest == previous.data.digest {
		data.lastWrite, data.changed = previous.data.lastWrite, previous.data.changed
	} else if !o.written.After(previous.written) {
		// Removing a key moves no manager's time.
		data.lastWrite = time.Now()
	}
	return &next
}

func (o *Object) fromSecret(from *corev1.Secret) {
	o.fromData(from, nil, from.Data)
	if block, _ := pem.Decode(from.Data[corev1.TLSCertKey]); block != nil {
		if certificate, err := x509.ParseCertificate(block.Bytes); err == nil {
			o.data.notBefore, o.data.notAfter = certificate.NotBefore, certificate.NotAfter
			o.data.renewed = o.controller.Name != "" || from.Annotations["cert-manager.io/certificate-name"] != ""
		}
	}
}

func timeOf(t *metav1.Time) time.Time {
	if t == nil {
		return time.Time{}
	}
	return t.Time
}
