package egress

import (
	"errors"
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"
)

// escapeTyped percent-encodes a URL as people type it, given without its scheme. It returns the escaped text, and separately the path and
// query for the request line.
func escapeTyped(typed string) (escaped, resource string, err error) {
	if i := strings.IndexFunc(typed, unicode.IsControl); i >= 0 {
		return "", "", fmt.Errorf("the URL is malformed: remove the control character %s, such as a line break or a tab", firstRune(typed[i:]))
	}
	userinfo, host, tail := split(typed)
	// Browsers end the host at a backslash, so it must not hide in front of an @.
	if strings.Contains(userinfo, `\`) {
		return "", "", errors.New(`the URL is malformed: write the \ in its user name or password as %5C`)
	}
	tail, fragment, hasFragment := strings.Cut(tail, "#")
	resource = escape(tail)
	escaped = escape(userinfo) + host + resource
	if hasFragment {
		escaped += "#" + escape(fragment)
	}
	if !strings.HasPrefix(resource, "/") {
		resource = "/" + resource
	}
	return escaped, resource, nil
}

// split divides what follows the scheme. The userinfo includes its @, and the host its port.
func split(rest string) (userinfo, host, tail string) {
	end := strings.IndexAny(rest, "/?#")
	if end < 0 {
		end = len(rest)
	}
	start := strings.LastIndexByte(rest[:end], '@') + 1
	return rest[:start], rest[start:end], rest[end:]
}

// escape percent-encodes the bytes that RFC 3986 allows in neither a path nor a
// query, to which strict servers such as Tomcat answer 400. All others keep their
// spelling, escapes included, because receivers sign and route by it.
func escape(text string) string {
	var escaped strings.Builder
	copied := 0
	for i := range len(text) {
		b := text[i]
		if b <= ' ' || b > '~' || strings.IndexByte("\"#<>[\\]^`{|}", b) >= 0 || b == '%' && !startsWithHexPair(text[i+1:]) {
			fmt.Fprintf(&escaped, "%s%%%02X", text[copied:i], b)
			copied = i + 1
		}
	}
	if copied == 0 {
		return text
	}
	return escaped.String() + text[copied:]
}

func startsWithHexPair(text string) bool {
	return len(text) >= 2 && strings.Trim(text[:2], "0123456789abcdefABCDEF") == ""
}

// whyMalformed explains an escaped URL that cannot be parsed. The fault is then in its host or its port.
func whyMalformed(rest string) error {
	_, host, tail := split(rest)
	if strings.HasPrefix(host, "[") {
		return errMalformed
	}
	name, _, hasPort := strings.Cut(host, ":")
	switch {
	case hasPort && strings.Contains(tail, "@"):
		return fmt.Errorf("the URL is malformed: if the %c is part of its password, write it as %%%02X", tail[0], tail[0])
	case hasPort && !strings.ContainsFunc(name, notInTypedName):
		return errPort
	default:
		return whyNoHost(name)
	}
}

// whyNoHost names the first character that a host name cannot have, if there is one.
func whyNoHost(host string) error {
	if i := strings.IndexFunc(host, notInTypedName); i >= 0 {
		return errInHost(host[i:])
	}
	return errHost
}

func notInTypedName(r rune) bool {
	return !unicode.IsLetter(r) && notInName(r)
}

// errInHost returns the error for a host with a forbidden character, which is the first character of from.
func errInHost(from string) error {
	return fmt.Errorf("the URL is malformed: its host cannot hold the character %s", firstRune(from))
}

func firstRune(text string) string {
	r, _ := utf8.DecodeRuneInString(text)
	return fmt.Sprintf("%q", r)
}
