package secrets

import "time"

const (
	// clockMargin allows for times in whole seconds, and for a node's clock that is ahead of the API server's.
	clockMargin = 3 * time.Second
	// mountDelay is how long the kubelet may take to update a running pod's volume.
	mountDelay = 2 * time.Minute
)

// write is what a version of a Secret says about when its data was last written.
type write struct {
	created, at time.Time
	// revision is its resource version, or 0 if that may be of a later change to the metadata alone.
	revision uint64
}

// knowledge says since when every value of the Secrets of one name is known.
type knowledge struct {
	// first is the oldest version from which on none was missed, or nil.
	first *write
	// watchedSince is when the watch began to miss nothing, if the name was not in use then.
	watchedSince time.Time
	// forgotten is when the newest of the values that no longer fit left the Secret.
	forgotten time.Time
	tooLarge  bool
	absent    bool
}

// run is a container that was given a Secret.
type run struct {
	started time.Time
	mounted bool
	// podCreated and podRevision are zero if the pod is not known.
	podCreated  time.Time
	podRevision uint64
}

// The reasons why a container may have a value that is unknown. Each follows "Secret NAME".
const (
	doubtTooLarge  = "is too large to be searched for"
	doubtForgotten = "has had more values than mcpres can remember"
	doubtAbsent    = "does not exist, and may have when the container started"
	doubtWritten   = "may have changed after the container started, while mcpres was not watching"
)

// doubt returns why the container may have a value that is unknown, or "" if it cannot.
func (k knowledge) doubt(r run) string {
	switch {
	case k.tooLarge:
		return doubtTooLarge
	case !k.forgotten.IsZero() && r.mayPrecede(k.forgotten):
		return doubtForgotten
	case !k.watchedSince.IsZero() && !r.mayPrecede(k.watchedSince), k.first != nil && k.first.precedes(r):
		return ""
	case k.absent:
		return doubtAbsent
	}
	return doubtWritten
}

// mayPrecede reports whether the container may have been given what a Secret held before this time.
func (r run) mayPrecede(t time.Time) bool {
	if r.mounted && !r.podCreated.IsZero() && r.podCreated.Before(t.Truncate(time.Second)) {
		return r.started.Before(t.Add(mountDelay))
	}
	return r.started.Before(t.Add(clockMargin))
}

// precedes reports whether the container cannot have been given an earlier version.
func (w write) precedes(r run) bool {
	switch {
	// The removal of a key moves no time, and neither does a second write within a second.
	case r.podRevision != 0 && w.revision > r.podRevision:
		return false
	// A Secret and its pod are usually created together, so one that was never edited gets no margin.
	case w.at.Equal(w.created):
		return !r.started.Before(w.created)
	}
	return !r.mayPrecede(w.at)
}
