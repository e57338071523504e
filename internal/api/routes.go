package api

import (
	"github.com/natron/natron/internal/access/policy"
	"github.com/natron/natron/value"
)

// route is one entry of the table from which the server and its OpenAPI document are made.
type route struct {
	pattern string
	needs   need
	handle  handler
	summary string
	// query names the parameters of the query string, with spaces between them.
	query string
	// in and out are values of the bodies' types. A [media] stands for what is not JSON.
	in, out any
}

type media string

const eventStream media = "text/event-stream"

// need is what a route asks of its caller before the handler runs, which may then
// narrow it to a tag, a rule or a function. The zero need is met only by an admin.
type need struct {
	// verbs are the scopes of which the caller must have one.
	verbs []policy.Verb
	// public takes no token, and anyToken every one. webhook is for a hook's own check or tag.
	public, anyToken, webhook bool
}

func scope(verbs ...policy.Verb) need { return need{verbs: verbs} }

func (s *server) table() []route {
	const paging = "since until before limit"
	var (
		anyone, known, admin = need{public: true}, need{anyToken: true}, need{}
		webhook              = need{verbs: []policy.Verb{policy.Emit}, webhook: true}
		read, approve, pause = scope(policy.Read), scope(policy.Approve), scope(policy.Pause)
		submit               = scope(policy.Runner, policy.Wheel, policy.Exec)
		// These see what concerns them, and the scope read sees all.
		follow    = scope(policy.Read, policy.Trigger, policy.Approve, policy.Cancel, policy.Retry, policy.Runner, policy.Wheel, policy.Exec)
		seeEvent  = scope(policy.Read, policy.Trigger, policy.Approve, policy.Cancel, policy.Retry)
		listRules = scope(policy.Read, policy.Trigger, policy.Approve, policy.Cancel, policy.Retry, policy.Pause)
	)
	return []route{
		{"GET /healthz", anyone, health, "Say that the master is up", "", nil, Health{}},
		{"GET /readyz", anyone, s.ready, "Say that the master takes events", "", nil, Health{}},
		{"GET /metrics", read, s.metrics, "Give Prometheus its metrics", "", nil, media("text/plain")},
		{"POST /hook", webhook, s.hook, "Take a webhook", "wait", media("*/*"), Taken{}},
		{"POST /hook/{path...}", webhook, s.hook, "Take a webhook, with a path for its tag", "wait", media("*/*"), Taken{}},
		{"POST /api/v1/events", scope(policy.Emit), s.emit, "Send an event", "", NewEvent{}, Created{}},
		{"GET /api/v1/events", read, s.listEvents, "List events, the newest first", "tag rule " + paging, nil, []Event{}},
		{"GET /api/v1/events/stream", read, s.streamEvents, "Follow events, from after an id or Last-Event-ID", "tag rule after", nil, eventStream},
		{"GET /api/v1/events/search", read, s.searchEvents, "Find events, with what the rules made of each", "text tag rule routine " + paging, nil, Found{}},
		{"GET /api/v1/events/{id}", seeEvent, s.showEvent, "Show an event, if need be once it is seen or decided", "seen decided", nil, EventDetail{}},
		{"POST /api/v1/runs", submit, s.submit, "Call a runner or wheel function, or run a job on minions", "", Request{}, Created{}},
		{"GET /api/v1/runs", follow, s.listRuns, "List runs, the newest first", "status approval rule tag " + paging, nil, []RunSummary{}},
		{"GET /api/v1/runs/{id}", follow, s.showRun, "Show a run", "", nil, Run{}},
		{"GET /api/v1/runs/{id}/outline", follow, s.outline, "Show how a run's steps stand, without their data", "", nil, Outline{}},
		{"GET /api/v1/runs/{id}/steps/{index}", follow, s.showStep, "Show one step, with a page of its minions", "status minion offset limit", nil, StepDetail{}},
		{"GET /api/v1/runs/{id}/context", follow, s.showContext, "Show what a run was given, and its rendered files", "", nil, Context{}},
		{"GET /api/v1/runs/{id}/stream", follow, s.streamRun, "Follow a run from its start: step, job, answer and end", "", nil, eventStream},
		{"POST /api/v1/runs/{id}/cancel", scope(policy.Cancel), s.cancel, "Cancel a run", "", nil, Run{}},
		{"POST /api/v1/runs/{id}/retry", scope(policy.Retry), s.retry, "Carry on a failed run", "", nil, Run{}},
		{"POST /api/v1/runs/{id}/approve", approve, s.decide(true), "Approve a step that waits", "", Verdict{}, Run{}},
		{"POST /api/v1/runs/{id}/reject", approve, s.decide(false), "Reject a step that waits", "", Verdict{}, Run{}},
		{"GET /api/v1/rules", listRules, s.listRules, "List the rules", "", nil, Rules{}},
		{"POST /api/v1/rules/pause", pause, s.pause(true), "Pause a rule", "", RuleRequest{}, Rules{}},
		{"POST /api/v1/rules/resume", pause, s.pause(false), "Resume a rule", "", RuleRequest{}, Rules{}},
		{"POST /api/v1/rules/trigger", scope(policy.Trigger), s.trigger, "Start a rule by hand", "", RuleRequest{}, Created{}},
		{"POST /api/v1/rules/try", scope(policy.Emit, policy.Trigger), s.try, "Show what an event would start; also needs read", "", NewEvent{}, Tried{}},
		{"GET /api/v1/minions", read, s.listMinions, "List the minions, and the keys that wait", "text presence offset limit", nil, Minions{}},
		{"GET /api/v1/minions/{id}", read, s.showMinion, "Show a minion", "", nil, MinionDetail{}},
		{"GET /api/v1/overview", read, s.overview, "Show the master at a glance", "minutes", nil, Overview{}},
		{"GET /api/v1/cluster", read, s.cluster, "Show the masters, partitions and relays", "", nil, Cluster{}},
		{"GET /api/v1/changes", known, s.changes, "Wait up to 10 seconds for the log, or one run, to change", "after run", nil, Change{}},
		{"GET /api/v1/why/{id}", read, s.why, "Show the causes and effects of an event, run or job", "", nil, Link{}},
		{"GET /api/v1/log", admin, s.streamLog, "Read the log, for a replay", "since", nil, eventStream},
		{"GET /api/v1/backup", admin, s.backup, "Make a backup; only on the Unix socket", "", nil, media("application/octet-stream")},
		{"POST /api/v1/login", anyone, s.login, "Trade a password for a token", "", Credentials{}, Session{}},
		{"POST /api/v1/logout", known, s.logout, "Revoke the caller's own token", "", nil, Token{}},
		{"POST /api/v1/session", anyone, s.openSession, "Give a browser its cookie, for a token or a password", "", SignIn{}, Caller{}},
		{"GET /api/v1/session", known, showSession, "Say who the caller is", "", nil, Caller{}},
		{"POST /api/v1/session/end", known, s.endSession, "Take a browser's cookie back", "", nil, Caller{}},
		{"POST /api/v1/tokens", admin, s.createToken, "Make a token", "", NewToken{}, Token{}},
		{"GET /api/v1/tokens", admin, s.listTokens, "List the valid tokens", "", nil, []Token{}},
		{"POST /api/v1/tokens/{id}/revoke", admin, s.revokeToken, "Revoke a token", "", nil, Token{}},
		{"GET /api/v1/openapi.json", known, s.openAPI, "Describe this API", "", nil, value.Map{}},
	}
}
