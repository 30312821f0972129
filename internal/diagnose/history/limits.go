package history

import "time"

// The limits. docs/sources/changes.md states the main ones. They hold for each namespace unless they
// say otherwise, so that no namespace can take another's room.
const (
	retention = 7 * 24 * time.Hour
	// gracePeriod is how long a history outlasts the namespace's last changes McpResource. It spans a weekend.
	gracePeriod = 3 * 24 * time.Hour
	// maxHistories is how many namespaces can have a history.
	maxHistories = 5000
	// maxStored bounds a history and its baseline together, compressed.
	maxStored = 512 << 10
	// maxEntries and maxEntryBytes bound the entries, and their JSON.
	maxEntries    = 1000
	maxEntryBytes = 512 << 10
	maxGaps       = 10

	// maxChanges and maxChangeBytes bound the fields that one entry shows, and their texts.
	maxChanges     = 10
	maxChangeBytes = 1500
	// maxLabels bounds the labels that an entry keeps for selectors.
	maxLabels = 64

	maxObjects = 20_000
	// maxOldValues bounds the memory for the fields of objects.
	maxOldValues = 16 << 20

	// These are the limits that all namespaces share, on what maxStored, maxEntryBytes and maxOldValues bound.
	allStored     = 256 << 20
	allEntryBytes = 48 << 20
	allOldValues  = 48 << 20
	// writeRate bounds the bytes a second of all writes, after the first writeBytesBurst. etcd keeps every
	// version until it is compacted.
	writeRate       = 1 << 20
	writeBytesBurst = 64 << 20
)
