// Your candidate. The image holds only the program and weights/, so put data there or use //go:embed.
package main

const Method = "choose"

// Request holds a multiple-choice question, and its options by letter.
type Request struct {
	Question string
	Options  map[string]string
	Passage  string // The text that the question is about, if there is one.
}

// Result holds the letter of one option.
type Result struct {
	Choice string `json:"choice"`
}

// Load runs once, under the start-up deadline. Load models and data here.
func Load() {}

func Respond(request Request) (Result, error) {
	// Replace this rule, which always takes the first.
	return Result{Choice: "A"}, nil
}
