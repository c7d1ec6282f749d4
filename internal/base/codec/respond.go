package codec

import (
	"net/http"
)

// Respond answers an HTTP request with a value in JSON.
func Respond(w http.ResponseWriter, status int, v any) {
	data, err := Marshal(v)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n')) // A caller that has left needs no answer.
}
