package diagnose

import (
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
)

// Snapshot is the indexed objects of one namespace, and the cluster-scoped ones that it may see.
//
// Whatever is worked out from it notes the topics that it read, and is told when one of them
// changes. That keeps the cost of a change from growing with the namespace.
//
// Neither a Snapshot nor anything that reads one is safe for concurrent use.
type Snapshot struct {
	namespace string
	// kinds has each kind that is watched, with the reason why it cannot be read, or "".
	kinds    map[string]string
	objects  map[Key]*Object
	index    map[topic][]*Object // in no order
	events   map[topic][]*eventFacts
	trackers map[topic][]*Tracker
}

// topic is a question that a Snapshot answers.
type topic struct {
	by   relation
	a, b string
	// depth is set only among the trackers.
	depth depth
}

type relation uint8

const (
	anything          relation = iota // every object
	named                             // kind, name
	ofKind                            // kind
	uncontrolled                      // kind: the objects with no built-in controller
	ownedBy                           // kind, name
	controlledBy                      // UID: the pods and workloads whose controller is not a built-in workload
	withUID                           // UID: the custom resource, if it may stand for those
	revisionsOf                       // a Helm release's name
	installedBy                       // a Helm release's name: its workloads and custom resources
	referringTo                       // kind, name
	podsLabeled                       // key, value
	templatesLabeled                  // key, value: the workloads that give their pods the label
	selecting                         // key, value: the Services with this as their first label
	eventsOf                          // kind, name
	eventsOfPodsNamed                 // the name without its last part
	pullsOf                           // a pod's name: the Events that say that it began to pull an image
)

// depth says which changes to the objects of a topic matter to a reader.
type depth uint8

const (
	// whole is every change.
	whole depth = iota
	// identity is an object's coming and going, and a change to its labels, owner or ports.
	identity
)

// Tracker is the set of topics that some result was worked out from.
type Tracker struct {
	topics []topic
	// changed is told of an object whose change touched one of them, or of the zero Key if anything may have.
	changed func(Key)
}

// NewTracker returns a Tracker that calls changed when its latest result may have become wrong.
func NewTracker(changed func()) *Tracker { return &Tracker{changed: func(Key) { changed() }} }

// NewSnapshot returns a Snapshot that holds no kind yet.
func NewSnapshot(namespace string) *Snapshot {
	return &Snapshot{
		namespace: namespace, kinds: map[string]string{}, objects: map[Key]*Object{},
		index: map[topic][]*Object{}, events: map[topic][]*eventFacts{}, trackers: map[topic][]*Tracker{},
	}
}

// Load replaces all objects of a kind. If they cannot be read, why says so.
func (s *Snapshot) Load(kind string, objects []*Object, why string) {
	earlier := map[Key]*Object{}
	for _, o := range s.index[topic{by: ofKind, a: kind}] {
		earlier[o.Key()] = o
	}
	for _, o := range objects {
		before := earlier[o.Key()]
		delete(earlier, o.Key())
		if o = o.following(before); o == before {
			continue
		}
		if before != nil {
			s.remove(before)
		}
		s.add(o)
	}
	for _, gone := range earlier {
		s.remove(gone)
	}
	s.loaded(kind, why)
}

// LoadEvents is Load for Events.
func (s *Snapshot) LoadEvents(events []*corev1.Event, why string) {
	clear(s.events)
	for _, event := range events {
		s.addEvent(event)
	}
	s.loaded(kindEvent, why)
}

func (s *Snapshot) loaded(kind, why string) {
	s.kinds[kind] = why
	all := map[*Tracker]struct{}{}
	for _, trackers := range s.trackers {
		for _, r := range trackers {
			all[r] = struct{}{}
		}
	}
	for r := range all {
		r.changed(Key{})
	}
}

// Put adds an object, or replaces the one that has its key.
func (s *Snapshot) Put(o *Object) { s.change(o.Key(), o) }

// Delete removes an object.
func (s *Snapshot) Delete(key Key) { s.change(key, nil) }

func (s *Snapshot) change(key Key, after *Object) {
	before := s.objects[key]
	touched := []topic{{by: anything}, {by: named, a: key.Kind, b: key.Name}}
	if before != nil {
		touched = append(touched, s.remove(before)...)
	}
	if after != nil {
		touched = append(touched, s.add(after.following(before))...)
	}
	cameOrWent := before == nil || after == nil || before.UID != after.UID
	newIdentity := cameOrWent || !sameIdentity(before, after)
	for _, t := range touched {
		s.notify(t, key)
		if t.depth = identity; newIdentity {
			s.notify(t, key)
		}
	}
	for _, o := range []*Object{before, after} {
		if o == nil || !cameOrWent {
			continue
		}
		// What an object owns stands for itself while its owner is absent.
		for _, child := range s.index[o.childTopic()] {
			s.notify(topic{by: anything}, child.Key())
		}
	}
}

func (o *Object) childTopic() topic {
	if o.custom != nil {
		return topic{by: controlledBy, a: string(o.UID)}
	}
	return topic{by: ownedBy, a: o.Kind, b: o.Name}
}

// ChangeEvent replaces an Event with its next version. Either may be nil.
func (s *Snapshot) ChangeEvent(before, after *corev1.Event) {
	for _, t := range eventTopics(before) {
		s.removeEvent(t, before.Name)
		s.notify(t, Key{kindEvent, before.Name})
	}
	for _, t := range eventTopics(after) {
		// LoadEvents may have seen it already.
		s.removeEvent(t, after.Name)
		s.notify(t, Key{kindEvent, after.Name})
	}
	s.addEvent(after)
}

