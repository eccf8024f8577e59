package chunk_test

import (
	"bytes"
	"math/rand/v2"
	"reflect"
	"slices"
	"strings"
	"testing"

	"github.com/waggle/waggle/models/internal/chunk"
)

func read(heads, data []byte) (entries []chunk.Entry, err error) {
	err = chunk.Read(heads, data, nil, func(entry chunk.Entry) { entries = append(entries, entry) })
	return entries, err
}

func write(entries []chunk.Entry) (heads, data []byte) {
	data = chunk.Data(slices.Values(entries))
	return chunk.Heads(slices.Values(entries), data), data
}

// randomEntries has gaps, as retention leaves them, and events whose Data is erased.
func randomEntries(random *rand.Rand) (entries []chunk.Entry) {
	for offset := random.Int64N(chunk.MaxEvents); offset < chunk.MaxEvents; offset += 1 + random.Int64N(40) {
		entry := chunk.Entry{Offset: offset, Name: strings.Repeat("n", random.IntN(200)), Module: strings.Repeat("ü", random.IntN(3))}
		for range random.IntN(3) * random.IntN(100) {
			entry.Data = append(entry.Data, byte(random.IntN(256)))
		}
		entry.Size = len(entry.Data)
		entries = append(entries, entry)
	}
	return entries
}

func TestWhatIsWrittenIsRead(t *testing.T) {
	random := rand.New(rand.NewPCG(1, 2))
	for range 500 {
		want := randomEntries(random)
		heads, data := write(want)
		if got, err := read(heads, data); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("got %v and %v, want %v", got, err, want)
		}
		for i := range want {
			want[i].Data = nil
		}
		if got, err := read(heads, nil); err != nil || !reflect.DeepEqual(got, want) {
			t.Fatalf("without data: got %v and %v, want %v", got, err, want)
		}
	}
}

func TestVersionOneIsRead(t *testing.T) {
	// The data is S2 for one literal of five bytes.
	data := []byte("\x05\x10{}[1]")
	for first, offset := range map[string]int64{"\x00": 0, "\xfe\x01": 254} {
		heads := []byte(first + "\x02\x03a.b\x01m" + "\xff\x01\x03\x01c\x00")
		want := []chunk.Entry{
			{Offset: offset, Name: "a.b", Module: "m", Size: 2, Data: []byte("{}")},
			{Offset: 255, Name: "c", Size: 3, Data: []byte("[1]")},
		}
		if got, err := read(heads, data); err != nil || !reflect.DeepEqual(got, want) {
			t.Errorf("got %v and %v, want %v", got, err, want)
		}
	}
}

func TestEveryFlippedBitAndEveryTruncationIsNoticed(t *testing.T) {
	heads, data := write([]chunk.Entry{
		{Name: "order.created", Module: "shop", Size: 9, Data: []byte(`{"Id":17}`)},
		{Offset: 1, Name: "order.paid", Module: "shop", Size: 2, Data: []byte(`{}`)},
	})
	damage := func(column []byte) (variants [][]byte) {
		for bit := range 8 * len(column) {
			flipped := bytes.Clone(column)
			flipped[bit/8] ^= 1 << (bit % 8)
			variants = append(variants, flipped, column[:bit/8])
		}
		return variants
	}
	for _, damaged := range damage(heads) {
		if got, err := read(damaged, data); err == nil {
			t.Errorf("the heads %q were read as %v", damaged, got)
		}
	}
	for _, damaged := range damage(data) {
		if got, err := read(heads, damaged); err == nil {
			t.Errorf("the data %q was read as %v", damaged, got)
		}
	}
}

func TestALaterVersionIsNamed(t *testing.T) {
	if _, err := read([]byte("\x83\x02 whatever follows"), nil); err == nil || !strings.Contains(err.Error(), "version 3") {
		t.Errorf("got %v", err)
	}
}

func TestPositions(t *testing.T) {
	want := []int64{1, 2, 300, 1 << 40}
	stored := chunk.AppendPositions(nil, want)
	if got, err := chunk.ReadPositions(stored); err != nil || !slices.Equal(got, want) {
		t.Errorf("got %v and %v", got, err)
	}
	if got, err := chunk.ReadPositions(stored[:len(stored)-1]); err == nil {
		t.Errorf("a truncated list was read as %v", got)
	}
}
