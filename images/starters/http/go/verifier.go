// An adapter for a verifier that is an HTTP service in this image. Set command, address and path.
// The adapter is one static program, so it can join an image of any kind: see the Dockerfile.
package main

import (
	"bytes"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/exec"
	"time"
)

var command = []string{"/service"}

// The service must listen on 127.0.0.1 or 0.0.0.0: in the sandbox, the name localhost does not resolve.
var address, path = "127.0.0.1:8000", "/verify"

const Method = "verify"

// Request is what the service is sent.
type Request struct {
	Answer  string `json:"answer"`
	Context string `json:"context"`
}

// Result is what it returns. Change Respond if yours takes or returns other fields.
type Result struct {
	Verdict string   `json:"verdict"`
	Flags   []string `json:"flags,omitempty"`
	Reason  string   `json:"reason,omitempty"`
	Score   *float64 `json:"score,omitempty"`
}

func Respond(request Request) (result Result, err error) {
	body, _ := json.Marshal(request)
	response, err := http.Post("http://"+address+path, "application/json", bytes.NewReader(body))
	if err != nil {
		time.Sleep(time.Second) // If the service has died, this request is the one to blame.
		return result, err
	}
	defer response.Body.Close()
	content, err := io.ReadAll(response.Body)
	if err != nil || response.StatusCode/100 != 2 {
		return result, fmt.Errorf("the service answered %s: %.200s", response.Status, content)
	}
	err = json.Unmarshal(content, &result)
	return result, err
}

// Load starts the service, and waits until it listens.
func Load() {
	service := exec.Command(command[0], command[1:]...)
	service.Stdout, service.Stderr = os.Stderr, os.Stderr
	// The harness restarts a verifier that exits, so a service that died comes back.
	go func() { log.Fatalf("The service exited: %v.", service.Run()) }()
	log.Printf("Waiting for the service on %s.", address)
	for {
		if probe, err := net.Dial("tcp", address); err == nil {
			probe.Close()
			return
		}
		time.Sleep(20 * time.Millisecond)
	}
}
