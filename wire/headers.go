package wire

import (
	"slices"
	"strings"
)

// The names of the formats' headers. They are sent in exactly this letter case.
const (
	headerContentType    = "Content-Type"
	headerIdempotencyKey = "Idempotency-Key"

	headerBillbeeSignature = "ms-signature"

	headerBpNexTID        = "X-BpNexT-NET-Webhook-Id"
	headerBpNexTModule    = "X-BpNexT-NET-Module"
	headerBpNexTEvent     = "X-BpNexT-NET-Event"
	headerBpNexTSignature = "X-BpNexT-NET-Signature"

	headerStandardID        = "webhook-id"
	headerStandardTimestamp = "webhook-timestamp"
	headerStandardSignature = "webhook-signature"
)

// HeaderTest is "true" on the test of a webhook, whose event is made up.
const HeaderTest = "X-Waggle-Test"

// Reserved reports whether any format sets a header of this name, in any letter case.
func Reserved(headerName string) bool {
	return slices.ContainsFunc([]string{
		headerContentType, headerIdempotencyKey, HeaderTest, headerBillbeeSignature,
		headerBpNexTID, headerBpNexTModule, headerBpNexTEvent, headerBpNexTSignature,
		headerStandardID, headerStandardTimestamp, headerStandardSignature,
	}, func(name string) bool { return strings.EqualFold(name, headerName) })
}

// headerText turns the control characters that no header can carry into
// spaces, so that an odd name cannot make its event undeliverable.
func headerText(text string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r == 0x7f {
			return ' '
		}
		return r
	}, text)
}
