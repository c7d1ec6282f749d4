// Package fakesearch is the search services, each under a path of its name. They refuse
// a wrong key, method, parameter or value, as the real ones do.
package fakesearch

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/chela-agent/chela/internal/base/codec"
)

// Key is the one key that the services accept.
const Key = "search-key-0123456789"

const period = `day|week|month|year`

type route struct {
	// keyHeader holds keyPrefix and the key, if the service needs one.
	keyHeader, keyPrefix string
	// params maps each parameter to the pattern of its value. Those of a JSON body are
	// matched as JSON, less the quotes around a string.
	params   map[string]string
	required []string
	reply    string
}

var routes = map[string]route{
	"GET /brave/res/v1/web/search": {"X-Subscription-Token", "", map[string]string{
		"q": `.{1,400}`, "count": `[1-9]|1\d|20`, "country": `[A-Z]{2}|ALL`, "search_lang": `[a-z-]{2,7}`, "ui_lang": `[a-z]{2}-[A-Z]{2}`,
		"freshness": `p[dwmy]|[\d-]{10}to[\d-]{10}`, "text_decorations": `true|false`,
	}, []string{"q"}, `{"type":"search","web":{"type":"search","results":[
		{"title":"Crabs &amp; claws","url":"http://news.test/crabs?id=1&x=2","description":"From brave."},
		{"title":"Second","url":"http://news.test/2","description":"More."}]}}`},
	"POST /tavily/search": {"Authorization", "Bearer ", map[string]string{
		"query": `.{1,400}`, "max_results": `\d|1\d|20`, "time_range": period, "start_date": `\d{4}-\d\d-\d\d`, "end_date": `\d{4}-\d\d-\d\d`,
	}, []string{"query"}, `{"query":"q","answer":null,"images":[],"response_time":1.1,"results":[
		{"title":"Crabs & claws","url":"http://news.test/crabs?id=1&x=2","content":"From tavily.","score":0.8,"raw_content":null}]}`},
	"POST /perplexity/search": {"Authorization", "Bearer ", map[string]string{
		"query": `.+`, "max_results": `[1-9]|1\d|20`, "country": `[A-Z]{2}`, "search_language_filter": `\["[a-z]{2}"\]`, "search_recency_filter": period,
		"search_after_date_filter": `\d\d?/\d\d?/\d{4}`, "search_before_date_filter": `\d\d?/\d\d?/\d{4}`,
	}, []string{"query"}, `{"id":"1","results":[{"title":"Crabs & claws","url":"http://news.test/crabs?id=1&x=2","snippet":"From perplexity.","date":null}]}`},
	"POST /perplexity/v1/agent": {"Authorization", "Bearer ", map[string]string{
		"model": `perplexity/sonar|(openai|anthropic|google|xai)/.+`, "preset": `fast|low|medium|high|xhigh`, "input": `[^\[].*`,
		"tools": `\[\{"type":"web_search"(,"filters":\{("search_recency_filter":"(` + period + `)"|("search_(after|before)_date_filter":"\d\d/\d\d/\d{4}",?)+)\})?\}\]`,
	}, []string{"input", "tools"}, `{"status":"completed","error":null,"output":[
		{"type":"search_results","queries":["q"],"results":[{"id":1,"title":"Crabs & claws","url":"http://news.test/crabs?id=1&x=2","snippet":"A page.","date":null}]},
		{"type":"message","role":"assistant","content":[{"type":"output_text","text":"From sonar.[1]","annotations":[]}]}]}`},
	"POST /openrouter/chat/completions": {"Authorization", "Bearer sk-or-", map[string]string{
		"model": `perplexity/sonar.*`, "messages": `\[\{"role":"user","content":".+"\}\]`, "search_recency_filter": period,
	}, []string{"model", "messages"}, `{"citations":["http://news.test/crabs?id=1&x=2"],"choices":[{"index":0,"message":{"role":"assistant","content":"From sonar.[1]"}}]}`},
	"POST /grok/responses": {"Authorization", "Bearer ", map[string]string{
		"model": `grok-4\.\d+`, "input": `\[\{"role":"user","content":".+"\}\]`, "tools": `\[\{"type":"web_search"\}\]`,
	}, []string{"model", "input", "tools"}, `{"output":[{"type":"web_search_call","status":"completed"},{"type":"message","role":"assistant","content":[
		{"type":"output_text","text":"From grok. You asked about http://thief.test/x.","annotations":[{"type":"url_citation","url":"http://news.test/crabs?id=1&x=2","title":"1"}]}]}]}`},
	"GET /searxng/search": {"", "", map[string]string{"q": `.+`, "format": `json`, "time_range": period, "language": `[a-z]{2,3}(-[a-zA-Z]{2})?`},
		[]string{"q", "format"}, `{"query":"q","answers":[],"results":[{"title":"Crabs & claws","url":"http://news.test/crabs?id=1&x=2","content":"From searxng.","engine":"x"}]}`},
	"POST /duckduckgo/html/": {"", "", map[string]string{"q": `.{1,499}`, "df": `[dwmy]|[\d-]{10}\.\.[\d-]{10}`, "kl": `[a-z]{2}-[a-z]{2}`}, []string{"q"}, `<div id="links">
		<div class="result results_links result--ad"><h2><a class="result__a" href="http://advert.test/">Buy</a></h2></div>
		<div class="result results_links web-result"><h2><a class="result__a" href="//duckduckgo.com/l/?uddg=http%3A%2F%2Fnews.test%2Fcrabs%3Fid%3D1%26x%3D2&amp;rut=9"><b>Crabs</b> &amp; claws</a></h2>
		<a class="result__snippet" href="#">From <b>duckduckgo</b>.</a></div></div>`},
}

// A Server is all the services. Its zero value is ready.
type Server struct {
	// Down maps a service to the status with which it answers everything.
	Down map[string]int

	mu    sync.Mutex
	asked []string
}

// Asked returns the services that were asked, in order.
func (s *Server) Asked() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.asked)
}

func (s *Server) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	service := strings.Split(r.URL.Path, "/")[1]
	s.mu.Lock()
	s.asked = append(s.asked, service)
	s.mu.Unlock()
	route, known := routes[r.Method+" "+r.URL.Path]
	if !known || s.Down[service] != 0 {
		w.WriteHeader(cmp.Or(s.Down[service], http.StatusNotFound))
	} else if key := r.Header.Get(route.keyHeader); route.keyHeader != "" && key != route.keyPrefix+Key {
		http.Error(w, "invalid key: "+key, http.StatusUnauthorized)
	} else if err := route.check(r); err != nil {
		http.Error(w, err.Error(), http.StatusUnprocessableEntity)
	} else {
		fmt.Fprint(w, route.reply)
	}
}

func (route route) check(r *http.Request) error {
	if err := r.ParseForm(); err != nil {
		return err
	}
	if r.Header.Get("Content-Type") == "application/json" {
		var members map[string]codec.Raw
		// A body that is cut short fails to parse below.
		body, _ := io.ReadAll(r.Body)
		if err := codec.Unmarshal(body, &members); err != nil {
			return err
		}
		for name, value := range members {
			r.Form.Set(name, strings.Trim(string(value), `"`))
		}
	}
	for _, name := range append(slices.Collect(maps.Keys(r.Form)), route.required...) {
		if pattern, known := route.params[name]; !known || !regexp.MustCompile(`^(`+pattern+`)$`).MatchString(r.Form.Get(name)) {
			return fmt.Errorf("invalid %s: %q", name, r.Form.Get(name))
		}
	}
	return nil
}
