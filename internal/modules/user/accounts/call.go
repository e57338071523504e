package accounts

import (
	"context"

	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// NameArgs begins the arguments of a function that works on one account.
type NameArgs struct {
	Name value.String `arg:"name,required" help:"the account's name"`
}

func (a NameArgs) account() value.String { return a.Name }

// Opener looks up the user or group that a call names.
type Opener[T any] func(ctx context.Context, call *orchestrate.Call, name string) (T, error)

// On makes a function that checks the name among its arguments, opens that account, and runs on it.
func On[T any, A interface{ account() value.String }](open Opener[T], run func(context.Context, T, A) (orchestrate.Result, error)) func(context.Context, *orchestrate.Call, A) (orchestrate.Result, error) {
	return func(ctx context.Context, call *orchestrate.Call, args A) (orchestrate.Result, error) {
		name, err := Name(args.account())
		if err != nil {
			return orchestrate.Result{}, err
		}
		account, err := open(ctx, call, name)
		if err != nil {
			return orchestrate.Result{}, err
		}
		return run(ctx, account, args)
	}
}
