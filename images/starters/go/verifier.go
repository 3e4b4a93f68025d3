// Your verifier. The image holds only the program, so bring data in with //go:embed or another COPY.
package main

import (
	"regexp"
	"strconv"
)

const Method = "verify"

// Request holds a generated answer and the question that led to it, which may be empty.
type Request struct {
	Answer  string
	Context string
}

// Result holds "pass", "warn" or "fail". Flags are optional, and say what is wrong.
type Result struct {
	Verdict string   `json:"verdict"`
	Flags   []string `json:"flags,omitempty"`
}

const suras = 114

var reference = regexp.MustCompile(`\b(\d{1,3}):\d{1,3}\b`)

// Load runs once, under the start-up deadline. Load models and data here.
func Load() {}

func Respond(request Request) (Result, error) {
	// Replace this rule, which only catches a reference to a sura that does not exist.
	for _, cited := range reference.FindAllStringSubmatch(request.Answer, -1) {
		if sura, _ := strconv.Atoi(cited[1]); sura > suras {
			return Result{Verdict: "fail", Flags: []string{"fabricated_verse"}}, nil
		}
	}
	return Result{Verdict: "pass"}, nil
}
