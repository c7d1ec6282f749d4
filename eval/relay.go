package main

import (
	"bytes"
	"context"
	"crypto/rand"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"

	"github.com/chela-agent/chela/internal/provider/chatgpt"
)

// A relay passes the jobs' requests on to the ChatGPT plan. A refresh token works once, so
// no job may have a copy: the relay alone holds the tokens, and refreshes them in the home
// folder that they belong to.
type relay struct {
	*httptest.Server
	account *chatgpt.Account
	// password is what a job sends in place of a token.
	password string
}

func startRelay(ctx context.Context, account *chatgpt.Account) (*relay, error) {
	api, err := url.Parse(account.APIURL)
	if err != nil {
		return nil, err
	}
	// A sign-in that has ended stops the run, instead of failing each job.
	if _, err := account.Token(ctx, ""); err != nil {
		return nil, err
	}
	r := &relay{account: account, password: rand.Text()}
	proxy := &httputil.ReverseProxy{Transport: r, Rewrite: func(req *httputil.ProxyRequest) { req.SetURL(api) }}
	r.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, req *http.Request) {
		if req.Header.Get("Authorization") != "Bearer "+r.password {
			w.WriteHeader(http.StatusUnauthorized)
			return
		}
		proxy.ServeHTTP(w, req)
	}))
	return r, nil
}

// RoundTrip sends a request with the access token, and once more if that is rejected.
func (r *relay) RoundTrip(req *http.Request) (*http.Response, error) {
	var body []byte
	if req.Body != nil {
		var err error
		if body, err = io.ReadAll(req.Body); err != nil {
			return nil, err
		}
	}
	for rejected := ""; ; {
		token, err := r.account.Token(req.Context(), rejected)
		if err != nil {
			return nil, err
		}
		signed := req.Clone(req.Context())
		signed.Body = io.NopCloser(bytes.NewReader(body))
		signed.Header.Set("Authorization", "Bearer "+token)
		resp, err := http.DefaultTransport.RoundTrip(signed)
		if err != nil || resp.StatusCode != http.StatusUnauthorized || rejected != "" {
			return resp, err
		}
		_ = resp.Body.Close() // Only its status matters.
		rejected = token
	}
}
