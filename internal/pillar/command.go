package pillar

import (
	"context"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

func (j *job) prepareCommand(q *question) {
	q.name += fmt.Sprintf(" %q", q.source.Command)
	q.ask = func(ctx context.Context) (value.Map, []reading, error) {
		parse := saltyaml.Load
		if q.source.Kind == "cmd_json" {
			parse = saltyaml.LoadJSON
		}
		output, err := j.run(ctx, substitute(q.source.Command, j.id.Marked(value.Outside)))
		if err != nil {
			return value.Map{}, nil, err
		}
		data, err := asPillar(parse(output))
		return data, nil, err
	}
}

// run returns what a command printed, if it succeeded.
func (j *job) run(ctx context.Context, command value.String) (value.String, error) {
	options := value.NewMap(value.F("python_shell", value.Bool(true)), value.F("cwd", value.Str(j.Settings.Dir)))
	result, err := j.call("base", value.Map{}).Invoke(ctx, orchestrate.Module, "cmd.run_all", value.NewList(command), options)
	if err != nil {
		return value.String{}, err
	}
	ran, ok := result.Value.(value.Map)
	stdout, _ := ran.Get("stdout").(value.String)
	stderr, _ := ran.Get("stderr").(value.String)
	switch {
	case value.Truth(ran.Get("retcode")):
		lines := strings.Split(strings.TrimSpace(stderr.String()), "\n")
		return value.String{}, fmt.Errorf("exit code %v: %.300s", ran.Get("retcode"), lines[len(lines)-1])
	case !ok || result.Verdict != orchestrate.OK:
		return value.String{}, fmt.Errorf("failed: %s", result.Comment)
	}
	return stdout, nil
}
