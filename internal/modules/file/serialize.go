package file

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/natron/natron/internal/callargs"
	"github.com/natron/natron/internal/coerce"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/internal/traverse"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

type serializeArgs struct {
	stateArgs
	Dataset        value.Value  `arg:"dataset" help:"the data"`
	DatasetPillar  value.String `arg:"dataset_pillar" help:"the pillar key that holds the data"`
	Serializer     string       `arg:"serializer|formatter" default:"yaml" help:"json or yaml"`
	SerializerOpts value.Value  `arg:"serializer_opts" help:"indent and sort_keys; for JSON also ensure_ascii and separators; for YAML default_flow_style, allow_unicode, width and explicit_start"`
	MergeIfExists  bool         `arg:"merge_if_exists" help:"merge the data into what the file holds"`
	installArgs
	placeArgs
}

func (f *family) serialize(ctx context.Context, s step, a serializeArgs) (orchestrate.Result, error) {
	data, err := a.data(s)
	if err != nil {
		return orchestrate.Result{}, err
	}
	format, err := newFormat(a.Serializer, a.SerializerOpts)
	if err != nil {
		return orchestrate.Result{}, err
	}
	if a.MergeIfExists {
		defer f.merges.lock(s.path)()
	}
	in, err := f.prepare(s, a.installArgs, a.placeArgs)
	switch {
	case err != nil:
		return orchestrate.Result{}, err
	case in.skipped():
		return in.skip()
	case a.MergeIfExists && in.old != nil:
		return in.merge(ctx, format, data)
	}
	return in.install(ctx, content{text: format.dump(data)})
}

func (a serializeArgs) data(s step) (value.Value, error) {
	switch {
	case a.keepsMode():
		return nil, errors.New("mode: keep needs a source")
	case (a.Dataset == nil) == (a.DatasetPillar.Len() == 0):
		return nil, errors.New("give one of dataset and dataset_pillar")
	case a.Dataset != nil:
		return a.Dataset, nil
	}
	data, found, err := traverse.Lookup(s.Pillar, a.DatasetPillar, traverse.Delimiter)
	if err == nil && !found {
		err = fmt.Errorf("there is no pillar %q", a.DatasetPillar)
	}
	return data, err
}

// merge reports the keys that change, as Salt does, in place of the lines.
func (in *installation) merge(ctx context.Context, format format, data value.Value) (orchestrate.Result, error) {
	text, err := readText(in.dest)
	if err != nil {
		return orchestrate.Result{}, err
	}
	var existing value.Value
	if text = strings.TrimPrefix(text, bom); strings.TrimSpace(text) != "" {
		if existing, err = format.load(value.Str(text)); err != nil {
			return orchestrate.Result{}, fmt.Errorf("%s: %w", in.path, err)
		}
	}
	if existing == nil {
		return in.install(ctx, content{text: format.dump(data)})
	}
	before, wasMap := existing.(value.Map)
	over, isMap := data.(value.Map)
	if !wasMap || !isMap {
		return orchestrate.Result{}, fmt.Errorf("merge_if_exists needs two maps; the file holds %s, and the data is %s", value.TypeName(existing), value.TypeName(data))
	}
	after := before.Merge(over)
	if value.Equal(before, after) {
		return in.fixPerms()
	}
	result, err := in.install(ctx, content{text: format.dump(after)})
	if err == nil && in.ShowChanges {
		result.Changes = result.Changes.With("diff", keyChanges(before, after))
	}
	return result, err
}

func keyChanges(before, after value.Map) value.Map {
	var b value.MapBuilder
	for k, is := range after.All() {
		was, existed := before.Lookup(k)
		wasMap, ok1 := was.(value.Map)
		isMap, ok2 := is.(value.Map)
		switch {
		case !existed:
			b.Put(k, value.NewMap(value.F("new", is), field("old", "<_null_>")))
		case value.Equal(was, is):
		case ok1 && ok2:
			b.Put(k, keyChanges(wasMap, isMap))
		case value.Marks(is)&value.Secret != 0:
			b.Put(k, value.NewMap(value.F("new", is), field("old", value.Mask)))
		default:
			b.Put(k, value.NewMap(value.F("new", is), value.F("old", was)))
		}
	}
	return b.Map()
}

// format is a serializer with its options.
type format struct {
	isJSON        bool
	json          pyfmt.JSONOptions
	yaml          saltyaml.DumpOptions
	explicitStart bool
}

func newFormat(name string, options value.Value) (format, error) {
	f := format{json: pyfmt.JSONOptions{Indent: 2, SortKeys: true}, yaml: saltyaml.DumpOptions{SortKeys: true, ASCII: true}}
	if f.isJSON = strings.EqualFold(name, "json"); !f.isJSON && !strings.EqualFold(name, "yaml") {
		return f, fmt.Errorf("natron has no serializer %q; use json or yaml", name)
	}
	for _, item := range callargs.List(options).All() {
		entries, err := coerce.As[value.Map](item)
		for k, v := range entries.All() {
			err = cmp.Or(err, f.set(pyfmt.Str(k).Text(), v))
		}
		if err != nil {
			return f, fmt.Errorf("serializer_opts: %w", err)
		}
	}
	return f, nil
}

func (f *format) set(option string, v value.Value) (err error) {
	switch {
	case option == "indent" && v == nil:
		f.json.Indent = 0
	case option == "indent":
		if f.json.Indent, err = coerce.Int(v); f.json.Indent > 64 {
			err = errors.New("indent is more than 64")
		}
		f.json.Lines, f.yaml.Indent = true, f.json.Indent
	case option == "sort_keys":
		f.json.SortKeys, f.yaml.SortKeys = value.Truth(v), value.Truth(v)
	case option == "ensure_ascii" && f.isJSON:
		f.json.ASCII = value.Truth(v)
	case option == "separators" && f.isJSON:
		pair, _ := coerce.Strings(v)
		if len(pair) != 2 {
			return errors.New("separators is not a list of two strings")
		}
		f.json.ItemSeparator, f.json.KeySeparator = pair[0], pair[1]
	case option == "default_flow_style" && !f.isJSON:
		f.yaml.Flow, f.yaml.FlowLeaves = value.Truth(v), v == nil
	case option == "allow_unicode" && !f.isJSON:
		f.yaml.ASCII = !value.Truth(v)
	case option == "width" && !f.isJSON:
		f.yaml.Width, err = coerce.Int(v)
	case option == "explicit_start" && !f.isJSON:
		f.explicitStart = value.Truth(v)
	default:
		err = fmt.Errorf("natron does not support %q for this serializer", option)
	}
	return err
}

func (f format) load(text value.String) (value.Value, error) {
	if f.isJSON {
		return saltyaml.LoadJSON(text)
	}
	return saltyaml.Load(text)
}

func (f format) dump(data value.Value) value.String {
	if f.isJSON {
		// Salt's separator for items has no space, even on one line.
		f.json.ItemSeparator = cmp.Or(f.json.ItemSeparator, ",")
		return value.Concat(pyfmt.JSON(data, f.json), value.Str("\n"))
	}
	text := saltyaml.Dump(data, f.yaml)
	if strings.HasSuffix(text.Text(), "\n...\n") {
		text = text.Slice(0, text.Len()-len("...\n"))
	}
	if f.explicitStart {
		text = value.Concat(value.Str("---\n"), text)
	}
	return text
}
