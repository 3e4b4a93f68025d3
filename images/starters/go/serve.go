// Speaks the harness's protocol for verifier.go. There is nothing to change here.
package main

import (
	"candidate/stdio"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log"
	"os"
	"runtime/debug"
	"sync"
)

// A request of the harness's or, with no Method, its reply to a chat request.
type protocolMessage struct {
	ID     json.RawMessage
	Method string
	Params json.RawMessage
	Result json.RawMessage
	Error  *struct{ Message string }
}

var (
	protocolOutput = os.NewFile(uintptr(stdio.Replies), "replies")
	protocolLock   sync.Mutex
	batchSize      = 1
	answerBatch    = func(requests []Request) ([]any, error) {
		result, err := Respond(requests[0])
		return []any{result}, err
	}
)

// Batch makes respond answer in place of Respond, with up to size requests at once. Call it in Load.
func Batch[R any](size int, respond func([]Request) ([]R, error)) {
	batchSize = size
	answerBatch = func(requests []Request) (all []any, err error) {
		results, err := respond(requests)
		for _, result := range results {
			all = append(all, result)
		}
		return all, err
	}
}

func main() {
	// It reads in the background: so that requests gather into batches, and the model's replies arrive meanwhile.
	requests, completions := make(chan protocolMessage, 64), make(chan protocolMessage, 1)
	go readMessages(requests, completions)
	for next := range requests {
		switch next.Method {
		case "initialize":
			var terms struct{ Model any }
			if json.Unmarshal(next.Params, &terms); terms.Model != nil {
				serveModel(completions)
			}
			Load()
			// Letting requests queue saves a round trip for each, even if they are answered one by one.
			greeting := map[string]any{"protocol": 1, "max_in_flight": 64, "sequential": batchSize == 1}
			writeMessages(map[string]any{"id": next.ID, "result": greeting})
		case Method:
			gathered := []protocolMessage{next}
			for len(gathered) < batchSize && len(requests) > 0 {
				gathered = append(gathered, <-requests)
			}
			writeMessages(repliesTo(gathered)...)
		default:
			writeMessages(errorReply(next, fmt.Errorf("verifier.go answers %s, not %s", Method, next.Method)))
		}
	}
}

func readMessages(requests, completions chan<- protocolMessage) {
	defer close(requests)
	for lines := json.NewDecoder(os.NewFile(uintptr(stdio.Requests), "requests")); ; {
		var next protocolMessage
		if err := lines.Decode(&next); err == io.EOF || next.Method == "shutdown" {
			return
		} else if err != nil {
			log.Fatal(err)
		} else if next.Method == "" {
			completions <- next
		} else {
			requests <- next
		}
	}
}

func writeMessages(messages ...map[string]any) {
	var lines []byte
	for _, message := range messages {
		message["jsonrpc"] = "2.0"
		line, _ := json.Marshal(message) // Each part is JSON already.
		lines = append(append(lines, line...), '\n')
	}
	protocolLock.Lock()
	defer protocolLock.Unlock()
	if _, err := protocolOutput.Write(lines); err != nil {
		log.Fatal(err)
	}
}

// If a batch fails, each of its requests is tried alone, so that a bad one costs only itself.
func repliesTo(requests []protocolMessage) (replies []map[string]any) {
	results, err := resultsOf(requests)
	if err != nil {
		log.Print(err)
	}
	for at, request := range requests {
		if err == nil {
			replies = append(replies, map[string]any{"id": request.ID, "result": results[at]})
		} else if len(requests) > 1 {
			replies = append(replies, repliesTo(requests[at:at+1])...)
		} else {
			replies = append(replies, errorReply(request, err))
		}
	}
	return replies
}

func errorReply(request protocolMessage, err error) map[string]any {
	problem := map[string]any{"code": -32000, "message": fmt.Sprintf("%.1000s", err)}
	return map[string]any{"id": request.ID, "error": problem}
}

func resultsOf(requests []protocolMessage) (results []json.RawMessage, err error) {
	defer func() {
		// A panic costs this request, and not the process.
		if problem := recover(); problem != nil {
			debug.PrintStack()
			err = fmt.Errorf("panic: %v", problem)
		}
	}()
	params := make([]Request, len(requests))
	for at, request := range requests {
		if err := json.Unmarshal(request.Params, &params[at]); err != nil {
			return nil, err
		}
	}
	answers, err := answerBatch(params)
	if err == nil && len(answers) != len(requests) {
		err = errors.New("a batch function must return one result for each request")
	}
	for at := 0; err == nil && at < len(answers); at++ {
		var result []byte
		result, err = json.Marshal(answers[at])
		results = append(results, result)
	}
	return results, err
}
