package history

import (
	"bytes"
	"cmp"
	"compress/gzip"
	"encoding/json"
	"io"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/mcpres/mcpres/api/v1alpha1"
	"github.com/mcpres/mcpres/internal/base/failure"
	"github.com/mcpres/mcpres/internal/diagnose/history/diff"
	"github.com/mcpres/mcpres/internal/report"
)

const (
	// format is the version of what is stored. Every later release must read every earlier format:
	// testdata has a sample of each.
	format = 1
	// maxUnpacked is more than this release ever writes.
	maxUnpacked = 64 << 20
	// storedValues is the most of the objects' fields, in bytes of memory, that a baseline is tried with.
	storedValues = 4 << 20
)

// record is a history and its baseline as they are stored, each as JSON in gzip.
type record struct {
	Format   int    `json:"format"`
	History  []byte `json:"history"`
	Baseline []byte `json:"baseline"`

	// name is for messages. version is the Store's, and is "" for a record that it does not have yet.
	name, version string
}

// encode makes a record of at most room.stored bytes. It drops entries from h if they take over half.
// Of the baseline it gives up the fields of the largest objects first, and then whole resources.
func encode(h *history, b *baseline, now time.Time, room sizes) record {
	r := record{Format: format}
	for size := room.entries; r.History == nil || len(r.History) > room.stored/2 && size > 0; size /= 2 {
		h.trim(now, size)
		r.History = pack(h)
	}
	kept := baseline{Objects: maps.Clone(b.Objects), Ends: b.Ends, Problems: b.Problems}
	for r.Baseline = kept.packInto(room.stored - len(r.History)); r.Baseline == nil; r.Baseline = kept.packInto(room.stored - len(r.History)) {
		kept.dropLargestResource()
	}
	return r
}

// packInto packs a copy with as many of the fields as fit into room, or returns nil if few would.
func (b *baseline) packInto(room int) []byte {
	fitted := baseline{Objects: map[string]map[string]*diff.Snapshot{}, Ends: b.Ends, Problems: b.Problems}
	for resource, objects := range b.Objects {
		fitted.Objects[resource] = maps.Clone(objects)
	}
	for size := fitted.dropFields(storedValues); ; size = fitted.dropFields(size / 4) {
		if packed := pack(&fitted); len(packed) <= room || len(b.Objects) == 0 {
			return packed
		} else if size <= max(room, 0)/4 {
			return nil
		}
	}
}

// dropFields makes the largest objects bare until the fields of the rest fit, and returns their size.
func (b *baseline) dropFields(room int) (size int) {
	type sized struct {
		among map[string]*diff.Snapshot
		id    string
		size  int
	}
	var all []sized
	for _, objects := range b.Objects {
		for id, object := range objects {
			all = append(all, sized{objects, id, object.Size()})
			size += all[len(all)-1].size
		}
	}
	if size <= room {
		return size
	}
	slices.SortFunc(all, func(a, b sized) int { return cmp.Compare(b.size, a.size) })
	for ; size > room; all = all[1:] {
		largest := all[0]
		largest.among[largest.id] = largest.among[largest.id].WithoutFields()
		size -= largest.size
	}
	return size
}

func (b *baseline) dropLargestResource() {
	count := func(resource string) int {
		if resource == pods {
			return len(b.Objects[pods]) + len(b.Ends)
		}
		return len(b.Objects[resource])
	}
	largest := slices.MaxFunc(slices.Sorted(maps.Keys(b.Objects)), func(x, y string) int { return count(x) - count(y) })
	if delete(b.Objects, largest); largest == pods {
		b.Ends = nil
	}
}

// zippers are reused, because each takes over a megabyte.
var zippers = sync.Pool{New: func() any {
	zipper, _ := gzip.NewWriterLevel(nil, gzip.BestSpeed) // The level is valid.
	return zipper
}}

func pack[T any](value *T) []byte {
	var out bytes.Buffer
	zipped := zippers.Get().(*gzip.Writer)
	defer zippers.Put(zipped)
	zipped.Reset(&out)
	// Nothing here can fail: the types always encode, and a Buffer takes all.
	_ = json.NewEncoder(zipped).Encode(value)
	_ = zipped.Close()
	return out.Bytes()
}

func unpack[T any](r record, packed []byte) (value *T, size int, err error) {
	if r.Format > format {
		return nil, 0, failure.Errorf(v1alpha1.ReasonStorageUnreadable,
			"%s has format %d, which a newer mcpres wrote, and is left alone; upgrade mcpres, or delete it to begin a new history", r.name, r.Format)
	}
	zipped, err := gzip.NewReader(bytes.NewReader(packed))
	if err != nil || r.Format != format {
		return nil, 0, r.damaged()
	}
	data, err := io.ReadAll(io.LimitReader(zipped, maxUnpacked))
	if err != nil || json.Unmarshal(data, &value) != nil || value == nil {
		return nil, 0, r.damaged()
	}
	return value, len(data), nil
}

func (r record) damaged() error {
	return failure.Errorf(v1alpha1.ReasonStorageUnreadable, "%s is damaged, and is left alone; delete it to begin a new history", r.name)
}

// history returns the record's history, and the size of its JSON.
func (r record) history() (*history, int, error) {
	h, size, err := unpack[history](r, r.History)
	if err == nil && slices.ContainsFunc(h.Entries, func(e entry) bool { return e.Action == report.Ended && e.End == nil }) {
		return nil, 0, r.damaged()
	}
	if err == nil {
		// A leader of an earlier release keeps the entries of extras, but not what they say.
		h.Entries = slices.DeleteFunc(h.Entries, func(e entry) bool {
			return (e.Resource == releases) != (e.Release != nil) || (e.Resource == problems) != (e.Problem != nil)
		})
	}
	return h, size, err
}

func (r record) decode() (*history, *baseline, error) {
	h, _, err := r.history()
	if err != nil {
		return nil, nil, err
	}
	b, _, err := unpack[baseline](r, r.Baseline)
	if err != nil {
		return nil, nil, err
	}
	for _, objects := range b.Objects {
		if objects == nil || slices.Contains(slices.Collect(maps.Values(objects)), nil) {
			return nil, nil, r.damaged()
		}
	}
	return h, b, nil
}
