package wire

import (
	"time"

	"github.com/natron/natron/value"
)

// Protocol is the version of these messages. Fields may be added without changing it.
const Protocol = 1

// The master's methods for jobs and presence.
const (
	// Greet is called by a daemon on each connect once it takes orders, when its
	// grains change, and when a heartbeat is answered with Unknown.
	Greet Method[Hello, Pace] = "greet"
	// Beat is called by a daemon at the pace that the master sets.
	Beat Method[Heartbeat, Pace] = "beat"
	// Deliver returns once the items are on the master's disk. The minion gives up
	// on an item that is refused by itself, so passing trouble must wrap [ErrAgain].
	Deliver Method[Delivery, Nothing] = "deliver"
	// GetJob fetches a job that was too large for its order.
	GetJob Method[JobID, Job] = "job"
	// GetPillar compiles the caller's pillar.
	GetPillar Method[PillarRequest, Pillar] = "pillar"
	// GetTreeSettings is for a minion whose pillar has failed, and so brought none.
	GetTreeSettings Method[Nothing, TreeSettings] = "tree-settings"
	// PutMine changes the caller's entries in the mine.
	PutMine Method[MineChange, Nothing] = "mine-put"
	// GetMine reads the mine.
	GetMine Method[MineQuery, MineData] = "mine-get"
)

// Foreign marks data from a minion as outside text. Other marks claim that the text
// has been quoted, which is not for a minion to say; but a secret stays one.
func Foreign(v value.Value) value.Value {
	return value.MapStrings(v, func(s value.String) value.String { return s.Unmarked(^value.Secret).Marked(value.Outside) })
}

// Nothing is a request or an answer without content.
type Nothing struct{}

// Hello introduces a daemon.
type Hello struct {
	Protocol  int       `pack:"protocol"`
	Version   string    `pack:"version"`
	Grains    value.Map `pack:"grains"`
	Heartbeat Heartbeat `pack:"heartbeat"`
}

// Heartbeat says that a daemon lives.
type Heartbeat struct {
	// Boot is random, and new each time the daemon starts.
	Boot string `pack:"boot"`
	// Number tells a new heartbeat from one that is sent again for want of an answer.
	Number uint64 `pack:"number"`
	// Jobs are those that it has taken and whose return is not yet acknowledged.
	Jobs []string `pack:"jobs"`
}

// Pace answers a hello or a heartbeat.
type Pace struct {
	Every time.Duration `pack:"every"`
	// Unknown asks for a hello, as the master has had none from this daemon, or has forgotten its grains.
	Unknown bool `pack:"unknown"`
}

// Order is what the master sends a daemon. One field is set.
type Order struct {
	// Job is to be run, unless a job with its id has been taken before.
	Job *Job `pack:"job"`
	// Fetch names a job to get with [GetJob], and then to treat as Job.
	Fetch string `pack:"fetch"`
	// Kill names a job to stop. It still returns.
	Kill string `pack:"kill"`
	// Ping asks for nothing but the acknowledgement that every order gets.
	Ping bool `pack:"ping"`
	// Again has the calls under way try again at once, as they or their answers may
	// be lost, and asks for a heartbeat.
	Again bool `pack:"again"`
}

// JobID names a job.
type JobID struct {
	JID string `pack:"jid"`
}

// Job is a call of a module function.
type Job struct {
	JID    string     `pack:"jid"`
	Fun    string     `pack:"fun"`
	Args   value.List `pack:"args"`
	Kwargs value.Map  `pack:"kwargs"`
	// Target, TargetType and User are for showing, as in saltutil.running.
	Target     value.Value `pack:"tgt"`
	TargetType string      `pack:"tgt_type"`
	User       string      `pack:"user"`
}

// Delivery brings returns and events, in the order in which they came about.
type Delivery struct {
	// Spool is random, and stays the same for as long as the numbers of the items
	// keep growing. The master ignores a number that it has had from this spool.
	// Without one, the items are always taken.
	Spool string `pack:"spool"`
	// Outbox is set for the spool of a minion's calls, which counts apart from its daemon's.
	Outbox bool   `pack:"outbox"`
	Items  []Item `pack:"items"`
}

// Item is a return or an event.
type Item struct {
	Number uint64 `pack:"number"`
	// JID is the job that returns, or that sent the event.
	JID    string  `pack:"jid"`
	Return *Return `pack:"return"`
	Event  *Event  `pack:"event"`
}

// Return is how a job ended.
type Return struct {
	// Fun lets the master record a return that comes after it has stopped waiting.
	Fun string `pack:"fun"`
	// Value is what Salt would show: the function's value, or why it has none.
	Value value.Value `pack:"value"`
	// Retcode is 0 for a success and for nothing else.
	Retcode int `pack:"retcode"`
	// Lost, if set, says why nobody knows how the job ended, as after a restart.
	Lost string `pack:"lost"`
	// Stopped reports that the minion, as it stopped, cut the job short.
	Stopped bool `pack:"stopped"`
	// Scheduled is set for a job that the minion started by itself.
	Scheduled *Scheduled `pack:"scheduled"`
}

// Scheduled is what the master cannot know of a job that it did not send.
type Scheduled struct {
	Name     string     `pack:"name"`
	Args     value.List `pack:"args"`
	Kwargs   value.Map  `pack:"kwargs"`
	Metadata value.Map  `pack:"metadata"`
}

// Event is an event from a minion. The master puts Data under "data", beside the minion's id.
type Event struct {
	Tag  string    `pack:"tag"`
	Data value.Map `pack:"data"`
	// Beacon has the fields of Data themselves stand beside the id.
	Beacon bool `pack:"beacon"`
}

// PillarRequest asks for the caller's pillar.
type PillarRequest struct {
	Grains    value.Map `pack:"grains"`
	Pillarenv string    `pack:"pillarenv"`
	Saltenv   string    `pack:"saltenv"`
	// Refresh waits for every external source.
	Refresh bool `pack:"refresh"`
}

// Pillar is a minion's pillar.
type Pillar struct {
	Data value.Map `pack:"data"`
	// Tree comes along because each state run starts by asking for the pillar.
	Tree TreeSettings `pack:"tree"`
}

// TreeSettings are those of the master's settings that count in a minion's state runs.
type TreeSettings struct {
	Opts value.Map `pack:"opts"`
}

// MineChange drops entries, and then sets some.
type MineChange struct {
	Clear  bool      `pack:"clear"`
	Delete []string  `pack:"delete"`
	Set    value.Map `pack:"set"`
	// Allow limits who may read entries of Set: name -> {tgt, tgt_type}.
	Allow value.Map `pack:"allow"`
}

// MineQuery asks for entries of the minions that a target means.
type MineQuery struct {
	Target     value.Value `pack:"tgt"`
	TargetType string      `pack:"tgt_type"`
	Names      []string    `pack:"names"`
}

// MineData maps each name to a map from minion to entry. It is outside text.
type MineData struct {
	Data value.Map `pack:"data"`
}
