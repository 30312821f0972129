package report

import (
	"fmt"
	"slices"
	"time"
)

// LogDigest is logs with their similar records folded into groups. A record is one message: a line,
// with the stack trace or indented block that belongs to it.
type LogDigest struct {
	Logs []Log `json:"logs"`
	// Groups are in the order in which they deserve room.
	Groups []LogGroup `json:"groups,omitempty"`
	// Start and StepSeconds place each group's Counts in time.
	Start       time.Time `json:"start,omitzero"`
	StepSeconds int       `json:"stepSeconds,omitempty"`
}

// Log describes what one run of a container wrote.
type Log struct {
	// Name tells it from the others, such as web-0/app.
	Name  string `json:"name"`
	Lines int    `json:"lines"`
	// First and Last are the times of its oldest and newest line.
	First time.Time `json:"first,omitzero"`
	Last  time.Time `json:"last,omitzero"`
	// Records counts all of them, or in a search those that match. Errors counts those of LevelError or worse.
	Records int `json:"records"`
	Errors  int `json:"errors,omitempty"`
	// Requests counts the records that have an HTTP status, and ServerErrors those with a 5xx.
	Requests     int `json:"requests,omitempty"`
	ServerErrors int `json:"serverErrors,omitempty"`
	// Ending, if set, says why the end of the log matters, such as "which ended with exit code 1".
	Ending string `json:"ending,omitempty"`
	// End has the groups of its last records, oldest first, each with that record as its example. Of
	// logs that end alike, only the first has it.
	End []LogGroup `json:"end,omitempty"`
}

// LogGroup is the records that say the same, apart from numbers, IDs and names that vary.
type LogGroup struct {
	// ID is the same for the same records in any log.
	ID    string   `json:"id"`
	Level LogLevel `json:"level"`
	// Status is the HTTP status, if the records have one.
	Status int `json:"status,omitempty"`
	// Example is the first record.
	Example LogRecord `json:"example"`
	// Varies says that many different words, such as names, stood in some place of the example.
	Varies bool `json:"varies,omitempty"`

	Count int       `json:"count"`
	First time.Time `json:"first"`
	Last  time.Time `json:"last"`
	// Counts[i] is how many records fall in step i after the digest's Start.
	Counts []int    `json:"counts,omitempty"`
	Trend  LogTrend `json:"trend,omitempty"`
	// Rose is when a TrendRising group became more frequent, to within a step.
	Rose time.Time `json:"rose,omitzero"`
	// Logs are the names of the logs that have it. The first is the example's.
	Logs []string `json:"logs"`

	Durations *LogDurations `json:"durations,omitempty"`
	// Before holds the unusual records just before an error began, oldest first.
	Before []LogRecord `json:"before,omitempty"`
}

// LogLevel is how bad a record is. Debug and trace levels count as LevelInfo.
type LogLevel int

// The levels, in order. A 5xx response is an error, and a 4xx a warning.
const (
	LevelInfo LogLevel = iota
	LevelWarning
	LevelError
	LevelFatal
)

var levelNames = []string{"INFO", "WARN", "ERROR", "FATAL"}

func (l LogLevel) String() string { return levelNames[l] }

// MarshalText writes the level's name.
func (l LogLevel) MarshalText() ([]byte, error) { return []byte(l.String()), nil }

// UnmarshalText reads what MarshalText wrote.
func (l *LogLevel) UnmarshalText(text []byte) error {
	i := slices.Index(levelNames, string(text))
	if i < 0 {
		return fmt.Errorf("unknown log level %q", text)
	}
	*l = LogLevel(i)
	return nil
}

// LogTrend is how a group is spread over the time that its logs cover. It is empty for a group with too
// few records to tell.
type LogTrend string

// The trends. All but TrendStopped are ongoing.
const (
	// TrendNew began well after its logs did.
	TrendNew LogTrend = "new"
	// TrendRising was there from the start, and has become far more frequent.
	TrendRising LogTrend = "rising"
	// TrendSteady was there from the start of its logs, which may be the start of a pod.
	TrendSteady LogTrend = "steady"
	// TrendStopped has been absent for far longer than it ever paused.
	TrendStopped LogTrend = "stopped"
)

// LogDurations describes the durations that a group's records state. In a large group it rests on a sample.
type LogDurations struct {
	// Log is set if the figures are those of one log, in which they have shifted while those of all have not.
	Log string `json:"log,omitempty"`
	// Unitless says that the records give no unit. Otherwise the figures are milliseconds.
	Unitless bool    `json:"unitless,omitempty"`
	Median   float64 `json:"median"`
	P95      float64 `json:"p95"`
	// Shifted is about when the median changed at least threefold, from Before to After.
	Shifted time.Time `json:"shifted,omitzero"`
	Before  float64   `json:"before,omitempty"`
	After   float64   `json:"after,omitempty"`
}

// LogRecord is a record as it is shown: without its own timestamp, and without most frames of a trace.
type LogRecord struct {
	Time  time.Time `json:"time"`
	Lines []LogLine `json:"lines"`
	// Fields are the further key=value pairs of a structured record.
	Fields string `json:"fields,omitempty"`
}

// LogLine is a line of a LogRecord.
type LogLine struct {
	Text string `json:"text"`
	// Rank is 0 for the first line, for a root cause and for a match. Higher ones give way first.
	Rank int `json:"rank,omitempty"`
	// Match is the offset in Text of what a search found.
	Match int `json:"match,omitempty"`
	// Skipped counts the lines that were left out after this one.
	Skipped int `json:"skipped,omitempty"`
}

// LogSearch is what a search of logs found.
type LogSearch struct {
	// Digest folds all the records that match.
	Digest LogDigest `json:"digest"`
	// Records are the newest matches and their context, oldest first. With context they come log by log.
	Records []LogMatch `json:"records,omitempty"`
}

// LogMatch is a record that matches, or one near it.
type LogMatch struct {
	LogRecord

	Log string `json:"log"`
	// Context marks a record that does not match.
	Context bool `json:"context,omitempty"`
	// AfterGap marks a record with context that does not follow on from the one before it.
	AfterGap bool `json:"afterGap,omitempty"`
}

// Omitted counts the records that belong to none of the digest's groups, and the errors among them.
func (d LogDigest) Omitted() (records, errors int) {
	groups := slices.Clone(d.Groups)
	for _, log := range d.Logs {
		records, errors, groups = records+log.Records, errors+log.Errors, append(groups, log.End...)
	}
	counted := map[string]bool{}
	for _, g := range groups {
		if counted[g.ID] {
			continue
		}
		if counted[g.ID], records = true, records-g.Count; g.Level >= LevelError {
			errors -= g.Count
		}
	}
	return records, errors
}

// UpTo returns the record without its lines of a higher rank, which it counts as skipped.
func (r LogRecord) UpTo(rank int) LogRecord {
	var kept []LogLine
	for _, line := range r.Lines {
		if line.Rank <= rank {
			kept = append(kept, line)
		} else {
			kept[len(kept)-1].Skipped += 1 + line.Skipped
		}
	}
	r.Lines = kept
	return r
}
