package platform

import (
	discoveryv1 "k8s.io/api/discovery/v1"
	"k8s.io/utils/ptr"
)

// Backend is what stands behind a Service.
type Backend struct {
	// Unknown, if set, says why nothing else is known.
	Unknown string
	// Missing means that the Service does not exist, and External that it is of type ExternalName.
	Missing, External bool
	// Ready and NotReady count its endpoints.
	Ready, NotReady int
}

// CountEndpoints returns the Backend of a Service that has these EndpointSlices.
func CountEndpoints(all []discoveryv1.EndpointSlice) (backend Backend) {
	// A dual-stack Service has each pod once for each address type.
	byType := map[discoveryv1.AddressType]Backend{}
	for _, slice := range all {
		counts := byType[slice.AddressType]
		for _, endpoint := range slice.Endpoints {
			if ptr.Deref(endpoint.Conditions.Ready, true) {
				counts.Ready++
			} else if !ptr.Deref(endpoint.Conditions.Terminating, false) {
				counts.NotReady++
			}
		}
		byType[slice.AddressType] = counts
		backend.Ready, backend.NotReady = max(backend.Ready, counts.Ready), max(backend.NotReady, counts.NotReady)
	}
	return backend
}

func (b Backend) isDown() bool { return b.Unknown == "" && !b.External && b.Ready == 0 }
