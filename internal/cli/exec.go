package cli

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/natron/natron/internal/api"
	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/client"
	"github.com/natron/natron/internal/output"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// exitNoMinions is Salt's code for a target that matches nobody.
const exitNoMinions = 2

type execFlags struct {
	targetType, delimiter           string
	batch, batchWait, timeout       string
	returners                       string
	subset                          int
	async, static, failhard, showID bool
	summary                         bool
}

func newExec(a *app) *cobra.Command {
	var f execFlags
	cmd := &cobra.Command{
		Use:   "exec TARGET FUNCTION [ARG...] [KEY=VALUE...]",
		Short: "Run a function on minions",
		Long: `Run a function on the minions of a target, and print what each returns. Values are read as YAML.
A minion that is at work is awaited for as long as it takes.`,
		Example: `  natron exec '*' test.ping
  natron exec -G role:web --batch 25% state.apply nginx
  natron exec -L db1,db2 cmd.run 'df -h /var'`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) < 2 {
				return errors.New("name the minions and the function, as in: '*' test.ping")
			}
			if !strings.Contains(args[1], ".") {
				return fmt.Errorf("%q is not a function, such as test.ping; quote a glob, so that the shell leaves it alone", args[1])
			}
			return nil
		},
	}
	f.declare(cmd)
	cmd.RunE = a.asClient(func(ctx context.Context, s *session, words []string) error {
		args, kwargs := callargs.Parse(words[2:])
		id, err := s.master.Submit(ctx, api.Request{Fun: words[1], Args: args, Kwargs: kwargs, Job: f.job(words[0])})
		if err != nil {
			return err
		}
		return (&jobPrinter{session: s, execFlags: f, target: words[0], fun: words[1]}).follow(ctx, id)
	})
	return cmd
}

func (f *execFlags) declare(cmd *cobra.Command) {
	set := cmd.Flags()
	var names []string
	for _, t := range []struct{ flag, short, example string }{
		{"list", "L", "ids with commas: web1,db1"},
		{"pcre", "E", `a regular expression: 'web\d+'`},
		{"grain", "G", "a grain and a glob: os:Deb*"},
		{"grain-pcre", "P", "a grain and a regular expression"},
		{"pillar", "I", "a pillar key and a glob: role:web"},
		{"pillar-pcre", "J", "a pillar key and a regular expression"},
		{"ipcidr", "S", "an address or a network: 10.0.0.0/24"},
		{"nodegroup", "N", "a name from the nodegroups setting"},
		{"compound", "C", "several joined: 'G@role:web and not web1'"},
	} {
		names = append(names, t.flag)
		set.BoolFuncP(t.flag, t.short, "TARGET is "+t.example, func(string) error {
			f.targetType = strings.ReplaceAll(t.flag, "-", "_")
			return nil
		})
	}
	cmd.MarkFlagsMutuallyExclusive(names...)
	set.StringVar(&f.delimiter, "delimiter", "", "the `TEXT` between the keys of a grain or pillar target (default :)")
	set.StringVarP(&f.batch, "batch", "b", "", "work on `N` minions at once, or on a share such as 25%")
	set.StringVar(&f.batch, "batch-size", "", "the same as --batch")
	set.StringVar(&f.batchWait, "batch-wait", "", "pause this many `SECONDS` before a batch's next minion")
	set.BoolVar(&f.failhard, "failhard", false, "stop a batch at its first failure")
	set.IntVar(&f.subset, "subset", 0, "run on only `N` of the minions, picked by chance")
	set.StringVar(&f.returners, "return", "", "also forward each return to these `RETURNERS` of the master, with commas")
	set.StringVarP(&f.timeout, "timeout", "t", "5", "give up on a minion that has not taken the job within this many `SECONDS`")
	set.BoolVar(&f.async, "async", false, "print the job's id, and do not wait for it")
	set.BoolVarP(&f.static, "static", "s", false, "print all returns together, at the end")
	set.BoolVarP(&f.showID, "verbose", "v", false, "say the job's id first")
	set.BoolVar(&f.showID, "show-jid", false, "the same as --verbose")
	set.BoolVar(&f.summary, "summary", false, "end with a count of the minions by status")
}

func (f *execFlags) job(target string) value.Map {
	var job value.MapBuilder
	job.Set("tgt", value.Str(target))
	for _, given := range [][2]string{
		{"tgt_type", f.targetType}, {"delimiter", f.delimiter}, {"batch", f.batch}, {"batch_wait", f.batchWait}, {"timeout", f.timeout},
		{"ret", f.returners},
	} {
		if given[1] != "" {
			job.Set(given[0], value.Str(given[1]))
		}
	}
	job.Set("subset", value.Int(f.subset))
	job.Set("failhard", value.Bool(f.failhard))
	return job.Map()
}

