package e2e_test

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/waggle/waggle/api"
	"github.com/waggle/waggle/e2e/rig"
)

// personalData publishes and sends markers that can be found in files. They are
// random and as short as a search allows, so that compression leaves them as they are.
type personalData struct {
	t      *testing.T
	node   *rig.Node
	random *rand.Rand
	// erase has, by marker, the call that erases it.
	erase map[string]func() error
}

const markerLetters = "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789"

func (p *personalData) letters(count int) string {
	text := make([]byte, count)
	for i := range text {
		text[i] = markerLetters[p.random.IntN(len(markerLetters))]
	}
	return string(text)
}

// newData is of any size from a few bytes to several pages, so that rows move between pages in every way.
func (p *personalData) newData() (marker string, data []byte) {
	marker = p.letters(12)
	padding := p.random.IntN(1 << p.random.IntN(16))
	before := p.random.IntN(min(padding, 500) + 1)
	return marker, fmt.Appendf(nil, `{"A":"%s~%s~%s"}`, p.letters(before), marker, p.letters(padding-before))
}

// store makes events and direct sends in several accounts in turn, and waits until the receiver has quoted them all back.
func (p *personalData) store(count int) {
	t, ctx := p.t, p.t.Context()
	receiver := rig.NewReceiver(t)
	receiver.Answer(func(w http.ResponseWriter, request *http.Request) {
		_, _ = io.Copy(w, io.LimitReader(request.Body, 4096))
	})
	var accounts []rig.Account
	for range 3 {
		account := p.node.NewAccount()
		_, err := account.CreateWebhook(ctx, api.WebhookRequest{URI: receiver.URL, Format: "standard"})
		rig.Check(t, err)
		_, err = account.PutSecret(ctx, "partner", api.SecretRequest{Value: "a secret that is long enough to sign with"})
		rig.Check(t, err)
		accounts = append(accounts, account)
	}
	for range count {
		account := accounts[p.random.IntN(len(accounts))]
		marker, data := p.newData()
		if p.random.IntN(2) == 0 {
			published, err := account.Publish(ctx, api.NewEvent{Event: "order.created", Data: data})
			rig.Check(t, err)
			p.erase[marker] = func() error { return account.EraseEvent(ctx, published.IDs[0]) }
		} else {
			id, err := account.Send(ctx, api.SendRequest{URL: receiver.URL, Payload: data, SigningSecretName: "partner"})
			rig.Check(t, err)
			p.erase[marker] = func() error { return account.EraseDelivery(ctx, id) }
		}
	}
	receiver.Wait(count)
	for _, account := range accounts {
		rig.Eventually(t, "all answers to be stored", func() bool {
			pending, err := account.DeliveriesPage(ctx, api.DeliveryFilter{State: api.Pending}, api.Paging{Limit: 1})
			return err == nil && len(pending.Items) == 0
		})
	}
}

// inFiles returns those of some markers that any file in the data folder has.
func (p *personalData) inFiles(markers []string) (found []string) {
	files, err := filepath.Glob(filepath.Join(p.node.Config.Data, "*"))
	rig.Check(p.t, err)
	present := map[string]bool{}
	for _, file := range files {
		content, err := os.ReadFile(file)
		rig.Check(p.t, err)
		for piece := range bytes.SplitSeq(content, []byte("~")) {
			present[string(piece[:min(len(piece), 12)])] = true
		}
	}
	for _, marker := range markers {
		if present[marker] {
			found = append(found, marker)
		}
	}
	return found
}

func (p *personalData) eraseAll(markers []string) {
	if found := p.inFiles(markers); len(found) < len(markers)*9/10 {
		p.t.Fatalf("only %d of %d markers can be found before they are erased", len(found), len(markers))
	}
	for _, marker := range markers {
		rig.Check(p.t, p.erase[marker]())
	}
}

func TestErasedDataLeavesTheFiles(t *testing.T) {
	t.Parallel()
	rig.SQLiteOnly(t)
	count := 400
	if os.Getenv("WAGGLE_TEST_LONG") != "" {
		count = 20000
	}
	p := &personalData{t: t, node: rig.Start(t), random: rand.New(rand.NewPCG(1, 2)), erase: map[string]func() error{}}
	p.store(count)
	markers := slices.Sorted(maps.Keys(p.erase))
	whileRunning, beforeStop := markers[:count/2], markers[count/2:]

	p.eraseAll(whileRunning)
	for deadline := time.Now().Add(time.Minute); len(p.inFiles(whileRunning)) > 0; time.Sleep(time.Second) {
		if time.Now().After(deadline) {
			t.Fatalf("a minute after their erasure, the files have %v", p.inFiles(whileRunning))
		}
	}

	// With another process in the database, SQLite keeps the WAL at a stop.
	tables(t, p.node, openDatabase(t, p.node))
	p.eraseAll(beforeStop)
	p.node.Stop()
	if found := p.inFiles(markers); len(found) > 0 {
		t.Errorf("after a clean stop, the files have %v", found)
	}
}
