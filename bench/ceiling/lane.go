package ceiling

import (
	"bytes"
	"fmt"
	"io"
	"log"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/wire"
)

const (
	// maxBatchSize is the default of a webhook's MaxBatchSize, which the benchmark leaves alone.
	maxBatchSize = 100
	// queuedEvents is how many events may wait for one webhook. With several accounts, it is divided among them.
	queuedEvents = 8192
	// shortestQueue still holds a full batch, however many accounts there are.
	shortestQueue = 128
)

// held is an event in memory, shared by the lanes that still have to send it.
type held struct {
	wire.Event
	// size is what it adds to a batch.
	size  int
	lanes atomic.Int32
}

// lane sends to one URL, with a goroutine for each request that may be in flight.
type lane struct {
	format    wire.Format
	url       string
	secrets   []string
	queue     chan *held
	room      *semaphore.Weighted
	transport *http.Transport
	bodies    sync.Pool
}

func (r *relay) startLane(format wire.Format, webhook api.WebhookRequest) *lane {
	concurrency := format.Concurrency
	if webhook.MaxConcurrency != nil {
		concurrency = *webhook.MaxConcurrency
	}
	l := &lane{
		format: format, url: webhook.URI, secrets: []string{webhook.Secret},
		queue: make(chan *held, max(queuedEvents/r.accounts, shortestQueue)), room: r.room,
		transport: &http.Transport{MaxIdleConnsPerHost: concurrency, DisableCompression: true},
		bodies:    sync.Pool{New: func() any { return new([]byte) }},
	}
	// With many accounts batches are short, so a large write buffer for each would only waste memory.
	if format.Batches && r.accounts == 1 {
		l.transport.WriteBufferSize = wire.MaxBatchBytes + 4<<10 // One write for a full batch and its headers.
	}
	for range concurrency {
		go l.work()
	}
	return l
}

func (l *lane) work() {
	var (
		batch  []*held
		next   *held
		events []wire.Event
	)
	for {
		batch, next = l.take(batch[:0], next)
		events = events[:0]
		for _, item := range batch {
			events = append(events, item.Event)
		}
		if err := l.post(wire.Message{ID: newID(), Attempt: 1, Events: events}); err != nil {
			log.Fatal(err) // The relay has no retries, so the run is lost.
		}
		l.release(batch)
		// While it waits, a worker must not keep its last events in memory.
		clear(batch)
		clear(events)
	}
}

// release makes room for as much as no other lane still has to send.
func (l *lane) release(batch []*held) {
	freed := 0
	for _, item := range batch {
		if item.lanes.Add(-1) == 0 {
			freed += len(item.Data)
		}
	}
	if freed > 0 {
		l.room.Release(int64(freed))
	}
}

// take fills a batch with whatever is waiting, starting with first if there is
// one. It also returns the event that did not fit.
func (l *lane) take(batch []*held, first *held) ([]*held, *held) {
	if first == nil {
		first = <-l.queue
	}
	batch = append(batch, first)
	size := wire.EnvelopeSize(nil) + first.size
	for l.format.Batches && len(batch) < maxBatchSize {
		select {
		case item := <-l.queue:
			if size += item.size; size > wire.MaxBatchBytes {
				return batch, item
			}
			batch = append(batch, item)
		default:
			return batch, nil
		}
	}
	return batch, nil
}

func (l *lane) post(message wire.Message) error {
	buffer := l.bodies.Get().(*[]byte)
	defer l.bodies.Put(buffer)
	*buffer = l.format.AppendBody((*buffer)[:0], message)
	body := *buffer
	request, err := http.NewRequest(http.MethodPost, l.url, bytes.NewReader(body))
	if err != nil {
		return err
	}
	l.format.Sign(message, body, l.secrets, time.Now(), func(name, value string) { request.Header[name] = []string{value} })
	response, err := l.transport.RoundTrip(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s answered %s", l.url, response.Status)
	}
	_, err = io.Copy(io.Discard, response.Body)
	return err
}
