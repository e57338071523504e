package orchestrate

import (
	"time"

	"github.com/natron/natron/value"
)

// Job is a call of a module function on minions. It runs once on each.
type Job struct {
	Fun    string     `pack:"fun"`
	Args   value.List `pack:"args"`
	Kwargs value.Map  `pack:"kwargs"`
	// Minions are what Target, of the type TargetType, came to, each once. Missing
	// are those that it names, and that have no accepted key.
	Minions    []string    `pack:"minions"`
	Missing    []string    `pack:"missing"`
	Target     value.Value `pack:"tgt"`
	TargetType string      `pack:"tgt_type"`
	// Timeout is how long a minion has to take the job. It does not limit one that
	// is at work on it. Zero leaves it to the master's minion_grace.
	Timeout time.Duration `pack:"timeout"`
	// Returners name the places to which each minion's return is forwarded.
	Returners []string `pack:"ret"`

	// Restart, if set, says that the job restarts its minions: one that comes back
	// within this time has succeeded, though it never returned.
	Restart time.Duration `pack:"restart"`

	// Batch, if set, is how many minions work at once. When one has answered, the
	// next starts after BatchWait.
	Batch     int           `pack:"batch"`
	BatchWait time.Duration `pack:"batch_wait"`
	// Failhard starts no further minion once more than Tolerated have failed, not
	// counting the Excused. With MayBeAbsent one that does not return has not failed,
	// and with FalseFails one that returns False has.
	Failhard    bool     `pack:"failhard"`
	Tolerated   int      `pack:"tolerated"`
	Excused     []string `pack:"excused"`
	MayBeAbsent bool     `pack:"may_be_absent"`
	FalseFails  bool     `pack:"false_fails"`
}

// MinionStatus is how a job ended on one minion.
type MinionStatus string

// Every minion of a job ends with one of these.
const (
	MinionOK     MinionStatus = "ok"
	MinionFailed MinionStatus = "failed"
	// MinionLost took the job, and then went silent or restarted.
	MinionLost MinionStatus = "lost"
	// MinionUnknown was sent the job, and never said that it had it.
	MinionUnknown MinionStatus = "unknown"
	// MinionNotAttempted certainly did not get the job.
	MinionNotAttempted MinionStatus = "not attempted"
)

// Answer is one minion's part in a job.
type Answer struct {
	Minion string       `pack:"minion"`
	Status MinionStatus `pack:"status"`
	// A minion that returned has a Return, which is outside text, and a Retcode.
	// Any other has a Reason.
	Return  value.Value `pack:"return"`
	Retcode int         `pack:"retcode"`
	Reason  string      `pack:"reason"`
}

// Returned reports whether the minion said how the job ended.
func (a Answer) Returned() bool { return a.Status == MinionOK || a.Status == MinionFailed }
