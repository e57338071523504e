package test

import (
	"context"
	"errors"
	"fmt"
	"math/big"
	"math/rand/v2"
	"time"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// maxFib keeps test.fib to a fraction of a second.
const maxFib = 100_000

func modules(version string) []orchestrate.Function {
	const module = orchestrate.Module
	return []orchestrate.Function{
		orchestrate.Define(about(module, "test.ping", "Return True, to show that the minion answers."), constant(value.Bool(true))),
		orchestrate.Define(about(module, "test.true", "Return True."), constant(value.Bool(true))),
		orchestrate.Define(about(module, "test.false", "Return False."), constant(value.Bool(false))),
		orchestrate.Define(about(module, "test.version", "Return natron's version."), constant(value.Str(version))),
		orchestrate.Define(about(module, "test.get_opts", "Return the settings."), getOpts),
		orchestrate.Define(about(module, "test.echo", "Return the text."), echo),
		orchestrate.Define(about(module, "test.outputter", "Return the data, to try an output format."), outputter),
		orchestrate.Define(about(module, "test.arg", "Return the arguments, as args and kwargs.", "test.arg_clean"), arg),
		orchestrate.Define(about(module, "test.arg_type", "Return the Python type of each argument."), argType),
		orchestrate.Define(about(module, "test.arg_repr", "Return the arguments as Python prints them."), argRepr),
		orchestrate.Define(about(module, "test.kwarg", "Return the named arguments."), kwarg),
		orchestrate.Define(about(module, "test.sleep", "Wait, then return True."), sleep),
		orchestrate.Define(about(module, "test.rand_sleep", "Wait for a random time, then return True."), randSleep),
		orchestrate.Define(about(module, "test.retcode", "Return True, with an exit code."), retcode),
		orchestrate.Define(about(module, "test.exception", "Fail with an error."), exception),
		orchestrate.Define(about(module, "test.assertion", "Fail unless the argument is true."), assertion),
		orchestrate.Define(about(module, "test.fib", "Return a Fibonacci number, and the seconds it took."), fib),
	}
}

func runners() []orchestrate.Function {
	const runner = orchestrate.Runner
	return []orchestrate.Function{
		orchestrate.Define(about(runner, "test.arg", "Return the arguments, as args and kwargs.", "test.raw_arg"), arg),
		orchestrate.Define(about(runner, "test.get_opts", "Return the master's settings."), getOpts),
		orchestrate.Define(about(runner, "test.sleep", "Wait, then return True."), runnerSleep),
	}
}

func constant(v value.Value) func(context.Context, *orchestrate.Call, struct{}) (orchestrate.Result, error) {
	return func(context.Context, *orchestrate.Call, struct{}) (orchestrate.Result, error) {
		return orchestrate.Return(v), nil
	}
}

func getOpts(_ context.Context, call *orchestrate.Call, _ struct{}) (orchestrate.Result, error) {
	return orchestrate.Return(call.Opts), nil
}

type sleepArgs struct {
	Length time.Duration `arg:"length,required" help:"how long to wait"`
}

func sleep(ctx context.Context, _ *orchestrate.Call, args sleepArgs) (orchestrate.Result, error) {
	select {
	case <-time.After(args.Length):
		return orchestrate.Return(value.Bool(true)), nil
	case <-ctx.Done():
		return orchestrate.Result{}, context.Cause(ctx)
	}
}

type runnerSleepArgs struct {
	Length time.Duration `arg:"s_time" default:"10" help:"how long to wait"`
}

func runnerSleep(ctx context.Context, call *orchestrate.Call, args runnerSleepArgs) (orchestrate.Result, error) {
	return sleep(ctx, call, sleepArgs(args))
}

type randSleepArgs struct {
	Max time.Duration `arg:"max" default:"60" help:"the longest wait"`
}

func randSleep(ctx context.Context, call *orchestrate.Call, args randSleepArgs) (orchestrate.Result, error) {
	return sleep(ctx, call, sleepArgs{rand.N(args.Max + 1)})
}

type retcodeArgs struct {
	Code int `arg:"code" default:"42" help:"the exit code"`
}

func retcode(_ context.Context, _ *orchestrate.Call, args retcodeArgs) (orchestrate.Result, error) {
	var result orchestrate.Result
	if args.Code != 0 {
		result = orchestrate.Failf("exit code %d", args.Code)
	}
	result.Value, result.Retcode = value.Bool(true), args.Code
	return result, nil
}

type exceptionArgs struct {
	Message value.String `arg:"message" default:"Test Exception" help:"what the error says"`
}

func exception(_ context.Context, _ *orchestrate.Call, args exceptionArgs) (orchestrate.Result, error) {
	return orchestrate.Result{}, errors.New(args.Message.String())
}

type assertionArgs struct {
	Assertion value.Value `arg:"assertion,required" help:"what must be true"`
}

func assertion(_ context.Context, _ *orchestrate.Call, args assertionArgs) (orchestrate.Result, error) {
	if !value.Truth(args.Assertion) {
		return orchestrate.Result{}, fmt.Errorf("%s is not true", value.JSON(args.Assertion))
	}
	return orchestrate.Result{}, nil
}

type fibArgs struct {
	Num int `arg:"num,required" help:"which number, up to the 100000th"`
}

func fib(_ context.Context, _ *orchestrate.Call, args fibArgs) (orchestrate.Result, error) {
	if args.Num < 0 || args.Num > maxFib {
		return orchestrate.Result{}, fmt.Errorf(`argument "num": got %d, want 0 to %d`, args.Num, maxFib)
	}
	start := time.Now()
	this, next := big.NewInt(0), big.NewInt(1)
	for range args.Num {
		this, next = next, this.Add(this, next)
	}
	return orchestrate.Return(value.NewList(value.Integer(this), value.Float(time.Since(start).Seconds()))), nil
}
