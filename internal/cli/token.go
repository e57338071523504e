package cli

import (
	"context"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/output"
)

func newToken(a *app) *cobra.Command {
	cmd := group(&cobra.Command{Use: "token", Short: "Make, list and revoke tokens"})
	cmd.AddCommand(newTokenCreate(a), newTokenList(a), newTokenRevoke(a))
	return cmd
}

func newTokenCreate(a *app) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "create USER SCOPE...",
		Short: "Make a token, and print it this once",
		Long: `Make a token, and print it this once: only its hash is stored. The scopes are:

  admin                         everything
  read                          see all events, runs and rules
  emit[:TAG]                    send events and webhooks
  trigger[:RULE]  pause[:RULE]  start a rule by hand; pause and resume it
  approve[:RULE]                approve and reject its runs
  cancel[:RULE]   retry[:RULE]  cancel them; retry them
  runner[:FUN]    wheel[:FUN]   call functions on the master
  exec[:TARGET:FUN]             run functions on minions

TAG, RULE and FUN are globs, and TARGET is a compound target.`,
		Example: `  natron token create ci trigger:deploy --expires 30d > ci.token
  natron token create ada read approve:deploy --group ops`,
		Args: needs("the token's user, and then its scopes"),
	}
	var spec api.NewToken
	cmd.Flags().StringSliceVarP(&spec.Groups, "group", "g", nil, "put the user in this `GROUP`, for a step's approvers")
	cmd.Flags().StringVar(&spec.ExpiresIn, "expires", api.DefaultTokenLife, "end the token after this `TIME`")
	cmd.RunE = a.asClient(func(ctx context.Context, s *session, args []string) error {
		spec.User, spec.Scopes = args[0], args[1:]
		token, err := s.master.CreateToken(ctx, spec)
		switch {
		case err != nil:
			return err
		case !s.forPeople():
			return s.printData(token)
		}
		s.note("Token %s expires %s. It will not be shown again.", token.ID, localTime(token.Expires))
		return s.say("%s", token.Text)
	})
	return cmd
}

func newTokenList(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "list", Short: "List the valid tokens, those of logins included", Args: atMost(0),
		RunE: a.asClient(func(ctx context.Context, s *session, _ []string) error {
			tokens, err := s.master.Tokens(ctx)
			switch {
			case err != nil:
				return err
			case !s.forPeople():
				return s.printData(tokens)
			case len(tokens) == 0:
				s.note("No tokens. Make one with:  %s", s.spell("token", "create", "USER", "SCOPE"))
				return nil
			}
			return s.printer().PrintTable(s.stdout, tokenTable(tokens))
		}),
	}
}

func tokenTable(tokens []api.Token) output.Table {
	table := output.Table{Headings: []string{"ID", "USER", "GROUPS", "EXPIRES", "MADE BY", "SCOPES"}}
	for _, t := range tokens {
		scopes := strings.Join(t.Scopes, " ")
		if t.Eauth != "" {
			scopes = "(login by " + t.Eauth + ")"
		}
		table.Rows = append(table.Rows, []output.Cell{
			{Text: t.ID}, {Text: t.User}, {Text: strings.Join(t.Groups, ",")}, {Text: localTime(t.Expires)}, {Text: t.CreatedBy}, {Text: scopes},
		})
	}
	return table
}

func newTokenRevoke(a *app) *cobra.Command {
	return &cobra.Command{
		Use: "revoke ID", Short: "End a token, with its open streams and connections",
		Args: cobra.MatchAll(needs(`the token, by an id from "natron token list"`), atMost(1)),
		RunE: a.asClient(func(ctx context.Context, s *session, args []string) error {
			token, err := s.master.RevokeToken(ctx, args[0])
			switch {
			case err != nil:
				return s.ifMissing(err, "token", "list")
			case !s.forPeople():
				return s.printData(token)
			}
			return s.say("Token %s of %s is revoked.", token.ID, token.User)
		}),
	}
}
