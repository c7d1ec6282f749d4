package rpc

import (
	"net/http"

	"github.com/chela-agent/chela/internal/base/codec"
)

// WriteJSON answers an HTTP request with a value.
func WriteJSON(w http.ResponseWriter, status int, v any) {
	data, err := codec.Marshal(v)
	if err != nil {
		http.Error(w, err.Error(), http.StatusInternalServerError)
		return
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(append(data, '\n')) // a caller that has left needs no answer
}
