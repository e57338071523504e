package smtp

import (
	"bytes"
	"cmp"
	"crypto/rand"
	"encoding/base64"
	"errors"
	"fmt"
	"io"
	"mime"
	"mime/quotedprintable"
	"net/mail"
	"path/filepath"
	"slices"
	"strings"
	"time"
	"unicode"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/lazy"
	"github.com/natron/natron/internal/modules/file/source"
	"github.com/natron/natron/value"
)

const (
	maxAttached = 25 << 20
	// maxSubject, in characters, keeps the header within the 998 that a line may have.
	maxSubject = 900
	base64Line = 76
)

var (
	mailboxText = lazy.Regexp(`^[\w.+-]*$`)
	domain      = lazy.Regexp(`@[^,>]*`)
)

type message struct {
	from    *mail.Address
	to      []*mail.Address
	content []byte
}

func (m message) recipients() string {
	names := make([]string, len(m.to))
	for i, to := range m.to {
		names[i] = to.Address
	}
	return strings.Join(names, ", ")
}

func (o options) message(recipients []value.String, text value.String, now time.Time) (m message, err error) {
	if o.Sender.Len() == 0 {
		return m, errors.New("give sender, or a profile with smtp.sender")
	}
	from, err := addresses(o.Sender)
	if len(from) != 1 {
		return m, fmt.Errorf("sender: %w", cmp.Or(err, errors.New("it must be one address")))
	}
	m.from = from[0]
	if m.to, err = addresses(recipients...); len(m.to) == 0 {
		return m, fmt.Errorf("recipient: %w", cmp.Or(err, errors.New("it names nobody")))
	}
	var b bytes.Buffer
	m.writeHeader(&b, o.Subject, now)
	if len(o.Attachments) == 0 {
		err = writeText(&b, text)
	} else {
		err = writeParts(&b, text, o.Attachments)
	}
	m.content = b.Bytes()
	return m, err
}

// addresses lets outside text fill in the name of a mailbox, at a domain that the author chose.
func addresses(lists ...value.String) (all []*mail.Address, err error) {
	for _, list := range lists {
		for stretch, marks := range list.Stretches() {
			if marks&value.Outside != 0 && !mailboxText().MatchString(stretch) {
				return nil, guard.Refuse(list, "would add an address")
			}
		}
		for _, at := range domain().FindAllStringIndex(list.Text(), -1) {
			if guard.IsOutside(list.Slice(at[0], at[1])) {
				return nil, guard.Refuse(list, "would choose an address's domain")
			}
		}
		parsed, err := mail.ParseAddressList(list.Text())
		if err != nil {
			return nil, fmt.Errorf("got %q, want addresses such as ops@example.com", list)
		}
		all = append(all, parsed...)
	}
	return all, nil
}

func (m message) writeHeader(b *bytes.Buffer, subject value.String, now time.Time) {
	to := make([]string, len(m.to))
	for i, address := range m.to {
		to[i] = address.String()
	}
	line := fmt.Sprintf("%.*s", maxSubject, strings.Join(strings.FieldsFunc(shown(subject), unicode.IsControl), " "))
	line = strings.ReplaceAll(mime.QEncoding.Encode("utf-8", line), "?= =?", "?=\r\n =?")
	fmt.Fprintf(b, "From: %s\r\nTo: %s\r\nSubject: %s\r\n", m.from, strings.Join(to, ",\r\n "), line)
	fmt.Fprintf(b, "Date: %s\r\nMessage-ID: <%s%s>\r\nMIME-Version: 1.0\r\n", now.Format(time.RFC1123Z), rand.Text(), domain().FindString(m.from.Address))
}

// shown masks the secrets that outside text repeats. One that the author put in is meant to be sent.
func shown(s value.String) string {
	var b strings.Builder
	for stretch, marks := range s.Stretches() {
		if marks&value.Secret != 0 && marks&value.Outside != 0 {
			stretch = value.Mask
		}
		b.WriteString(stretch)
	}
	return strings.ToValidUTF8(b.String(), "\ufffd")
}

func writeText(b *bytes.Buffer, text value.String) error {
	b.WriteString("Content-Type: text/plain; charset=utf-8\r\nContent-Transfer-Encoding: quoted-printable\r\n\r\n")
	w := quotedprintable.NewWriter(b)
	_, err := io.WriteString(w, shown(text))
	return cmp.Or(err, w.Close())
}

func writeParts(b *bytes.Buffer, text value.String, attachments []value.String) error {
	boundary := rand.Text()
	fmt.Fprintf(b, "Content-Type: multipart/mixed; boundary=%s\r\n\r\n--%[1]s\r\n", boundary)
	if err := writeText(b, text); err != nil {
		return err
	}
	room := maxAttached
	for _, name := range attachments {
		data, err := readAttachment(name, room)
		if err != nil {
			return fmt.Errorf("attachments: %w", err)
		}
		room -= len(data)
		disposition := mime.FormatMediaType("attachment", map[string]string{"filename": filepath.Base(name.Text())})
		fmt.Fprintf(b, "\r\n--%s\r\nContent-Type: application/octet-stream\r\nContent-Disposition: %s\r\n", boundary, disposition)
		b.WriteString("Content-Transfer-Encoding: base64\r\n")
		for line := range slices.Chunk(base64.StdEncoding.AppendEncode(nil, data), base64Line) {
			fmt.Fprintf(b, "\r\n%s", line)
		}
		b.WriteString("\r\n")
	}
	fmt.Fprintf(b, "--%s--\r\n", boundary)
	return nil
}

func readAttachment(name value.String, room int) ([]byte, error) {
	f, err := source.OpenLocal(name)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	data, err := io.ReadAll(io.LimitReader(f, int64(room)+1))
	if len(data) > room {
		return nil, fmt.Errorf("%s passes the limit of %d MiB", name, maxAttached>>20)
	}
	return data, err
}
