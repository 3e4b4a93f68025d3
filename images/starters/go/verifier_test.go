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
			Params json.RawMessage
			Result Result
		}
		if err := lines.Decode(&example); err != nil {
			t.Fatal(err)
		}
		want, _ := json.Marshal(example.Result)
		got, err := resultsOf([]protocolMessage{{Params: example.Params}})
		if err != nil || !reflect.DeepEqual(withoutExplanation(got[0]), withoutExplanation(want)) {
			t.Errorf("%s: got %s and error %v, want %s", example.Params, got, err, want)
		}
	}
}

func withoutExplanation(result []byte) (fields map[string]any) {
	json.Unmarshal(result, &fields)
	delete(fields, "reason")
	delete(fields, "score")
	return fields
}
