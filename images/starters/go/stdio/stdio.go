// Package stdio moves the protocol to private descriptors. From then on, whatever Go, C or a child
// process prints goes to stderr, and none of them can read a request.
//
// It imports only syscall, and its path sorts early, so it runs before a library's init can print.
package stdio

import "syscall"

// The descriptors that were stdin and stdout.
var Requests, Replies = must(syscall.Dup(0)), must(syscall.Dup(1))

func init() {
	syscall.CloseOnExec(Requests)
	syscall.CloseOnExec(Replies)
	// A new descriptor takes the lowest free number. Unlike Dup2, that holds on every processor.
	syscall.Close(0)
	must(syscall.Open("/dev/null", syscall.O_RDONLY, 0))
	syscall.Close(1)
	must(syscall.Dup(2))
}

func must(descriptor int, err error) int {
	if err != nil {
		panic(err)
	}
	return descriptor
}
