package port

import (
	"errors"
	"io"
	"log/slog"
	"net"
	"os"
	"sync"
	"testing"
	"time"
)

func TestACrowdThatSaysNothingShutsNobodyOut(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	echo := Route{Serve: func(conn net.Conn) {
		defer conn.Close()
		_, _ = io.Copy(conn, conn)
	}}
	var serving sync.WaitGroup
	t.Cleanup(serving.Wait)
	serving.Go(func() { Serve(t.Context(), listener, nil, map[byte]Route{'E': echo}, slog.New(slog.DiscardHandler)) })

	dial := func() net.Conn {
		conn, err := Dial(t.Context(), listener.Addr().String(), nil)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { conn.Close() })
		_ = conn.SetDeadline(time.Now().Add(time.Minute))
		return conn
	}
	say := func(who string, conn net.Conn, text string) {
		t.Helper()
		_, sending := io.WriteString(conn, text)
		answer := make([]byte, 1)
		if _, err := io.ReadFull(conn, answer); err != nil || answer[0] != '!' {
			t.Fatalf("%s got %q: %v", who, answer, errors.Join(sending, err))
		}
	}

	early := dial()
	say("one before the crowd", early, "E!")
	crowd := make([]net.Conn, maxOpening)
	for i := range crowd {
		crowd[i] = dial()
	}
	say("one after the crowd", dial(), "E!")
	say("one that was already served", early, "!")
	if _, err := crowd[0].Read(make([]byte, 1)); err == nil || errors.Is(err, os.ErrDeadlineExceeded) {
		t.Fatalf("the oldest of the crowd was not hung up on: %v", err)
	}
}