// jobPrinter prints the answers of a job as they come.
type jobPrinter struct {
	*session
	execFlags
	target   string
	fun      string
	waiting  []string
	total    int
	byStatus map[orchestrate.MinionStatus][]string
}

var errSent = errors.New("the job has been sent")

func (p *jobPrinter) follow(ctx context.Context, id string) error {
	run, err := p.watch(ctx, id, client.Watcher{Job: p.begin, Answer: p.answer})
	p.showProgress(false)
	switch {
	case errors.Is(err, errSent) && p.forPeople():
		return p.say("Executed command with job ID: %s", id)
	case errors.Is(err, errSent):
		return p.print(value.NewMap(value.F("jid", value.Str(id))), output.Nested)
	case err != nil:
		return err
	case run.Status == orchestrate.StatusCancelled:
		return p.verdict(run)
	case len(run.Jobs) == 0:
		p.note("natron: %s\nOnly accepted minions count. List them with:  %s", run.Return.Value, p.spell("key"))
		if p.targetType == "" && strings.Contains(p.target, ",") {
			p.note("For a list of ids, add -L.")
		}
		return exit(exitNoMinions)
	}
	err = p.strangers(run)
	if err == nil && p.static {
		err = p.print(run.Return.Value, usualFormat(p.fun))
	}
	if p.summary {
		p.summarize()
	}
	if err == nil && run.Status != orchestrate.StatusSucceeded {
		err = exit(exitFailure)
	}
	return err
}

// strangers answers for the ids that a list names, and that were no part of the job for want of a key.
func (p *jobPrinter) strangers(run api.Run) error {
	returns, _ := run.Return.Value.(value.Map)
	targeted := slices.Sorted(slices.Values(run.Jobs[0].Minions))
	for id, why := range returns.All() {
		if _, found := slices.BinarySearch(targeted, fmt.Sprint(id)); found {
			continue
		}
		p.total++
		if err := p.answer(api.Answer{Minion: fmt.Sprint(id), Status: orchestrate.MinionNotAttempted, Return: api.Any{Value: why}}); err != nil {
			return err
		}
	}
	return nil
}

func (p *jobPrinter) begin(job api.Job) error {
	if p.async {
		return errSent
	}
	if p.showID {
		p.note("natron: job %s goes to %d minions", job.JID, len(job.Minions))
	}
	p.waiting, p.total, p.byStatus = slices.Sorted(slices.Values(job.Minions)), len(job.Minions), map[orchestrate.MinionStatus][]string{}
	for _, answer := range job.Answers {
		if err := p.answer(answer); err != nil {
			return err
		}
	}
	p.showProgress(true)
	return nil
}

func (p *jobPrinter) answer(a api.Answer) error {
	if i, found := slices.BinarySearch(p.waiting, a.Minion); found {
		p.waiting = slices.Delete(p.waiting, i, i+1)
	}
	p.byStatus[a.Status] = append(p.byStatus[a.Status], a.Minion)
	defer p.showProgress(true)
	if p.static {
		return nil
	}
	p.showProgress(false)
	return p.print(value.NewMap(value.F(a.Minion, a.Return.Value)), usualFormat(p.fun))
}

// showProgress draws or erases the last line of a terminal.
func (p *jobPrinter) showProgress(show bool) {
	width := columns(p.stderr)
	if width == 0 || p.total == 0 {
		return
	}
	var line []rune
	if show && len(p.waiting) > 0 {
		line = []rune(fmt.Sprintf("%d of %d minions have answered; waiting for %s",
			p.total-len(p.waiting), p.total, strings.Join(p.waiting[:min(len(p.waiting), 20)], ", ")))
	}
	fmt.Fprint(p.stderr, "\r\x1b[K", string(line[:min(len(line), width-1)]))
}

func (p *jobPrinter) summarize() {
	p.note("\n%d minions: %d ok", p.total, len(p.byStatus[orchestrate.MinionOK]))
	for _, status := range []orchestrate.MinionStatus{
		orchestrate.MinionFailed, orchestrate.MinionLost, orchestrate.MinionUnknown, orchestrate.MinionNotAttempted,
	} {
		if minions := p.byStatus[status]; len(minions) > 0 {
			p.note("%d %s: %s", len(minions), status, strings.Join(slices.Sorted(slices.Values(minions)), ", "))
		}
	}
}
