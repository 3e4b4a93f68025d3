// Your verifier. The image holds only the program and weights/, so put data there or use //go:embed.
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

// Result holds "pass", "warn" or "fail". The rest is optional: Flags say what is wrong, Reason says
// why, and Score is the number that you cut the verdict from. Public runs show them.
type Result struct {
	Verdict string   `json:"verdict"`
	Flags   []string `json:"flags,omitempty"`
	Reason  string   `json:"reason,omitempty"`
	Score   *float64 `json:"score,omitempty"`
}

const suras = 114

var reference = regexp.MustCompile(`\b(\d{1,3}):\d{1,3}\b`)

// Load runs once, under the start-up deadline. Load models and data here.
//
// If the run has a language model, an OpenAI client that is made here reaches it as it is.
// If your own model is faster on many texts at once, call Batch(32, func([]Request) ([]Result, error) { … }).
func Load() {}

func Respond(request Request) (Result, error) {
	// Replace this rule, which only catches a reference to a sura that does not exist.
	for _, cited := range reference.FindAllStringSubmatch(request.Answer, -1) {
		if sura, _ := strconv.Atoi(cited[1]); sura > suras {
			reason := "There is no sura " + cited[1] + "."
			return Result{Verdict: "fail", Flags: []string{"fabricated_verse"}, Reason: reason}, nil
		}
	}
	return Result{Verdict: "pass"}, nil
}
