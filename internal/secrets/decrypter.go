package secrets

import (
	"context"
	"regexp"
	"strings"
	"sync"

	"github.com/natron/natron/value"
)

// cacheSize is how many bytes of values a [Decrypter] remembers.
const cacheSize = 32 << 20

var (
	ageValue = regexp.MustCompile(prefix + `[\w-]*`)
	anyValue = regexp.MustCompile(ageValue.String() + `|(?s)` + pgpBegin + `.*?(?:` + pgpEnd + `|$)`)
)

// Decrypter decrypts the values in texts, each only once. It is safe for concurrent use.
type Decrypter struct {
	identity  Identity
	gpgKeyDir string
	// turn lets one value be decrypted at a time, so that a fleet whose pillars
	// are all compiled at once does not start gpg once for each minion.
	turn chan struct{}

	mu    sync.Mutex
	plain map[string]string
	size  int
}

// NewDecrypter returns a Decrypter. The keys are not looked for until a value needs them.
func NewDecrypter(identity Identity, gpgKeyDir string) *Decrypter {
	return &Decrypter{identity: identity, gpgKeyDir: gpgKeyDir, turn: make(chan struct{}, 1), plain: map[string]string{}}
}

// Decrypt returns text with each encrypted value in it replaced by its secret.
// OpenPGP messages count only with gpg.
func (d *Decrypter) Decrypt(ctx context.Context, text value.String, gpg bool) (value.String, error) {
	pattern := ageValue
	if gpg && strings.Contains(text.Text(), pgpBegin) {
		pattern = anyValue
	} else if !strings.Contains(text.Text(), prefix) {
		return text, nil
	}
	var b value.StringBuilder
	hadMessage := false
	for stretch, marks := range text.Stretches() {
		for marks&(value.Outside|value.Secret) == 0 {
			at := pattern.FindStringIndex(stretch)
			if at == nil {
				break
			}
			encrypted := stretch[at[0]:at[1]]
			plain, err := d.open(ctx, encrypted)
			if err != nil {
				return value.String{}, err
			}
			b.AddText(stretch[:at[0]], marks)
			b.AddText(plain, value.Secret)
			stretch, hadMessage = stretch[at[1]:], hadMessage || !strings.HasPrefix(encrypted, prefix)
		}
		b.AddText(stretch, marks)
	}
	text = b.Build()
	if hadMessage { // as in Salt, which drops the newlines of echo and of the block scalar
		text = text.Slice(0, len(strings.TrimRight(text.Text(), "\n")))
	}
	return text, nil
}

func (d *Decrypter) open(ctx context.Context, encrypted string) (plain string, err error) {
	if plain, ok := d.recall(encrypted); ok {
		return plain, nil
	}
	select {
	case d.turn <- struct{}{}:
		defer func() { <-d.turn }()
	case <-ctx.Done():
		return "", ctx.Err()
	}
	if plain, ok := d.recall(encrypted); ok {
		return plain, nil
	}
	if strings.HasPrefix(encrypted, prefix) {
		plain, err = d.identity.Decrypt(encrypted)
	} else {
		plain, err = decryptPGP(ctx, d.gpgKeyDir, encrypted)
	}
	if err == nil {
		d.remember(encrypted, plain)
	}
	return plain, err
}

func (d *Decrypter) recall(encrypted string) (string, bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	plain, ok := d.plain[encrypted]
	return plain, ok
}

func (d *Decrypter) remember(encrypted, plain string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.size > cacheSize {
		clear(d.plain)
		d.size = 0
	}
	d.plain[strings.Clone(encrypted)] = plain // or it would keep its whole file alive
	d.size += len(encrypted) + len(plain)
}
