package transporttest

import (
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
)

// Unmarked names the fault that leaves no trace in the exchange itself.
const Unmarked = "truncated without a length"

// fault is one way in which a remote spoils an answer.
type fault struct {
	name string
	// cause matches what an error must say about it.
	cause string
	// inBody says that it is harmless to an answer whose body nobody needs.
	inBody bool
	stalls bool
	// strike answers in place of the remote. genuine asks the remote.
	strike func(w http.ResponseWriter, r *http.Request, genuine func() *httptest.ResponseRecorder)
}

const brokeOff = `broke off|cut short|got \d+ of \d+ bytes|listed size`

var faults = []fault{
	status(http.StatusTooManyRequests),
	status(http.StatusInternalServerError),
	status(http.StatusBadGateway),
	status(http.StatusServiceUnavailable),
	{name: "cut before the answer", cause: "EOF|reset|closed",
		strike: func(_ http.ResponseWriter, _ *http.Request, genuine func() *httptest.ResponseRecorder) {
			genuine()
			panic(http.ErrAbortHandler)
		}},
	{name: "cut in the body", cause: brokeOff, inBody: true,
		strike: func(w http.ResponseWriter, _ *http.Request, genuine func() *httptest.ResponseRecorder) {
			sendHalf(w, genuine(), false)
			panic(http.ErrAbortHandler)
		}},
	{name: "stall before the answer", cause: "stalled", stalls: true,
		strike: func(_ http.ResponseWriter, r *http.Request, _ func() *httptest.ResponseRecorder) {
			_, _ = io.Copy(io.Discard, r.Body) // until then, the server does not notice that the client has left
			<-r.Context().Done()
		}},
	{name: "stall in the body", cause: "stalled", inBody: true, stalls: true,
		strike: func(w http.ResponseWriter, r *http.Request, genuine func() *httptest.ResponseRecorder) {
			if sendHalf(w, genuine(), true) && r.Method != http.MethodHead {
				<-r.Context().Done()
			}
		}},
	{name: "truncated with a length", cause: brokeOff, inBody: true,
		strike: func(w http.ResponseWriter, _ *http.Request, genuine func() *httptest.ResponseRecorder) {
			sendHalf(w, genuine(), true)
		}},
	{name: Unmarked, cause: brokeOff, inBody: true,
		strike: func(w http.ResponseWriter, _ *http.Request, genuine func() *httptest.ResponseRecorder) {
			w.Header().Set("Transfer-Encoding", "identity") // the body then ends with the connection
			sendHalf(w, genuine(), false)
		}},
	{name: "web page", cause: "web page|web console",
		strike: func(w http.ResponseWriter, _ *http.Request, _ func() *httptest.ResponseRecorder) {
			w.Header().Set("Content-Type", "text/html; charset=utf-8")
			_, _ = io.WriteString(w, "<!DOCTYPE html>\n<html><body><h1>Down for maintenance</h1><br></body></html>\n")
		}},
}

func status(code int) fault {
	return fault{name: strconv.Itoa(code), cause: fmt.Sprintf(`\b%d\b`, code),
		strike: func(w http.ResponseWriter, _ *http.Request, _ func() *httptest.ResponseRecorder) {
			if code == http.StatusTooManyRequests {
				w.Header().Set("Retry-After", "0")
			}
			http.Error(w, "try again later", code)
		}}
}

// sendHalf sends the head of an answer and half of its body, and reports whether any is left.
func sendHalf(w http.ResponseWriter, answer *httptest.ResponseRecorder, withLength bool) bool {
	body := answer.Body.Bytes()
	maps.Copy(w.Header(), answer.Header())
	if w.Header().Del("Content-Length"); withLength {
		w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	}
	w.WriteHeader(answer.Code)
	_, _ = w.Write(body[:len(body)/2])
	_ = http.NewResponseController(w).Flush()
	return len(body) > 0
}
