// A stand-in for your service, which passes every answer. Delete this folder, and see the Dockerfile.
package main

import (
	"io"
	"log"
	"net/http"
)

func main() {
	http.HandleFunc("/verify", func(reply http.ResponseWriter, request *http.Request) {
		io.Copy(io.Discard, request.Body)
		io.WriteString(reply, `{"verdict": "pass"}`)
	})
	log.Fatal(http.ListenAndServe("127.0.0.1:8000", nil))
}
