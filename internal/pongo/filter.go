package pongo

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/flosch/pongo2/v6"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/internal/saltyaml"
	"github.com/natron/natron/internal/spelling"
	"github.com/natron/natron/internal/suggest"
	"github.com/natron/natron/value"
)

// filterNames lists the filters whose time and memory are known to be in
// proportion to their input, or are checked by [cost].
const filterNames = "add addslashes capfirst center cut default default_if_none divisibleby e escape escapejs " +
	"first float floatformat get_digit integer iriencode join json last length length_is linebreaks linebreaksbr " +
	"linenumbers ljust lower make_list phone2numeric pluralize random rjust safe slice split stringformat striptags " +
	"title trusted truncatechars truncatewords upper urlencode wordcount wordwrap yaml yesno"

const maxWidth = 10_000

// modestFormat leaves out huge widths, and the verbs that make any character of
// a number, which has no marks to pass on.
var modestFormat = regexp.MustCompile(`^(?:[^%]|%%|%[-+# 0]*\d{0,3}(?:\.\d{1,3})?[bdeEfgGostvxX])*$`)

func checkFilter(name string) error {
	names := strings.Fields(filterNames)
	switch {
	case slices.Contains(names, name):
		return nil
	case pongo2.FilterExists(name):
		return fmt.Errorf("the %s filter is not available in natron", name)
	}
	return fmt.Errorf("unknown filter %q%s", name, suggest.Hint(name, names))
}

// Filter applies a filter.
func (f *frame) Filter(name string, input, argument box) (box, error) {
	if v, ok := pick(name, input.v, argument.v); ok {
		return box{v}, f.spend(1)
	}
	in, err := f.Plain(input)
	if err != nil {
		return box{}, err
	}
	switch name {
	case "trusted":
		return box{value.Unmarked(input.v, value.Outside)}, nil
	case "json":
		return box{pyfmt.JSON(input.v, pyfmt.JSONOptions{})}, nil
	case "yaml":
		text := saltyaml.Dump(input.v, saltyaml.DumpOptions{Flow: true, Width: -1})
		return box{text.Slice(0, text.Len()-1)}, nil
	}
	arg, err := f.Plain(argument)
	if err != nil {
		return box{}, err
	}
	steps, err := cost(name, in, arg)
	if err == nil {
		err = f.spend(steps)
	}
	if err != nil {
		return box{}, f.fail(fmt.Errorf("%s: %w", name, err))
	}
	result, failure := pongo2.ApplyFilter(name, in, arg)
	switch marks := value.Marks(input.v) & held; {
	case failure == nil && name == "urlencode" && marks != 0:
		return box{value.MarkedStr(result.String(), marks|spelling.URLEncoded)}, nil
	case failure == nil:
		return f.boxed(result, input.v, argument.v)
	case value.Marks(argument.v)&value.Secret != 0:
		return box{}, f.fail(fmt.Errorf("%s does not accept its argument", name))
	}
	return box{}, f.fail(fmt.Errorf("%s: %w", name, failure.OrigError))
}

// pick serves the filters that only choose or count, so that what they choose
// keeps exactly its marks and its order.
func pick(name string, input, argument value.Value) (value.Value, bool) {
	list, isList := input.(value.List)
	switch {
	case name == "default" && !value.Truth(input), name == "default_if_none" && input == nil:
		return argument, true
	case name == "default", name == "default_if_none", name == "safe":
		return input, true
	case name == "length" && isList:
		return value.Int(list.Len()), true
	case name == "first" && list.Len() > 0:
		return list.At(0), true
	case name == "last" && list.Len() > 0:
		return list.At(list.Len() - 1), true
	}
	return nil, false
}

// cost returns the steps that a filter takes beyond reading its input.
func cost(name string, in, arg *pongo2.Value) (int, error) {
	switch name {
	case "center", "ljust", "rjust", "floatformat", "wordwrap":
		if n := arg.Integer(); n > maxWidth || n < -maxWidth {
			return 0, fmt.Errorf("the argument is beyond the limit of %d", maxWidth)
		}
		return max(arg.Integer(), -arg.Integer()) / bytesPerStep, nil
	case "join":
		each := len(arg.String())
		if in.IsString() {
			each += len(in.String()) // pongo2 decodes the whole string again for each character
		}
		return in.Len() * each / bytesPerStep, nil
	case "make_list", "escapejs", "iriencode", "linenumbers", "phone2numeric", "striptags":
		return len(in.String()) / itemsPerStep, nil
	case "split":
		return strings.Count(in.String(), arg.String()), nil
	case "stringformat":
		if !in.IsString() && !in.IsNumber() && !in.IsBool() {
			return 0, errors.New("only a string, number or boolean can be formatted")
		}
		if len(arg.String()) > maxWidth || !modestFormat.MatchString(arg.String()) {
			return 0, errors.New("the format may use the verbs b d e f g o s t v x, with widths up to 999")
		}
	}
	return 0, nil
}
