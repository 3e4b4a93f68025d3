// Tries the adapter against a server in the test itself. Run `go test`.
package main

import (
	"net/http"
	"net/http/httptest"
	"testing"
)

func TestTheServicesVerdictIsPassedOn(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(reply http.ResponseWriter, _ *http.Request) {
		reply.Write([]byte(`{"verdict": "warn"}`))
	}))
	defer server.Close()
	address = server.Listener.Addr().String()
	if got, err := Respond(Request{Answer: "Any answer."}); err != nil || got.Verdict != "warn" {
		t.Errorf("got %+v and error %v", got, err)
	}
}
