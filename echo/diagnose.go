package echo

import (
	"bytes"
	"errors"
	"fmt"
	"net/http"
	"regexp"
	"strconv"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/waggle/waggle/internal/egress"
)

const rule = "Answer the GET with 200 and only the value of its echo parameter, as plain text"

// plainToTLSPort matches what Apache, nginx and Go's server answer to plain HTTP on a port that speaks TLS.
var plainToTLSPort = regexp.MustCompile(`speaking plain HTTP to an SSL|plain HTTP request was sent to HTTPS|HTTP request to an HTTPS server`)

// advise returns a sentence of advice to append to the error of a request that got no answer. It is empty if the error already says what to
// do.
func advise(err error) string {
	failure, ok := errors.AsType[*egress.Error](err)
	if !ok {
		return ""
	}
	switch failure.Cause {
	case egress.Lookup:
		return ". Check the spelling of the host, and its DNS records"
	case egress.Refused, egress.Unreachable:
		return ". Start the receiver before you register it, and check its port and firewall"
	case egress.Certificate:
		return ". Serve a valid certificate for this host from a public authority, with its whole chain"
	case egress.TLS:
		return ". Check the scheme, the port and the receiver's TLS settings"
	case egress.Timeout:
		return ". Check the firewall, and that the receiver can answer while the registration is still waiting"
	case egress.Broken:
		return ". Check the scheme and the port, and look in the receiver's log"
	default:
		return ""
	}
}

// diagnose says what is wrong with an answer and what to do. Both are empty if nothing is.
func diagnose(answer egress.Response, challenge string) (Fault, string) {
	switch {
	case answer.Status/100 == 3 && answer.Location != "":
		return Redirected, fmt.Sprintf("the receiver answered %s, a redirect to %s. Redirects are never followed: register the final URL",
			status(answer.Status), quote(withoutChallenge(answer.Location, challenge), 200))
	case answer.Status/100 != 2:
		return diagnoseStatus(answer)
	case answer.Truncated && len(answer.Body) < egress.MaxBodyBytes:
		return BrokenOff, fmt.Sprintf("the answer's body broke off, or did not end before the timeout of %s. "+
			"Check its Content-Length, and end the answer after the echo value", timeout)
	}
	// ASP.NET's webhook sender, and so Billbee, decodes the answer as text and drops a leading byte order mark. waggle does the same.
	answer.Body, _, _ = transform.Bytes(unicode.BOMOverride(transform.Nop), answer.Body)
	if string(answer.Body) == challenge {
		return "", ""
	}
	return diagnoseBody(answer, challenge)
}

func diagnoseStatus(answer egress.Response) (Fault, string) {
	fault := "the receiver answered with status " + status(answer.Status)
	if body := bytes.TrimSpace(answer.Body); len(body) > 0 && !isHTML(answer) {
		fault += " and " + excerpt(body)
	}
	switch {
	case answer.Status == http.StatusBadRequest && plainToTLSPort.Match(answer.Body):
		return PlainToTLS, fault + ", because its port speaks TLS. Start the URL with https://"
	case answer.Status == http.StatusForbidden && bytes.Contains(answer.Body, []byte("Post-Handshake Authentication")):
		return LateCertificate, fault + ", because it asks for a client certificate after the TLS 1.3 handshake, which waggle does not support. " +
			"In Apache, set SSLVerifyClient for the whole host and not in a <Location>, or turn it off for this path"
	case answer.Status == http.StatusUnauthorized, answer.Status == http.StatusForbidden:
		return Denied, fault + ". The handshake has no signature: let it through, or put the credentials it needs in Headers"
	case answer.Status == http.StatusNotFound:
		return NoRoute, fault + ". Check the URL's path, and that it has a route for GET as well as POST"
	case answer.Status >= http.StatusInternalServerError:
		return Crashed, fault + ". Look in the receiver's log: the handshake is a GET with no body and no signature"
	default:
		return WrongStatus, fault + ". " + rule
	}
}

func diagnoseBody(answer egress.Response, challenge string) (Fault, string) {
	body := string(answer.Body)
	trimmed := strings.TrimSpace(body)
	switch {
	case body == "":
		return WrongBody, fmt.Sprintf("the receiver answered %s with an empty body. %s", status(answer.Status), rule)
	case trimmed == challenge:
		before, after, _ := strings.Cut(body, challenge)
		return WhiteSpace, fmt.Sprintf("the answer has extra white space around the echo value: %s before it and %s after it. "+
			"Print the value with no newline; in PHP, look for blank lines outside <?php and ?>", quote(before, 20), quote(after, 20))
	case trimmed == `"`+challenge+`"`, trimmed == "'"+challenge+"'":
		return Quoted, "the answer has the echo value in quotes, as a JSON string would. Return it as plain text, without the quotes"
	case strings.Trim(body, "\ufeff \t\r\n") == challenge:
		return BOM, "the answer has more than one byte order mark (BOM), or one that is not at its start. " +
			"Save the script, and each file that it includes, as UTF-8 without a BOM"
	case isHTML(answer):
		return HTML, fmt.Sprintf("the answer is an HTML page, not the echo value: %s. "+
			"Check the URL's path, and that no login page, template or error message is in the way. %s", excerpt([]byte(trimmed)), rule)
	case strings.Contains(body, challenge):
		return WrongBody, fmt.Sprintf("the answer holds more than the echo value: %s. %s", excerpt(answer.Body), rule)
	default:
		return WrongBody, fmt.Sprintf("the answer is %s, not the echo value %q. %s", excerpt(answer.Body), challenge, rule)
	}
}

// isHTML reports whether an answer is an HTML page. Content-Type alone is not enough, because PHP labels all of its output text/html.
func isHTML(answer egress.Response) bool {
	return strings.HasPrefix(http.DetectContentType(answer.Body), "text/html") ||
		strings.Contains(strings.ToLower(answer.ContentType), "html") && bytes.ContainsRune(answer.Body, '<')
}

// withoutChallenge turns a redirect that kept the query into the URL to register.
func withoutChallenge(location, challenge string) string {
	if rest, ok := strings.CutSuffix(location, "echo="+challenge); ok {
		return strings.TrimRight(rest, "?&")
	}
	return location
}

func status(code int) string {
	return strings.TrimSpace(strconv.Itoa(code) + " " + http.StatusText(code))
}

func excerpt(body []byte) string {
	return quote(string(body), 80)
}

// quote returns up to most characters of what a receiver sent, as a quoted string.
func quote(text string, most int) string {
	short := fmt.Sprintf("%.*s", most, text)
	if len(short) < len(text) {
		return strconv.Quote(short) + "…"
	}
	return strconv.Quote(short)
}
