// Package orchestrate compiles SLS files into plans, and advances runs of them.
//
// A [Function] is a state, module, runner or wheel function, and a [Host] holds
// those of one master or minion. [Call.Compile] turns files into a [Plan], and
// [Single] makes one of a lone call. A [Run] is one execution of a plan, with a
// frozen [Context] of its own.
//
// Deciding is apart from acting. [Run.Advance] is pure: it takes an [Input] and
// the time, and returns each [Effect] that follows. A driver stores those, calls
// [Host.Perform] for the steps that start, keeps the timers, and feeds back what
// happens. A run rebuilt from any prefix of its effects goes on from there, and
// never runs a finished step again.
package orchestrate
