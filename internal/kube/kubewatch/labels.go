package kubewatch

import (
	"hash/maphash"
	"maps"
	"sync/atomic"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
)

// maxSharedLabels bounds the size of each set that labelSets holds on to.
const maxSharedLabels = 16

var labelSeed = maphash.MakeSeed()

// labelSets are the labels of recent objects, by their hash. The pods of a workload have the same ones,
// which are often the largest part of what a view keeps.
type labelSets [4096]atomic.Pointer[map[string]string]

// share gives an object that nothing else has seen yet the map of an earlier one with equal labels.
func (l *labelSets) share(object Object) {
	if _, holdsNoMap := object.(*unstructured.Unstructured); holdsNoMap {
		return
	}
	labels := object.GetLabels()
	if len(labels) == 0 || len(labels) > maxSharedLabels {
		return
	}
	var hash uint64
	for key, value := range labels {
		hash += maphash.Comparable(labelSeed, [2]string{key, value})
	}
	slot := &l[hash%uint64(len(l))]
	if earlier := slot.Load(); earlier != nil && maps.Equal(*earlier, labels) {
		object.SetLabels(*earlier)
	} else {
		slot.Store(&labels)
	}
}
