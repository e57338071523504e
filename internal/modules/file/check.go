package file

import (
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/natron/natron/internal/shell"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// vetAndWrite writes the content only if check_cmd accepts a temporary copy of it.
func (in *installation) vetAndWrite(ctx context.Context, c content) ([]value.Field, error) {
	dir, err := expand(in.TmpDir)
	if err != nil {
		return nil, err
	}
	if dir == "" {
		// A private folder, as the file's own may be all that protects it.
		if dir, err = os.MkdirTemp("", "natron-"); err != nil {
			return nil, err
		}
		defer os.RemoveAll(dir)
	}
	temp, err := os.CreateTemp(dir, ".natron-*"+in.TmpExt.Text())
	if err != nil {
		return nil, err
	}
	defer os.Remove(temp.Name())
	_, err = c.copyTo(temp)
	if err := errors.Join(err, temp.Close()); err != nil {
		return nil, err
	}
	if err := in.check(ctx, temp.Name()); err != nil {
		return nil, err
	}
	if c.stream != nil {
		c = fileContent(temp.Name()) // not a second download, which could differ
	}
	return in.write(c)
}

// check runs each command on the file, and fails with the output of the first that fails.
func (in *installation) check(ctx context.Context, path string) error {
	// A command such as visudo also judges the owner and mode.
	if err := in.final().set(path); err != nil {
		return err
	}
	argument := value.Str(" " + shell.Quote(path))
	for _, command := range in.CheckCmd {
		args := value.NewList(value.Concat(trimRight(command, "\n"), argument))
		ran, err := in.Invoke(ctx, orchestrate.Module, "cmd.run_all", args, value.NewMap(value.F("python_shell", value.Bool(true))))
		if err != nil {
			return fmt.Errorf("check_cmd: %w", err)
		}
		if out, _ := ran.Value.(value.Map); ran.Verdict == orchestrate.Failed || value.Truth(out.Get("retcode")) {
			return refusal(ran.Comment, out.Get("stdout"), out.Get("stderr"))
		}
	}
	return nil
}

func refusal(said ...value.Value) error {
	lines := []string{"check_cmd refused the new content"}
	for _, text := range said {
		if value.Truth(text) {
			lines = append(lines, fmt.Sprint(text))
		}
	}
	return errors.New(strings.Join(lines, "\n"))
}
