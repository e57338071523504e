package http

import (
	"html"
	"net/url"
	"slices"
	"strings"

	"github.com/natron/natron/internal/guard"
	"github.com/natron/natron/internal/pyfmt"
	"github.com/natron/natron/value"
)

// secrets returns those of a request, also as it spells them on the wire, which is how a server may repeat them.
func (r request) secrets(address value.String) (all guard.Secrets) {
	all.Add(address, r.Params, r.Data, r.HeaderDict, r.HeaderList, r.Username, r.Password)
	unquoted := func(text string) string { return text[1 : len(text)-1] }
	for _, plain := range slices.Clone(all) {
		text := value.Str(plain)
		for _, spelt := range []string{
			escape(plain), url.QueryEscape(plain), strings.ReplaceAll(plain, " ", "%20"), html.EscapeString(plain),
			unquoted(string(value.JSON(text))), unquoted(pyfmt.JSON(text, pyfmt.JSONOptions{}).Text()),
		} {
			all.Add(value.MarkedStr(spelt, value.Secret))
		}
	}
	return all
}
