// Offers the run's language model as an OpenAI-compatible API on loopback. There is nothing to change here.
package main

import (
	"crypto/rand"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"sync"
)

// serveModel points clients at the API. It runs before Load, so make a client there.
func serveModel(completions <-chan protocolMessage) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		log.Fatal(err)
	}
	secret := make([]byte, 16) // Outside a container, other users share the loopback.
	rand.Read(secret)
	base := fmt.Sprintf("/%x/v1", secret)
	os.Setenv("OPENAI_BASE_URL", "http://"+listener.Addr().String()+base)
	os.Setenv("OPENAI_API_KEY", "held-by-the-harness")

	var chatting sync.Mutex // The harness answers one request at a time.
	go http.Serve(listener, http.HandlerFunc(func(response http.ResponseWriter, request *http.Request) {
		response.Header().Set("Content-Type", "application/json")
		refuse := func(status int, message string) {
			response.WriteHeader(status)
			problem := map[string]string{"message": message, "type": "invalid_request_error"}
			json.NewEncoder(response).Encode(map[string]any{"error": problem})
		}
		var asked struct{ Stream bool }
		body, _ := io.ReadAll(request.Body)
		if request.Method != "POST" || request.URL.Path != base+"/chat/completions" {
			refuse(404, "The harness relays only POST $OPENAI_BASE_URL/chat/completions.")
			return
		} else if json.Unmarshal(body, &asked) != nil {
			refuse(400, "The body must be a JSON object.")
			return
		}
		chatting.Lock()
		writeMessages(map[string]any{"id": "chat", "method": "chat", "params": json.RawMessage(body)})
		reply := <-completions
		chatting.Unlock()
		if reply.Error != nil {
			refuse(400, reply.Error.Message) // Clients don't retry this status.
		} else if asked.Stream {
			response.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(response, "data: %s\n\ndata: [DONE]\n\n", completionAsChunk(reply.Result))
		} else {
			response.Write(reply.Result)
		}
	}))
}

// completionAsChunk makes a whole completion the one chunk of a stream.
func completionAsChunk(result []byte) []byte {
	var completion map[string]any
	json.Unmarshal(result, &completion)
	completion["object"] = "chat.completion.chunk"
	for index, each := range completion["choices"].([]any) {
		choice := each.(map[string]any)
		delta, _ := choice["message"].(map[string]any)
		calls, _ := delta["tool_calls"].([]any)
		for place, call := range calls {
			call.(map[string]any)["index"] = place
		}
		choice["index"], choice["delta"] = index, delta
		delete(choice, "message")
	}
	chunk, _ := json.Marshal(completion)
	return chunk
}
