// Speaks the harness's protocol for verifier.go. There is nothing to change here.
package main

import (
	"candidate/stdio"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"os"
	"runtime/debug"
)

type request struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
}

func main() {
	Load()
	requests := json.NewDecoder(os.NewFile(uintptr(stdio.Requests), "requests"))
	replies := json.NewEncoder(os.NewFile(uintptr(stdio.Replies), "replies"))
	for {
		var next request
		if err := requests.Decode(&next); err == io.EOF || next.Method == "shutdown" {
			return
		} else if err != nil {
			log.Fatal(err)
		}
		reply := map[string]any{"jsonrpc": "2.0", "id": next.ID}
		if result, err := handle(next); err != nil {
			log.Print(err)
			reply["error"] = map[string]any{"code": -32000, "message": fmt.Sprintf("%.1000s", err)}
		} else {
			reply["result"] = result
		}
		if err := replies.Encode(reply); err != nil {
			log.Fatal(err)
		}
	}
}

func handle(next request) (result json.RawMessage, err error) {
	defer func() {
		// A panic costs this request, and not the process.
		if problem := recover(); problem != nil {
			debug.PrintStack()
			err = fmt.Errorf("panic: %v", problem)
		}
	}()
	if next.Method == "initialize" {
		// Requests are still answered one by one: letting them queue saves a round trip for each.
		return json.RawMessage(`{"protocol":1,"max_in_flight":64}`), nil
	}
	if next.Method != Method {
		return nil, fmt.Errorf("verifier.go answers %s, not %s", Method, next.Method)
	}
	var params Request
	if err := json.Unmarshal(next.Params, &params); err != nil {
		return nil, err
	}
	answer, err := Respond(params)
	if err != nil {
		return nil, err
	}
	return json.Marshal(answer)
}
