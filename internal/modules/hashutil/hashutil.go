// Package hashutil holds the functions for digests, signatures and base64.
//
// What is made from outside or secret text is outside or secret too.
package hashutil

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"hash"
	"io"
	"slices"
	"strings"

	"github.com/natron/natron/internal/hashlib"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/orchestrate"
	"github.com/natron/natron/value"
)

// Functions returns the family.
func Functions() []orchestrate.Function {
	about := func(name, help string, aliases ...string) orchestrate.About {
		return orchestrate.About{Kind: orchestrate.Module, Name: "hashutil." + name, Aliases: aliases, Help: help, ReadOnly: true, Idempotent: true}
	}
	functions := []orchestrate.Function{
		orchestrate.Define(about("digest", "Return the digest of text, in hex."), digest),
		orchestrate.Define(about("digest_file", "Return the digest of a file, in hex."), digestFile),
		orchestrate.Define(about("base64_b64encode", "Encode text as base64."), encode),
		orchestrate.Define(about("base64_encodestring", "Encode text as base64, in lines of 76 characters."), encodeLines),
		orchestrate.Define(about("base64_b64decode", "Decode base64.", "hashutil.base64_decodestring"), decode),
		orchestrate.Define(about("hmac_compute", "Return the HMAC-SHA256 of text, in hex."), hmacCompute),
		orchestrate.Define(about("hmac_signature", "Check an HMAC-SHA256 that is given in base64."), hmacSignature),
		orchestrate.Define(about("github_signature", "Check a signature in GitHub's form, such as sha256=HEX."), githubSignature),
	}
	for _, algorithm := range []string{"md5", "sha256", "sha512"} {
		functions = append(functions, orchestrate.Define(about(algorithm+"_digest", "Return the "+algorithm+" digest of text, in hex."),
			func(ctx context.Context, call *orchestrate.Call, args textArgs) (orchestrate.Result, error) {
				return digest(ctx, call, digestArgs{args, algorithmArgs{algorithm}})
			}))
	}
	return functions
}

func hasher(algorithm string) (func() hash.Hash, error) {
	if hashlib.New(algorithm) != nil {
		return func() hash.Hash { return hashlib.New(algorithm) }, nil
	}
	return nil, fmt.Errorf("unknown algorithm %q; want md5, sha1, sha224, sha256, sha384 or sha512", algorithm)
}

type textArgs struct {
	Text value.String `arg:"instr,required" help:"the text"`
}

type algorithmArgs struct {
	Algorithm string `arg:"checksum" default:"md5" help:"md5, sha1, sha224, sha256, sha384 or sha512"`
}

func (args algorithmArgs) sum(r io.Reader, marks value.Mark) (orchestrate.Result, error) {
	newHash, err := hasher(args.Algorithm)
	if err != nil {
		return orchestrate.Result{}, err
	}
	h := newHash()
	_, err = io.Copy(h, r)
	return derived(hex.EncodeToString(h.Sum(nil)), marks), err
}

type digestArgs struct {
	textArgs
	algorithmArgs
}

func digest(_ context.Context, _ *orchestrate.Call, args digestArgs) (orchestrate.Result, error) {
	return args.sum(strings.NewReader(args.Text.Text()), args.Text.Marks())
}

type fileArgs struct {
	Path value.String `arg:"infile,required" help:"the file"`
	algorithmArgs
}

func digestFile(_ context.Context, _ *orchestrate.Call, args fileArgs) (orchestrate.Result, error) {
	f, err := source.OpenLocal(args.Path)
	if err != nil {
		return orchestrate.Result{}, err
	}
	defer f.Close()
	return args.sum(f, 0)
}

func derived(text string, marks value.Mark) orchestrate.Result {
	return orchestrate.Return(value.MarkedStr(text, marks&(value.Outside|value.Secret)))
}

func (args textArgs) recoded(text string) orchestrate.Result { return derived(text, args.Text.Marks()) }

func encode(_ context.Context, _ *orchestrate.Call, args textArgs) (orchestrate.Result, error) {
	return args.recoded(base64.StdEncoding.EncodeToString([]byte(args.Text.Text()))), nil
}

func encodeLines(_ context.Context, _ *orchestrate.Call, args textArgs) (orchestrate.Result, error) {
	const perLine = 76 / 4 * 3
	var lines []byte
	for chunk := range slices.Chunk([]byte(args.Text.Text()), perLine) {
		lines = append(base64.StdEncoding.AppendEncode(lines, chunk), '\n')
	}
	return args.recoded(string(lines)), nil
}

func decode(_ context.Context, _ *orchestrate.Call, args textArgs) (orchestrate.Result, error) {
	data, err := base64.StdEncoding.DecodeString(strings.Join(strings.Fields(args.Text.Text()), ""))
	return args.recoded(string(data)), err
}

type signArgs struct {
	Text value.String `arg:"string,required" help:"the text that is signed"`
	Key  string       `arg:"shared_secret,required" help:"the key"`
}

func (args signArgs) sign(newHash func() hash.Hash) []byte {
	mac := hmac.New(newHash, []byte(args.Key))
	mac.Write([]byte(args.Text.Text()))
	return mac.Sum(nil)
}

func hmacCompute(_ context.Context, _ *orchestrate.Call, args signArgs) (orchestrate.Result, error) {
	return derived(hex.EncodeToString(args.sign(sha256.New)), args.Text.Marks()), nil
}

type checkArgs struct {
	signArgs
	Signature string `arg:"challenge_hmac,required" help:"the signature to check"`
}

func hmacSignature(_ context.Context, _ *orchestrate.Call, args checkArgs) (orchestrate.Result, error) {
	given, err := base64.StdEncoding.DecodeString(args.Signature)
	return orchestrate.Return(value.Bool(err == nil && hmac.Equal(given, args.sign(sha256.New)))), nil
}

// githubSignature takes a malformed signature for a wrong one: the sender wrote it.
func githubSignature(_ context.Context, _ *orchestrate.Call, args checkArgs) (orchestrate.Result, error) {
	algorithm, given, _ := strings.Cut(args.Signature, "=")
	newHash, err := hasher(algorithm)
	return orchestrate.Return(value.Bool(err == nil && hmac.Equal([]byte(given), hex.AppendEncode(nil, args.sign(newHash))))), nil
}
