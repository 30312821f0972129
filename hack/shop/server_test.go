package main

import (
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
)

func TestAWrongPasswordFailsEveryCaller(t *testing.T) {
	store, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer store.Close()
	go func() {
		for connection, err := store.Accept(); err == nil; connection, err = store.Accept() {
			authenticate(connection, "right")
		}
	}()
	for password, want := range map[string]int{"right": http.StatusOK, "wrong": http.StatusInternalServerError} {
		for _, format := range []string{"nginx", "pino", "logfmt", "spring", "uvicorn"} {
			var log strings.Builder
			cart := httptest.NewServer(server{log: logger{&log, format}, timeout: time.Minute, steps: []step{
				func(r *http.Request) error { return callStore(r.Context(), store.Addr().String(), password) },
			}})
			front := server{log: logger{new(strings.Builder), format}, timeout: time.Minute, steps: []step{call("cart", cart.URL)}}
			response := httptest.NewRecorder()
			front.ServeHTTP(response, httptest.NewRequest(http.MethodGet, "/buy", nil))
			cart.Close()
			if response.Code != want || strings.Contains(log.String(), "WRONGPASS") != (password == "wrong") {
				t.Errorf("the %s password gave %d, and in %s:\n%s", password, response.Code, format, &log)
			}
		}
	}
}
