package slsutil

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

const maxIndent = 64

type serializeArgs struct {
	Serializer string      `arg:"serializer,required" help:"json or yaml"`
	Data       value.Value `arg:"obj,required" help:"the data"`
	Indent     *int        `arg:"indent" help:"the spaces for each level"`
	SortKeys   *bool       `arg:"sort_keys" help:"sort the keys of maps; YAML does by default"`
	ASCII      bool        `arg:"ensure_ascii" help:"for JSON, escape other characters"`
	Separators []string    `arg:"separators" help:"for JSON, what goes between items, and after keys"`
	Flow       *bool       `arg:"default_flow_style" help:"for YAML, write all lists and maps in brackets, or none; by default only the innermost"`
	Unicode    bool        `arg:"allow_unicode" help:"for YAML, leave other characters than ASCII unescaped"`
	Width      int         `arg:"width" help:"for YAML, the column after which lines wrap"`
}

func serialize(_ context.Context, _ *orchestrate.Call, a serializeArgs) (orchestrate.Result, error) {
	var indent int
	if a.Indent != nil {
		indent = *a.Indent
	}
	switch {
	case indent > maxIndent:
		return orchestrate.Result{}, fmt.Errorf("indent is more than %d", maxIndent)
	case a.Separators != nil && len(a.Separators) != 2:
		return orchestrate.Result{}, errors.New("separators must be a list of two strings")
	case a.Serializer == "json":
		o := pyfmt.JSONOptions{Indent: indent, Lines: a.Indent != nil, SortKeys: a.SortKeys != nil && *a.SortKeys, ASCII: a.ASCII}
		if a.Separators != nil {
			o.ItemSeparator, o.KeySeparator = a.Separators[0], a.Separators[1]
		}
		return orchestrate.Return(pyfmt.JSON(a.Data, o)), nil
	case a.Serializer == "yaml":
		text := saltyaml.Dump(a.Data, saltyaml.DumpOptions{
			Flow: a.Flow != nil && *a.Flow, FlowLeaves: a.Flow == nil,
			SortKeys: a.SortKeys == nil || *a.SortKeys, ASCII: !a.Unicode, Indent: indent, Width: a.Width,
		})
		bare := strings.TrimSuffix(strings.TrimSuffix(text.Text(), "\n"), "\n...")
		return orchestrate.Return(text.Slice(0, len(bare))), nil
	}
	return orchestrate.Result{}, unknownSerializer(a.Serializer)
}

type deserializeArgs struct {
	Serializer string       `arg:"serializer,required" help:"json or yaml"`
	Text       value.String `arg:"stream_or_string,required" help:"the text to read"`
}

func deserialize(_ context.Context, _ *orchestrate.Call, a deserializeArgs) (orchestrate.Result, error) {
	var data value.Value
	var err error
	switch a.Serializer {
	case "json":
		data, err = saltyaml.LoadJSON(a.Text)
	case "yaml":
		data, err = saltyaml.Load(a.Text)
	default:
		err = unknownSerializer(a.Serializer)
	}
	return orchestrate.Return(data), err
}

func unknownSerializer(name string) error {
	return fmt.Errorf("natron has no serializer %q; use json or yaml", name)
}