func (s *Snapshot) addEvent(event *corev1.Event) {
	if topics := eventTopics(event); topics != nil {
		facts := newEventFacts(event)
		for _, t := range topics {
			s.events[t] = append(s.events[t], facts)
		}
	}
}

// ownerOf returns the workload that controls an object, or nil if that is absent.
func (s *Snapshot) ownerOf(o *Object) *Object {
	if owner := s.objects[o.owner]; owner != nil && o.controller.Is(owner) {
		return owner
	}
	if o.mayHaveCustomOwner() {
		if owners := s.index[topic{by: withUID, a: string(o.controller.UID)}]; len(owners) > 0 {
			return owners[0]
		}
	}
	return nil
}

// mayHaveCustomOwner is false for a custom resource, so that a cycle of owner references leads nowhere.
func (o *Object) mayHaveCustomOwner() bool {
	return o.custom == nil && (o.pod != nil || o.workload != nil) && o.owner == Key{} && o.controller.UID != ""
}

func (s *Snapshot) removeEvent(t topic, name string) {
	if s.events[t] = slices.DeleteFunc(s.events[t], func(e *eventFacts) bool { return e.Name == name }); len(s.events[t]) == 0 {
		delete(s.events, t)
	}
}

func (s *Snapshot) notify(t topic, changed Key) {
	for _, r := range s.trackers[t] {
		r.changed(changed)
	}
}

func (s *Snapshot) add(o *Object) []topic {
	s.objects[o.Key()] = o
	topics := o.topics()
	for _, t := range topics {
		// An object may refer to another more than once.
		if all := s.index[t]; len(all) == 0 || all[len(all)-1] != o {
			s.index[t] = append(all, o)
		}
	}
	return topics
}

func (s *Snapshot) remove(o *Object) []topic {
	delete(s.objects, o.Key())
	topics := o.topics()
	for _, t := range topics {
		if i := slices.Index(s.index[t], o); i >= 0 {
			s.index[t] = slices.Delete(s.index[t], i, i+1)
		}
		if len(s.index[t]) == 0 {
			delete(s.index, t)
		}
	}
	return topics
}

// Release ends a Tracker, until it is used again.
func (s *Snapshot) Release(r *Tracker) { s.note(r, nil) }

// note replaces the topics of a Tracker.
func (s *Snapshot) note(r *Tracker, topics []topic) {
	if slices.Equal(r.topics, topics) {
		return
	}
	for _, t := range r.topics {
		if s.trackers[t] = slices.DeleteFunc(s.trackers[t], func(other *Tracker) bool { return other == r }); len(s.trackers[t]) == 0 {
			delete(s.trackers, t)
		}
	}
	r.topics = topics
	for _, t := range topics {
		s.trackers[t] = append(s.trackers[t], r)
	}
}

// topics returns those whose answer holds the object.
func (o *Object) topics() []topic {
	kind := o.Key().Kind
	topics := []topic{{by: ofKind, a: kind}}
	if o.owner == (Key{}) {
		topics = append(topics, topic{by: uncontrolled, a: kind})
	} else {
		topics = append(topics, topic{by: ownedBy, a: o.owner.Kind, b: o.owner.Name})
	}
	if o.mayHaveCustomOwner() {
		topics = append(topics, topic{by: controlledBy, a: string(o.controller.UID)})
	} else if o.custom != nil && o.custom.related {
		topics = append(topics, topic{by: withUID, a: string(o.UID)})
	}
	if o.Kind == KindRelease {
		topics = append(topics, topic{by: revisionsOf, a: o.release})
	} else if o.release != "" && o.owner == (Key{}) && (o.workload != nil || o.custom != nil) {
		topics = append(topics, topic{by: installedBy, a: o.release})
	}
	// A controlled ReplicaSet or Job only repeats its owner's template.
	if o.pod == nil && o.owner != (Key{}) {
		return topics
	}
	for _, r := range o.refs {
		topics = append(topics, topic{by: referringTo, a: r.Kind, b: r.Name})
	}
	by := templatesLabeled
	if o.pod != nil {
		by = podsLabeled
	}
	for key, value := range o.podLabels() {
		topics = append(topics, topic{by: by, a: key, b: value})
	}
	if service, ok := o.body.(*corev1.Service); ok && len(service.Spec.Selector) > 0 {
		key := slices.Min(slices.Collect(maps.Keys(service.Spec.Selector)))
		topics = append(topics, topic{by: selecting, a: key, b: service.Spec.Selector[key]})
	}
	return topics
}

func sameIdentity(a, b *Object) bool {
	runsPods := a.pod != nil || a.workload != nil
	return a.controller == b.controller && a.release == b.release && maps.Equal(a.Labels, b.Labels) && maps.Equal(a.podLabels(), b.podLabels()) &&
		(!runsPods || slices.Equal(a.ports(), b.ports()))
}

// eventTopics returns none for the many Events that say nothing of a fault.
func eventTopics(event *corev1.Event) []topic {
	if event == nil {
		return nil
	}
	about := event.InvolvedObject
	if event.Reason == "Pulling" && about.Kind == kindPod {
		return []topic{{by: pullsOf, a: about.Name}}
	} else if !isRelevant(event) {
		return nil
	}
	topics := []topic{{by: eventsOf, a: about.Kind, b: about.Name}}
	if end := strings.LastIndexByte(about.Name, '-'); about.Kind == kindPod && end > 0 {
		topics = append(topics, topic{by: eventsOfPodsNamed, a: about.Name[:end]})
	}
	return topics
}
