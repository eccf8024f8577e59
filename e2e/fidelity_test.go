package e2e_test

import (
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// The generators make JSON as tokens, so that the text to expect is known without a parser.

var (
	jsonString = rapid.Map(rapid.SliceOfN(rapid.OneOf(
		rapid.StringMatching(`[^"\\\x00-\x1f]{0,6}`),
		rapid.StringMatching(`\\u[0-9a-fA-F]{4}`),
		rapid.SampledFrom([]string{`\"`, `\\`, `\/`, `\n`, `\t`, `\u0000`, `\ud83d\ude00`, `\ud800`, "<&>", "ü", "\u2028", "😀", " ", "'", "%s", "?"}),
	), 0, 4), func(parts []string) string { return `"` + strings.Join(parts, "") + `"` })

	jsonScalar = rapid.OneOf(
		jsonString,
		rapid.StringMatching(`-?(0|[1-9][0-9]{0,24})(\.[0-9]{1,20})?([eE][+-]?[0-9]{1,3})?`),
		rapid.SampledFrom([]string{"23.80", "-0", "18446744073709551617", "true", "false", "null"}),
	)
)

func drawValue(t *rapid.T, depth int) []string {
	switch kind := rapid.IntRange(0, 3).Draw(t, "kind"); {
	case depth == 0 || kind < 2:
		return []string{jsonScalar.Draw(t, "scalar")}
	case kind == 2:
		return drawContainer(t, "[", "]", depth-1)
	default:
		return drawContainer(t, "{", "}", depth-1)
	}
}

func drawContainer(t *rapid.T, open, end string, depth int) []string {
	tokens := []string{open}
	for i := range rapid.IntRange(0, 4).Draw(t, "length") {
		if i > 0 {
			tokens = append(tokens, ",")
		}
		if open == "{" {
			tokens = append(tokens, jsonString.Draw(t, "name"), ":")
		}
		tokens = append(tokens, drawValue(t, depth)...)
	}
	return append(tokens, end)
}

// drawObject returns an object as someone might write it, and as it must arrive.
func drawObject(t *rapid.T) (written, compact string) {
	tokens := drawContainer(t, "{", "}", 3)
	return strings.Join(tokens, rapid.SampledFrom([]string{"", " ", "\r\n\t"}).Draw(t, "space")), strings.Join(tokens, "")
}

func TestAnyDataAndPropertiesArriveUnchanged(t *testing.T) {
	t.Parallel()
	shop := steady.shop(t)
	batch, single, direct := shop.hook(), []*hook{shop.hook(bpnext), shop.hook(standard)}, rig.NewReceiver(t)
	sent := 0
	rapid.Check(t, func(rt *rapid.T) {
		writtenData, data := drawObject(rt)
		writtenProperties, properties := drawObject(rt)
		batch.replace(`"Properties":` + writtenProperties)
		id := shop.emit("order.created", writtenData).IDs[0]
		shop.send(direct.URL, writtenData)
		sent++

		notification := object(`"Action":"order.created"`, data[1:len(data)-1])
		for _, pair := range [][2]string{
			{string(batch.Wait(sent)[sent-1].Body), `,"Properties":` + properties + `,"Notifications":[` + notification + `]}`},
			{string(single[0].Wait(sent)[sent-1].Body), `,"data":` + data + `}`},
			{string(single[1].Wait(sent)[sent-1].Body), `,"data":` + data + `}`},
			{"=" + string(direct.Wait(sent)[sent-1].Body), "=" + data},
			{"=" + string(batch.stored().Properties), "=" + properties},
			{"=" + string(fetch[api.EventDetail](shop, "/events/"+id).Data), "=" + data},
		} {
			if !strings.HasSuffix(pair[0], pair[1]) {
				rt.Fatalf("%s\ndoes not end in\n%s", pair[0], pair[1])
			}
		}
	})
}
