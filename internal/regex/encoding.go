package regex

import "unicode/utf8"

// encoding is true if each byte is a character, and false for UTF-8.
type encoding bool

func (bytewise encoding) first(s string) (r rune, width int) {
	if bytewise && s != "" {
		return rune(s[0]), 1
	}
	return utf8.DecodeRuneInString(s)
}

func (bytewise encoding) last(s string) (r rune, width int) {
	if bytewise && s != "" {
		return rune(s[len(s)-1]), 1
	}
	return utf8.DecodeLastRuneInString(s)
}

func (bytewise encoding) spell(r rune) string {
	if bytewise {
		return string([]byte{byte(r)})
	}
	return string(r)
}
