package file

import (
	"context"
	"fmt"
	"os"

	"github.com/natron/natron/orchestrate"
)

func absent(_ context.Context, s step, a stateArgs) (orchestrate.Result, error) {
	if err := removable(a.Name, s.path); err != nil {
		return orchestrate.Result{}, err
	}
	if info, err := look(s.path, false); info == nil {
		return unchanged("%s is not there", s.path), err
	}
	return s.do(func() error { return os.RemoveAll(s.path) }, "removed", field("removed", s.path))
}

func exists(_ context.Context, s step, _ stateArgs) (orchestrate.Result, error) {
	info, err := look(s.path, true)
	if err == nil && info == nil {
		err = fmt.Errorf("%s does not exist", s.path)
	}
	return unchanged("%s exists", s.path), err
}

func missing(_ context.Context, s step, _ stateArgs) (orchestrate.Result, error) {
	info, err := look(s.path, true)
	if info != nil {
		err = fmt.Errorf("%s exists", s.path)
	}
	return unchanged("%s is not there", s.path), err
}
