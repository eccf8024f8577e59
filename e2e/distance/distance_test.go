package distance_test

import (
	"io"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/waggle/waggle/e2e/distance"
	"github.com/waggle/waggle/e2e/rig"
)

func TestEachRoundTripIsDelayedAndCounted(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	rig.Check(t, err)
	defer listener.Close()
	// Like MySQL, this server speaks first. Then it echoes.
	go func() {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		defer conn.Close()
		_, _ = io.Copy(conn, io.MultiReader(strings.NewReader("hello"), conn))
	}()
	const delay = 5 * time.Millisecond
	proxy, err := distance.Start("tcp://"+listener.Addr().String(), delay)
	rig.Check(t, err)
	defer proxy.Stop()
	conn, err := net.Dial("tcp", strings.TrimPrefix(proxy.URL, "tcp://"))
	rig.Check(t, err)
	defer conn.Close()

	answer := make([]byte, 5)
	_, err = io.ReadFull(conn, answer)
	rig.Check(t, err)
	for _, word := range []string{"alpha", "bravo", "delta"} {
		start := time.Now()
		_, err = io.WriteString(conn, word)
		rig.Check(t, err)
		_, err = io.ReadFull(conn, answer)
		rig.Check(t, err)
		if took := time.Since(start); string(answer) != word || took < delay {
			t.Errorf("%q came back as %q after %v", word, answer, took)
		}
	}
	if count := proxy.RoundTrips(); count != 3 {
		t.Errorf("counted %d round trips, want 3", count)
	}
}
