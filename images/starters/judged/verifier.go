// Your candidate. The image holds only the program and weights/, so put data there or use //go:embed.
package main

const Method = "answer"

// Request holds an open question, and any worked examples.
type Request struct {
	Question string
	Context  string
	Examples []struct{ Question, Context, Answer string }
}

// Result holds an answer, or abstains.
type Result struct {
	Answer  string `json:"answer,omitempty"`
	Abstain bool   `json:"abstain,omitempty"`
}

// Load runs once, under the start-up deadline. Load models and data here.
func Load() {}

func Respond(request Request) (Result, error) {
	// Replace this rule, which always abstains.
	return Result{Abstain: true}, nil
}
