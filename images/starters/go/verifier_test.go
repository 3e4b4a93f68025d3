// Puts each line of examples.jsonl to the verifier. Run `go test`.
package main

import (
	"encoding/json"
	"os"
	"reflect"
	"testing"
)

func TestEachExampleGetsItsResult(t *testing.T) {
	Load()
	file, err := os.Open("examples.jsonl")
	if err != nil {
		t.Fatal(err)
	}
	defer file.Close()
	for lines := json.NewDecoder(file); lines.More(); {
		var example struct {
			Params Request
			Result Result
		}
		if err := lines.Decode(&example); err != nil {
			t.Fatal(err)
		}
		if got, err := Respond(example.Params); err != nil || !reflect.DeepEqual(got, example.Result) {
			t.Errorf("%+v: got %+v and error %v, want %+v", example.Params, got, err, example.Result)
		}
	}
}
