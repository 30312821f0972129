package registry

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"hash/fnv"
	"slices"
	"sync/atomic"

	"github.com/mcpres/mcpres/internal/resource/content"
)

// Catalog is a snapshot of all that is listed, whoever may see it. It never changes.
type Catalog struct {
	// Sections are in order of namespace.
	Sections []Section
	// Digest is the sum of the sections' digests. Replicas compare it, so it must not change between
	// releases.
	Digest uint64

	built atomic.Bool
	stale chan struct{}
}

// Section is what one namespace lists.
type Section struct {
	Namespace string
	// Items are in order of name.
	Items []Item
	// Digest is the sum of the items' digests.
	Digest uint64
}

// Item is what one McpResource lists.
type Item struct {
	Entry *Entry
	// Template is the declared URI, if it has variables.
	Template Instance
	// Instances are in order of URI. A fixed URI is its own only instance.
	Instances []Instance
	// Digest changes with anything that a list shows of the item.
	Digest uint64
	// Encoding is where the transport keeps what a list shows of the entry itself.
	Encoding *content.Encoding
}

// Add appends an item.
func (s *Section) Add(item Item) {
	s.Items = append(s.Items, item)
	s.Digest += item.Digest
}

// Stale is closed once a newer Catalog may differ.
func (c *Catalog) Stale() <-chan struct{} { return c.stale }

// Catalog returns what is listed now. It is built only when asked for, and shared until it changes.
func (r *Registry) Catalog(ctx context.Context) *Catalog {
	r.poll(ctx)
	if catalog := r.catalog.Load(); catalog != nil && catalog.built.Load() {
		return catalog
	}
	r.catalogMu.Lock()
	defer r.catalogMu.Unlock()
	if catalog := r.catalog.Load(); catalog != nil && catalog.built.Load() {
		return catalog
	}
	catalog, items := r.beginCatalog()
	slices.SortFunc(items, func(a, b Item) int { return CompareKeys(a.Entry.Key, b.Entry.Key) })
	// What a list reads of each item lies side by side, since that of thousands does not fit the processor's cache.
	encodings, fixed := make([]content.Encoding, len(items)), make([]Instance, len(items))
	for i, item := range items {
		if item.Encoding = &encodings[i]; len(item.Instances) == 1 {
			fixed[i], item.Instances = item.Instances[0], fixed[i:i+1:i+1]
		}
		r.finishItem(&item)
		if n, namespace := len(catalog.Sections), item.Entry.Key.Namespace; n == 0 || catalog.Sections[n-1].Namespace != namespace {
			// The sections share the array of items: each is added in the place that it already has.
			catalog.Sections = append(catalog.Sections, Section{Namespace: namespace, Items: items[i:i]})
		}
		catalog.Sections[len(catalog.Sections)-1].Add(item)
		catalog.Digest += item.Digest
	}
	catalog.built.Store(true)
	return catalog
}

// beginCatalog returns the listed entries, and an empty Catalog that any later change makes stale.
func (r *Registry) beginCatalog() (*Catalog, []Item) {
	r.mu.RLock()
	defer r.mu.RUnlock()
	items := make([]Item, 0, len(r.entries))
	for _, e := range r.entries {
		if e.origin != nil && e.claim.rival == nil {
			items = append(items, Item{Entry: e, Instances: e.listing.instances})
		}
	}
	catalog := &Catalog{stale: make(chan struct{})}
	r.catalog.Store(catalog)
	return catalog, items
}

// catalogChanged needs mu, held for writing.
func (r *Registry) catalogChanged() {
	if catalog := r.catalog.Swap(nil); catalog != nil {
		close(catalog.stale)
	}
}

// finishItem leaves out the instances that another McpResource owns, and sets the digest.
func (r *Registry) finishItem(item *Item) {
	e, digest := item.Entry, fnv.New64a()
	text := binary.BigEndian.AppendUint64(make([]byte, 0, 256), e.digest)
	digest.Write(text)
	if !e.Template.Fixed() {
		item.Template = Instance{URI: e.Template.String(), MIMEType: e.MIMEType(nil)}
		foreign := func(instance Instance) bool { return !r.owns(e, instance.URI) }
		if slices.ContainsFunc(item.Instances, foreign) {
			item.Instances = slices.DeleteFunc(slices.Clone(item.Instances), foreign)
		}
		for _, instance := range item.Instances {
			text = append(append(text[:0], ' '), instance.URI...)
			text = append(append(text, ' '), instance.MIMEType...)
			digest.Write(text)
		}
	}
	item.Digest = digest.Sum64()
}

// digestOf digests what a list shows of the entry itself.
func digestOf(e *Entry) (uint64, error) {
	digest := fnv.New64a()
	out := json.NewEncoder(digest)
	if err := out.Encode([]string{e.Name, e.Template.String(), e.Spec.Title, e.Description(), e.MIMEType(nil)}); err != nil {
		return 0, err
	}
	err := out.Encode(e.Spec.Annotations)
	return digest.Sum64(), err
}
