package driver

import (
	"context"
	"log/slog"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/reactor"
)

// report logs a fact with the ids of its event and its run. History has the same, and the rest.
func report(logger *slog.Logger, fact Fact) {
	level, ok := severity(fact)
	if !ok || !logger.Enabled(context.Background(), level) {
		return
	}
	say := func(message string, pairs ...string) {
		attrs := make([]slog.Attr, 0, len(pairs)/2)
		for i := 0; i < len(pairs); i += 2 {
			if pairs[i+1] != "" {
				attrs = append(attrs, slog.String(pairs[i], pairs[i+1]))
			}
		}
		logger.LogAttrs(context.Background(), level, message, attrs...)
	}
	about := func(r *Run, more ...string) []string {
		return append([]string{"run", r.ID, "event", r.Cause.Event, "rule", r.Rule, "name", r.Name}, more...)
	}
	switch f := fact.(type) {
	case EventStored:
		say("event stored", "event", f.Event.ID, "run", f.Event.Cause.Run, "tag", f.Event.Tag, "source", f.Event.Source)
	case RuleDecided:
		message := "rule did not run"
		if f.Outcome == reactor.Ran {
			message = "rule ran"
		}
		say(message, "event", f.Event.ID, "tag", f.Event.Tag, "rule", f.Rule, "outcome", string(f.Outcome), "cause", f.Detail)
	case RunOpened:
		say("run started", about(f.Run, "user", f.Run.User)...)
	case StepEnded:
		say("step ended", about(f.Run, "step", f.ID, "fun", f.Fun, "result", f.Verdict(), "took", f.End.Sub(f.Start).String())...)
	case MinionAnswered:
		say("job ended", about(f.Run, "jid", f.JID, "minion", f.Answer.Minion, "status", string(f.Answer.Status), "cause", f.Answer.Reason)...)
	case RunEnded:
		say("run "+string(f.Status), about(f.Run, "took", f.End.Sub(f.Run.Start).String(), "cause", f.Why)...)
	}
}

// severity is a warning for what went wrong with a rule or a run. Whoever is refused an event logs that.
func severity(fact Fact) (_ slog.Level, logged bool) {
	either := func(bad bool, level slog.Level) (slog.Level, bool) {
		if bad {
			return level + (slog.LevelWarn - slog.LevelInfo), true
		}
		return level, true
	}
	switch f := fact.(type) {
	case EventStored:
		return slog.LevelDebug, true
	case RuleDecided:
		return either(f.Outcome.Faulty(), slog.LevelInfo)
	case RunOpened:
		return slog.LevelInfo, true
	case StepEnded:
		return either(f.Result.Verdict == orchestrate.Failed, slog.LevelDebug)
	case MinionAnswered:
		return either(f.Answer.Status != orchestrate.MinionOK, slog.LevelDebug)
	case RunEnded:
		return either(f.Status != orchestrate.StatusSucceeded, slog.LevelInfo)
	}
	return 0, false
}
