package registrytest

import (
	"encoding/json"
	"maps"
	"net/http"
	"net/http/httptest"
	"strconv"
)

// Refuse answers with an error in the registry's format.
func Refuse(w http.ResponseWriter, status int, code, message string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(map[string][]map[string]string{"errors": {{"code": code, "message": message}}})
}

// Unavailable is a Hook that answers 503.
func Unavailable(w http.ResponseWriter, _ *http.Request, _ http.Handler) {
	Refuse(w, http.StatusServiceUnavailable, "UNAVAILABLE", "try again later")
}

// LoseAnswer is a Hook that carries a request out and then cuts the connection.
func LoseAnswer(_ http.ResponseWriter, req *http.Request, next http.Handler) {
	next.ServeHTTP(httptest.NewRecorder(), req)
	panic(http.ErrAbortHandler)
}

// Truncate is a Hook that sends half of the answer's body.
func Truncate(w http.ResponseWriter, req *http.Request, next http.Handler) {
	whole := httptest.NewRecorder()
	next.ServeHTTP(whole, req)
	maps.Copy(w.Header(), whole.Header())
	body := whole.Body.Bytes()
	w.Header().Set("Content-Length", strconv.Itoa(len(body)))
	w.WriteHeader(whole.Code)
	_, _ = w.Write(body[:len(body)/2])
}

// When applies a hook to the requests that match, and lets the others through.
func When(matches func(*http.Request) bool, hook Hook) Hook {
	return func(w http.ResponseWriter, req *http.Request, next http.Handler) {
		if matches(req) {
			hook(w, req, next)
			return
		}
		next.ServeHTTP(w, req)
	}
}
