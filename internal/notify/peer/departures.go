package peer

import (
	"sync"
	"time"
)

// departures notes when a replica last stopped serving. Its zero value is ready for use.
type departures struct {
	mu    sync.Mutex
	known map[string]replica
	last  time.Time
}

// note takes in the replicas as they are now.
func (d *departures) note(replicas map[string]replica) {
	d.mu.Lock()
	defer d.mu.Unlock()
	for tag, before := range d.known {
		if before.serving && !replicas[tag].serving {
			d.last = time.Now()
		}
	}
	d.known = replicas
}

// LastLeft implements notify.Peers.
func (d *departures) LastLeft() time.Time {
	d.mu.Lock()
	defer d.mu.Unlock()
	return d.last
}
