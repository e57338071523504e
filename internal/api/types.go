package api

import (
	"time"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
	"github.com/natron/natron/value"
)

// Any is a value of any type, in JSON.
type Any struct{ value.Value }

// MarshalJSON implements [encoding/json.Marshaler]. Secrets are masked.
func (a Any) MarshalJSON() ([]byte, error) { return value.JSON(a.Value), nil }

// UnmarshalJSON implements [encoding/json.Unmarshaler].
func (a *Any) UnmarshalJSON(data []byte) (err error) {
	a.Value, err = value.ParseJSON(string(data), 0)
	return err
}

// Problem is the body of every answer that is not a success.
type Problem struct {
	Error string `json:"error"`
}

// Health says that a master is up.
type Health struct {
	Status string `json:"status"`
}

// Created answers a request that made an event or a run.
type Created struct {
	ID string `json:"id"`
	// Success is for senders written against Salt's webhook.
	Success bool `json:"success"`
}

// NewEvent is an event to send.
type NewEvent struct {
	Tag  string    `json:"tag"`
	Data value.Map `json:"data,omitzero"`
}

// Event is an event.
type Event struct {
	ID     string    `json:"id"`
	Tag    string    `json:"tag"`
	Time   time.Time `json:"time"`
	Source string    `json:"source"`
	// Run is the run that sent the event, if one did.
	Run  string    `json:"run,omitempty"`
	Data value.Map `json:"data"`
}

// EventDetail is an event with what the rules made of it.
type EventDetail struct {
	Event
	// Decided is false until every rule has had its say.
	Decided   bool       `json:"decided"`
	Reactions []Reaction `json:"reactions"`
}

// Reaction is what one rule, or one of its files, made of an event.
type Reaction struct {
	Rule string `json:"rule"`
	File string `json:"file,omitempty"`
	Key  string `json:"key,omitempty"`
	// Outcome is empty while the file is being rendered, or a debounce waits.
	Outcome reactor.Outcome `json:"outcome"`
	Detail  string          `json:"detail,omitempty"`
	Runs    []string        `json:"runs,omitempty"`
}

// Request asks for a run.
type Request struct {
	// Kind is "runner" unless given, or "module" with a Job.
	Kind   orchestrate.Kind `json:"kind,omitempty"`
	Fun    string           `json:"fun"`
	Args   value.List       `json:"args,omitzero"`
	Kwargs value.Map        `json:"kwargs,omitzero"`
	// Job runs the function on minions. It has tgt, and may have tgt_type, batch,
	// batch_wait, subset, failhard and timeout.
	Job value.Map `json:"job,omitzero"`
}

// RunSummary is a run in a list.
type RunSummary struct {
	ID     string             `json:"id"`
	Status orchestrate.Status `json:"status"`
	// Name is the run's runbooks, or else its function.
	Name    string    `json:"name"`
	Rule    string    `json:"rule"`
	Event   string    `json:"event"`
	Tag     string    `json:"tag,omitempty"`
	Parent  string    `json:"parent,omitempty"`
	User    string    `json:"user,omitempty"`
	Started time.Time `json:"started"`
	Ended   time.Time `json:"ended,omitzero"`
	// Retries counts the attempts after the first. The rest describes the latest.
	Retries int `json:"retries,omitempty"`
	// Approval reports that one of its steps waits for a person.
	Approval bool `json:"approval,omitempty"`
}

// Run is a run in full.
type Run struct {
	RunSummary
	Request Request `json:"request"`
	// Errors say why the run ended without its steps deciding so.
	Errors []string  `json:"errors,omitempty"`
	Env    string    `json:"saltenv,omitempty"`
	Test   bool      `json:"test,omitempty"`
	Pillar value.Map `json:"pillar"`
	Opts   value.Map `json:"opts,omitzero"`
	// Children are the runs that its steps started.
	Children []string `json:"children,omitempty"`
	Sources  []Source `json:"rendered,omitempty"`
	Steps    []Step   `json:"steps"`
	Jobs     []Job    `json:"jobs,omitempty"`
	// Return is what Salt would have returned. It is set once the run has ended.
	Return Any `json:"return,omitzero"`
}

// Job is a step's job.
type Job struct {
	JID     string   `json:"jid"`
	Step    string   `json:"step"`
	Fun     string   `json:"fun"`
	Minions []string `json:"minions"`
	// Answers are in the order in which they came.
	Answers []Answer `json:"answers"`
}

// Answer is how a job ended on one minion.
type Answer struct {
	JID    string                   `json:"jid"`
	Minion string                   `json:"minion"`
	Status orchestrate.MinionStatus `json:"status"`
	// Return is the minion's return, or else Salt's words for there being none.
	Return  Any    `json:"return"`
	Retcode int    `json:"retcode"`
	Reason  string `json:"reason,omitempty"`
}

// Requisite ties a step to an earlier one, by its index among the run's steps.
type Requisite struct {
	Kind string `json:"kind"`
	Step int    `json:"step"`
}

// Verdict is the body of a request to approve or reject.
type Verdict struct {
	// Step is needed only if several wait.
	Step   string `json:"step,omitempty"`
	Reason string `json:"reason,omitempty"`
}

// Source is an SLS file as its templates left it.
type Source struct {
	Name string       `json:"name"`
	Text value.String `json:"text"`
}

// Step is one step of a run.
type Step struct {
	ID    string            `json:"id"`
	Fun   string            `json:"fun"`
	Name  value.String      `json:"name"`
	Phase orchestrate.Phase `json:"phase"`
	// Ran is false for a step that was passed over.
	Ran        bool        `json:"ran"`
	Parallel   bool        `json:"parallel,omitempty"`
	Requisites []Requisite `json:"requisites,omitempty"`
	// Awaits says what a waiting step waits for, and Approval that this is a person.
	Awaits   string `json:"awaits,omitempty"`
	Approval bool   `json:"approval,omitempty"`
	// Key and Result are a finished state's entry in Salt's result.
	Key    value.String `json:"key,omitzero"`
	Result value.Map    `json:"result,omitzero"`
}
