package console

import (
	"errors"

	"github.com/waggle/waggle/auth"
	"github.com/waggle/waggle/echo"
	"github.com/waggle/waggle/internal/egress"
	"github.com/waggle/waggle/internal/gateway"
)

// problem is a refusal as a page shows it.
type problem struct {
	// Title and Advice are in the reader's language.
	Title, Advice string
	// Detail is a technical cause, which is English.
	Detail string
	// Field names the input at fault.
	Field string
}

// objection is a refusal of the console's own, in the reader's language.
type objection struct {
	kind        gateway.Kind
	field, text string
}

func (o objection) Error() string { return o.text }

// report makes err the problem of the page that is rendered next.
func (r *request) report(err error) {
	if own, ok := errors.AsType[objection](err); ok {
		r.status = r.call.Status(&gateway.Error{Kind: own.kind})
		r.problem = &problem{Title: r.headline(own.kind), Advice: r.about(own.field, own.text), Field: own.field}
		return
	}
	refusal := gateway.Explain(err)
	r.status = r.call.Status(refusal)
	r.problem = r.explain(refusal)
	if _, locked := errors.AsType[*auth.LockedError](err); locked {
		r.problem.Advice = r.T("There were too many wrong passwords. Wait a minute, then try again.")
		r.problem.Detail = ""
	}
}

// explain puts a refusal of the gateway's into the reader's language and the console's names.
func (r reader) explain(refusal *gateway.Error) *problem {
	p := &problem{Title: r.headline(refusal.Kind), Field: inputOf(refusal.Field)}
	if text := r.refusalText(refusal.Text); text != "" {
		p.Advice = r.about(p.Field, text)
		return p
	}
	p.Detail = refusal.Message
	if refusal.Reason != nil {
		p.Detail = refusal.Reason.Error()
	}
	advice := r.receiverAdvice(refusal.Reason)
	if advice == "" {
		p.Advice = r.about(p.Field, r.fieldAdvice(p.Field))
		return p
	}
	p.Title = r.T("The receiver did not pass the check, so nothing was saved")
	// The advice is shown only in a translation. In English, Detail already says the same more exactly.
	if r.translated() {
		p.Advice = advice
	}
	return p
}

// fieldAdvice returns general advice for a field, in the reader's language. It is
// for errors from packages such as shape and egress, which have no translation.
func (r reader) fieldAdvice(field string) string {
	switch field {
	case "":
		return ""
	case "WebHookUri":
		return r.T("This address cannot be used. A good one looks like https://shop.example.com/webhooks.")
	case "Where":
		return r.T("Write a JSON object with up to 50 paths. Each takes a value, a list of up to 1,000, or an object with Not, Min, Max, Prefix or Exists.")
	case "Only", "Omit":
		return r.T("Give up to 50 paths. A path is field names joined by dots, without brackets or asterisks.")
	case "Template":
		return r.T("It must be JSON whose strings have placeholders such as %s.", "{{OrderNumber}}")
	case "Secret":
		return r.T("It does not fit the format. Billbee takes 32 to 64 characters, and Standard Webhooks whsec_ followed by base64.")
	default:
		return r.T("This value cannot be used.")
	}
}

func (r reader) headline(kind gateway.Kind) string {
	switch kind {
	case gateway.Invalid, gateway.TooLarge:
		return r.T("Please check your input")
	case gateway.Unauthorized:
		return r.T("You are not signed in")
	case gateway.Forbidden:
		return r.T("This is not allowed")
	case gateway.NotFound:
		return r.T("Not found")
	case gateway.Conflict, gateway.Gone:
		return r.T("This cannot be done now")
	case gateway.Internal:
		return r.T("Something is wrong with the gateway")
	case gateway.TooMany:
		return r.T("Too many tries")
	default:
		return r.T("That did not work; please try again")
	}
}

// receiverAdvice says why a URL or its handshake was refused. It is empty for any other reason.
func (r reader) receiverAdvice(reason error) string {
	if unanswered, ok := errors.AsType[*egress.Error](reason); ok {
		return r.causeAdvice(unanswered.Cause)
	}
	if answered, ok := errors.AsType[*echo.Error](reason); ok {
		return r.faultAdvice(answered.Fault)
	}
	return ""
}

func (r reader) causeAdvice(cause egress.Cause) string {
	switch cause {
	case egress.Invalid:
		return r.T("The URL or a header cannot be sent as it is.")
	case egress.Lookup:
		return r.T("The host name is unknown. Check its spelling and its DNS records.")
	case egress.Blocked:
		return r.T("The address is not public. The operator can allow it with --allow-targets.")
	case egress.Certificate:
		return r.T("The receiver's certificate is not valid for this host.")
	case egress.TLS:
		return r.T("No TLS connection came about. Check the scheme, the port and the receiver's TLS settings.")
	case egress.Timeout:
		return r.T("The receiver did not answer in time. Check its firewall.")
	case egress.Insecure:
		return r.T("This gateway sends only over HTTPS. Enter a URL that starts with https://.")
	case egress.Proxy:
		return r.T("The gateway's proxy made no connection to the receiver. Check the URL, and else ask the operator.")
	case egress.Broken:
		return r.T("The receiver broke off its answer. Look in its log.")
	default:
		return r.T("The receiver cannot be reached. Start it, and check its port and firewall.")
	}
}

func (r reader) faultAdvice(fault echo.Fault) string {
	switch fault {
	case echo.Redirected:
		return r.T("The receiver redirects. Enter the final URL.")
	case echo.Denied:
		return r.T("The receiver turns the handshake away. Let it through, or enter the credentials as headers.")
	case echo.PlainToTLS:
		return r.T("The receiver's port speaks TLS. Enter a URL that starts with https://.")
	case echo.LateCertificate:
		return r.T("The receiver asks for a client certificate on this path, which waggle does not have.")
	case echo.NoRoute:
		return r.T("The receiver does not know this path. It must take GET as well as POST.")
	case echo.Crashed:
		return r.T("The receiver reports an error of its own. Look in its log.")
	case echo.BrokenOff:
		return r.T("The receiver broke off its answer. Look in its log.")
	case echo.WhiteSpace:
		return r.T("There are spaces or line breaks around the echo value. Print it without them.")
	case echo.Quoted:
		return r.T("The echo value is in quotes. Return it as plain text, not as JSON.")
	case echo.BOM:
		return r.T("The answer has a stray byte order mark. Save the script, and each file that it includes, as UTF-8 without a BOM.")
	case echo.HTML:
		return r.T("The answer is an HTML page. Check the path, and that no login page is in the way.")
	default:
		return r.T("The handshake is a GET with an echo parameter. Answer it with 200 and exactly that value.")
	}
}
