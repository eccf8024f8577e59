package egress

import (
	"bytes"
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"net"
	"slices"
	"strings"
)

// alert is the number by which a receiver refuses a handshake (RFC 8446, section 6).
type alert uint8

const (
	alertHandshakeFailure      alert = 40
	alertBadCertificate        alert = 42
	alertProtocolVersion       alert = 70
	alertInsufficientSecurity  alert = 71
	alertInternalError         alert = 80
	alertUnrecognizedName      alert = 112
	alertCertificateRequired   alert = 116
	alertNoApplicationProtocol alert = 120
)

// remoteAlert returns the text of the alert that the other side sent, or "".
// crypto/tls does not export the type of a received alert, but words it as it does an AlertError.
func remoteAlert(err error) string {
	if op, ok := errors.AsType[*net.OpError](err); ok && op.Op == "remote error" {
		return op.Err.Error()
	}
	return ""
}

// isTLSFailure tells an error of TLS from the end of the connection below it.
func isTLSFailure(err error) bool {
	if op, ok := errors.AsType[*net.OpError](err); ok {
		return op.Op == "remote error" || op.Op == "local error"
	}
	return !errors.Is(err, io.EOF) && !errors.Is(err, io.ErrUnexpectedEOF)
}

func (c *call) tlsError(ctx context.Context, conn *conn, err error) *Error {
	if e := c.interrupted(ctx, "TLS handshake with"); e != nil {
		return e
	}
	if _, ok := errors.AsType[tls.RecordHeaderError](err); ok {
		return c.fail(TLS, "%s does not speak TLS, although the URL starts with https")
	}
	if refusal, ok := errors.AsType[*tls.CertificateVerificationError](err); ok {
		return &Error{Cause: Certificate, message: "the certificate of " + c.authority + " " + certificateFault(refusal)}
	}
	reason := handshakeFault(err, conn.askedForCertificate.Load())
	return &Error{Cause: TLS, message: "the TLS handshake with " + c.authority + " failed: " + reason}
}

func handshakeFault(err error, askedForCertificate bool) string {
	received := remoteAlert(err)
	is := func(alerts ...alert) bool {
		return slices.ContainsFunc(alerts, func(a alert) bool { return tls.AlertError(a).Error() == received })
	}
	switch {
	case is(alertCertificateRequired), askedForCertificate && (is(alertHandshakeFailure, alertBadCertificate) || !isTLSFailure(err)):
		return "it demands a client certificate, which waggle does not have"
	case is(alertProtocolVersion), strings.Contains(err.Error(), "unsupported protocol version"):
		return "it offers neither TLS 1.2 nor TLS 1.3"
	case is(alertUnrecognizedName):
		return "it has no site for this host name"
	case is(alertHandshakeFailure, alertInsufficientSecurity):
		return "it shares no cipher suite or key exchange with waggle, or it has no certificate for this host name: " +
			"with TLS 1.2, waggle needs ECDHE and one of AES-GCM, ChaCha20 and AES-CBC with SHA-1"
	case is(alertNoApplicationProtocol):
		return "it does not offer HTTP/1.1"
	case is(alertInternalError):
		return "it reports an internal error, as some servers do when they have no certificate for this host name"
	case received != "":
		return fmt.Sprintf("it sent the alert %q", strings.TrimPrefix(received, "tls: "))
	case !isTLSFailure(err):
		return "it closed the connection, as some servers do when they share no TLS version or cipher suite with the client"
	default:
		return fmt.Sprintf("%.200q", strings.TrimPrefix(err.Error(), "tls: "))
	}
}

// certificateFault completes "the certificate of shop.example …".
func certificateFault(refusal *tls.CertificateVerificationError) string {
	leaf := refusal.UnverifiedCertificates[0]
	_, wrongName := errors.AsType[x509.HostnameError](refusal)
	_, unknownAuthority := errors.AsType[x509.UnknownAuthorityError](refusal)
	_, noRoots := errors.AsType[x509.SystemRootsError](refusal)
	invalid, isInvalid := errors.AsType[x509.CertificateInvalidError](refusal)
	switch {
	case wrongName && len(leaf.DNSNames)+len(leaf.IPAddresses) == 0:
		return "lists no host name: it needs a subject alternative name, since the common name does not count"
	case wrongName:
		return "is for another host name"
	case isInvalid && invalid.Reason == x509.Expired && invalid.Cert != leaf:
		return "comes with an intermediate or root certificate that has expired or is not valid yet"
	case isInvalid && invalid.Reason == x509.Expired:
		return "has expired or is not valid yet"
	case isInvalid && invalid.Reason == x509.IncompatibleUsage:
		return "is not meant for a server"
	case noRoots:
		return "cannot be checked, because the gateway's machine has no root certificates"
	case unknownAuthority && bytes.Equal(leaf.RawIssuer, leaf.RawSubject):
		return "is not trusted: it is self-signed"
	case unknownAuthority && (leaf.SignatureAlgorithm == x509.SHA1WithRSA || leaf.SignatureAlgorithm == x509.ECDSAWithSHA1):
		return "is not trusted: it is signed with SHA-1"
	case unknownAuthority:
		return "is not trusted: the server leaves out its intermediate certificates, or the gateway does not know its authority"
	default:
		return fmt.Sprintf("is not trusted: %.200q", refusal.Err.Error())
	}
}
