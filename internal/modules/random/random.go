// Package random holds the functions for random strings, numbers and choices.
// With a seed they give what Salt gives, so that a fleet keeps its cron minutes.
package random

import (
	"context"
	cryptorand "crypto/rand"
	"crypto/sha512"
	"encoding/hex"
	"errors"
	"fmt"
	"math"
	"math/big"

	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// maxLength bounds random.get_str.
const maxLength = 1 << 16

// Functions returns the family.
func Functions() []orchestrate.Function {
	about := func(name, help string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Module, Name: "random." + name, Help: help, ReadOnly: true, Idempotent: true}
	}
	return []orchestrate.Function{
		orchestrate.Define(about("get_str", "Return a random string that is fit for a password."), getStr),
		orchestrate.Define(about("rand_int", "Return a whole number from start to end, both included."), randInt),
		orchestrate.Define(about("seed", "Return a number that is always the same for this minion, or for a given value."), seed),
		orchestrate.Define(about("sample", "Return some items of a list."), sample),
		orchestrate.Define(about("shuffle", "Return a list in random order."), shuffle),
		orchestrate.Define(about("hash", "Return the digest of text, in hex."), digest),
		orchestrate.Define(about("str_encode", "Encode text as base64."), encode),
	}
}

type strArgs struct {
	Length      int          `arg:"length" default:"20" help:"how many characters, up to 65536"`
	Chars       value.String `arg:"chars" help:"the characters to choose from, in place of the classes"`
	Lowercase   bool         `arg:"lowercase" default:"True" help:"use a to z"`
	Uppercase   bool         `arg:"uppercase" default:"True" help:"use A to Z"`
	Digits      bool         `arg:"digits" default:"True" help:"use 0 to 9"`
	Punctuation bool         `arg:"punctuation" default:"True" help:"use ASCII's punctuation"`
	Whitespace  bool         `arg:"whitespace" help:"use white space"`
	Printable   bool         `arg:"printable" help:"use all five classes"`
}

func (args strArgs) alphabet() []rune {
	if args.Chars.Len() > 0 && !args.Printable {
		return []rune(args.Chars.Text())
	}
	var alphabet []rune
	add := func(wanted bool, class string) {
		if wanted || args.Printable {
			alphabet = append(alphabet, []rune(class)...)
		}
	}
	add(args.Lowercase, "abcdefghijklmnopqrstuvwxyz")
	add(args.Uppercase, "ABCDEFGHIJKLMNOPQRSTUVWXYZ")
	add(args.Digits, "0123456789")
	add(args.Punctuation, "!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~")
	add(args.Whitespace, " \t\n\r\v\f")
	return alphabet
}

// getStr marks its result as outside text, which it is in effect: nobody chose
// it, and its punctuation must not become YAML or shell syntax.
func getStr(_ context.Context, _ *orchestrate.Call, args strArgs) (orchestrate.Result, error) {
	alphabet := args.alphabet()
	switch {
	case args.Length < 0 || args.Length > maxLength:
		return orchestrate.Result{}, fmt.Errorf("length is %d; want 0 to %d", args.Length, maxLength)
	case len(alphabet) == 0:
		return orchestrate.Result{}, errors.New("there are no characters to choose from")
	}
	text := make([]rune, args.Length)
	for i := range text {
		n, err := cryptorand.Int(cryptorand.Reader, big.NewInt(int64(len(alphabet))))
		if err != nil {
			return orchestrate.Result{}, err
		}
		text[i] = alphabet[n.Int64()]
	}
	return orchestrate.Return(value.MarkedStr(string(text), value.Outside)), nil
}

type intArgs struct {
	Start int         `arg:"start" default:"1" help:"the least"`
	End   int         `arg:"end" default:"10" help:"the greatest"`
	Seed  value.Value `arg:"seed" help:"a string or a whole number, for the same answer each time"`
}

func randInt(_ context.Context, _ *orchestrate.Call, args intArgs) (orchestrate.Result, error) {
	span := uint64(args.End) - uint64(args.Start)
	if args.End < args.Start || span == math.MaxUint64 {
		return orchestrate.Result{}, fmt.Errorf("cannot choose a number from %d to %d", args.Start, args.End)
	}
	t, err := newTwister(args.Seed)
	if err != nil {
		return orchestrate.Result{}, err
	}
	return orchestrate.Return(value.Int(args.Start) + value.Int(t.below(span+1))), nil
}

type seedArgs struct {
	Range int         `arg:"range" default:"10" help:"the number is from 0 to one less than this"`
	Hash  value.Value `arg:"hash" help:"what decides the number; by default the minion's id"`
}

func seed(ctx context.Context, call *orchestrate.Call, args seedArgs) (orchestrate.Result, error) {
	if args.Hash == nil {
		args.Hash = call.Grains.Get("id")
	}
	return randInt(ctx, call, intArgs{0, args.Range - 1, args.Hash})
}

type sampleArgs struct {
	Items value.List  `arg:"value,required" help:"the list"`
	Size  int         `arg:"size,required" help:"how many of its items"`
	Seed  value.Value `arg:"seed" help:"a string, for the same answer each time"`
}

func sample(_ context.Context, _ *orchestrate.Call, args sampleArgs) (orchestrate.Result, error) {
	if args.Size < 0 || args.Size > args.Items.Len() {
		return orchestrate.Result{}, fmt.Errorf("cannot choose %d of %d items", args.Size, args.Items.Len())
	}
	if args.Seed != nil {
		sum := sha512.Sum512([]byte(pyfmt.Str(args.Seed).Text()))
		args.Seed = value.Str(hex.EncodeToString(sum[:]))
	}
	t, err := newTwister(args.Seed)
	if err != nil {
		return orchestrate.Result{}, err
	}
	return orchestrate.Return(value.NewList(t.sample(args.Items.Items(), args.Size)...)), nil
}

type shuffleArgs struct {
	Items value.List  `arg:"value,required" help:"the list"`
	Seed  value.Value `arg:"seed" help:"a string, for the same order each time"`
}

func shuffle(ctx context.Context, call *orchestrate.Call, args shuffleArgs) (orchestrate.Result, error) {
	return sample(ctx, call, sampleArgs{args.Items, args.Items.Len(), args.Seed})
}

type digestArgs struct {
	Text      value.String `arg:"value,required" help:"the text"`
	Algorithm value.String `arg:"algorithm" default:"sha512" help:"md5, sha1, sha224, sha256, sha384 or sha512"`
}

func digest(ctx context.Context, call *orchestrate.Call, args digestArgs) (orchestrate.Result, error) {
	return call.Invoke(ctx, orchestrate.Module, "hashutil.digest", value.NewList(args.Text, args.Algorithm), value.Map{})
}

type encodeArgs struct {
	Text    value.String `arg:"value,required" help:"the text"`
	Encoder string       `arg:"encoder" default:"base64" help:"only base64"`
}

func encode(ctx context.Context, call *orchestrate.Call, args encodeArgs) (orchestrate.Result, error) {
	if args.Encoder != "base64" {
		return orchestrate.Result{}, fmt.Errorf("unknown encoder %q; want base64", args.Encoder)
	}
	return call.Invoke(ctx, orchestrate.Module, "hashutil.base64_b64encode", value.NewList(args.Text), value.Map{})
}
