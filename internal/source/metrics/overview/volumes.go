package overview

import (
	"maps"
	"slices"

	"github.com/mcpres/mcpres/internal/kube"
	"github.com/mcpres/mcpres/internal/report"
	"github.com/mcpres/mcpres/internal/source/metrics/series"
)

const volumeLabel = "persistentvolumeclaim"

// mounted returns the PVCs of the running pods, which are the only ones that a kubelet measures.
func (b *builder) mounted() map[string]bool {
	names := map[string]bool{}
	for _, w := range b.Workloads {
		for _, pod := range w.Pods {
			for _, name := range pod.Volumes {
				if pod.Running {
					names[name] = true
				}
			}
		}
	}
	return names
}

func (b *builder) volumes() {
	byName := func(signal Signal) map[string]series.Points {
		points := map[string]series.Points{}
		for _, s := range b.Series[signal] {
			points[s.Labels[volumeLabel]] = s.Points.Finite()
		}
		return points
	}
	allUsed, allFree := byName(VolumeUsed), byName(VolumeFree)
	for _, name := range slices.Sorted(maps.Keys(b.mounted())) {
		object := b.object(kube.PersistentVolumeClaim.Name, name)
		used, free := b.now(allUsed[name]), b.now(allFree[name])
		b.expect(VolumeUsed, used != nil, object.Name, noVolumeStats)
		if used != nil {
			b.expect(VolumeFree, free != nil, object.Name, noVolumeStats)
		}
		if used == nil || free == nil || *used+*free <= 0 {
			continue
		}
		// The blocks that a file system reserves are of no use to a pod, so they are not counted.
		capacity := *used + *free
		b.Metrics.Volumes = append(b.Metrics.Volumes, report.VolumeMetrics{Name: object.Name, Used: *used, Capacity: capacity, Shift: b.shift(allUsed[name])})
		if finding := volumeFinding(allUsed[name], capacity, b.Window); finding != nil {
			b.add(object, finding)
			b.Figures.Plots = append(b.Figures.Plots, b.plot(report.Plot{Object: object, Name: "Used", Unit: report.UnitBytes, Limit: capacity}, allUsed[name])...)
		}
	}
}
