package echo

// Fault is what is wrong with an answer, for callers that put it into their own words.
type Fault string

// The faults of an answer.
const (
	Redirected      Fault = "redirected"
	Denied          Fault = "denied"           // 401 or 403.
	NoRoute         Fault = "no route"         // 404.
	Crashed         Fault = "crashed"          // 5xx.
	WrongStatus     Fault = "status"           // Any other that is not 2xx.
	PlainToTLS      Fault = "plain to TLS"     // The URL has http:// for a port that speaks TLS.
	LateCertificate Fault = "late certificate" // Apache wants a client certificate after a TLS 1.3 handshake.
	BrokenOff       Fault = "broken off"
	WhiteSpace      Fault = "white space"
	Quoted          Fault = "quoted"
	BOM             Fault = "BOM"
	HTML            Fault = "HTML"
	WrongBody       Fault = "body" // Any other that is not the echo value.
)

// Error is a handshake that was answered wrongly.
type Error struct {
	Fault     Fault
	diagnosis string
}

func (e *Error) Error() string { return "the echo handshake failed: " + e.diagnosis }
