package peer

import (
	"time"

	"github.com/mcpres/mcpres/internal/notify"
)

const (
	// SyncPath takes a list of notify.Question, and at once returns a list of as many answers. During an
	// upgrade, replicas of two releases call it on each other, so its format must not change.
	SyncPath = "/internal/sync/batch"
	// Audience is that of the tokens with which replicas call that route. It opens nothing else.
	Audience = "mcpres-peer"

	maxQuestionBytes = 64 << 10
	maxBatchBytes    = notify.MaxBatch * maxQuestionBytes
)

// answer is a notify.Answer as it is sent.
type answer struct {
	Behind bool `json:"behind,omitempty"`
	// OtherAgo is how long ago the peer last served something else, and 0 for never. It is an age, so
	// that the clocks need not agree, and so that a slow answer errs towards one notification more.
	OtherAgo time.Duration `json:"otherAgo,omitempty"`
}

func encodeAnswer(a notify.Answer, now time.Time) answer {
	if a.ServedOther.IsZero() {
		return answer{Behind: a.Behind}
	}
	return answer{Behind: a.Behind, OtherAgo: max(now.Sub(a.ServedOther), 1)}
}

func (a answer) decode(now time.Time) notify.Answer {
	if a.OtherAgo == 0 {
		return notify.Answer{Behind: a.Behind}
	}
	return notify.Answer{Behind: a.Behind, ServedOther: now.Add(-a.OtherAgo)}
}
