package gateway

import (
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/rpc"
	"github.com/chela-agent/chela/internal/turn"
)

// responseRequest is what Chela reads of a request to OpenAI's Responses API.
type responseRequest struct {
	Model        string      `json:"model"`
	User         string      `json:"user"`
	Input        codec.Raw   `json:"input"`
	Instructions string      `json:"instructions"`
	Previous     string      `json:"previous_response_id"`
	Tools        []codec.Raw `json:"tools"`
	Stream       bool        `json:"stream"`
	Reasoning    struct {
		Effort string `json:"effort"`
	} `json:"reasoning"`
	Text struct {
		Format struct {
			Type   string    `json:"type"`
			Schema codec.Raw `json:"schema"`
		} `json:"format"`
	} `json:"text"`
}

type (
	response struct {
		ID      string         `json:"id"`
		Object  string         `json:"object"`
		Created int64          `json:"created_at"`
		Status  string         `json:"status"`
		Model   string         `json:"model"`
		Output  []outputItem   `json:"output"`
		Usage   *responseUsage `json:"usage"`
		Error   *responseError `json:"error"`
	}
	outputItem struct {
		Type    string       `json:"type"`
		ID      string       `json:"id"`
		Role    string       `json:"role"`
		Status  string       `json:"status"`
		Content []outputText `json:"content"`
	}
	outputText struct {
		textPart
		Annotations []struct{} `json:"annotations"`
	}
	responseUsage struct {
		Input  int `json:"input_tokens"`
		Output int `json:"output_tokens"`
		Total  int `json:"total_tokens"`
	}
	responseError struct {
		Code    string `json:"code"`
		Message string `json:"message"`
	}
	responseEvent struct {
		Type         string      `json:"type"`
		Sequence     int         `json:"sequence_number"`
		Response     *response   `json:"response,omitzero"`
		ItemID       string      `json:"item_id"`
		OutputIndex  int         `json:"output_index"`
		ContentIndex int         `json:"content_index"`
		Item         *outputItem `json:"item,omitzero"`
		Part         *outputText `json:"part,omitzero"`
		Delta        string      `json:"delta,omitzero"`
		Text         *string     `json:"text,omitzero"`
	}
)

func (s *Server) responseTurn(p responseRequest, header http.Header, caller rpc.Caller) (*turn.Request, error) {
	c := completionRequest{Model: p.Model, User: p.User, Tools: p.Tools, ReasoningEffort: p.Reasoning.Effort}
	c.ResponseFormat.Type, c.ResponseFormat.JSONSchema.Schema = p.Text.Format.Type, p.Text.Format.Schema
	if p.Input.Kind() == '"' {
		c.Messages = []inputMessage{{"user", p.Input}}
	} else if codec.Unmarshal(p.Input, &c.Messages) != nil {
		return nil, errors.New("`input` must be text or a list of messages")
	}
	req, err := c.turnRequest(header, caller, s.Intake.Agents[0])
	if err != nil {
		return nil, errors.New(strings.ReplaceAll(strings.ReplaceAll(err.Error(), "messages[", "input["), "`messages`", "`input`"))
	}
	req.Instructions = strings.TrimSpace(p.Instructions + "\n\n" + req.Instructions)
	if p.Previous != "" {
		earlier, err := s.findRun(caller, strings.TrimPrefix(p.Previous, "resp_"))
		if err != nil {
			return nil, fmt.Errorf("previous_response_id: %w", err)
		}
		req.Session, req.Seed = earlier.Session, nil
	}
	return req, nil
}

func (s *Server) respond(w http.ResponseWriter, r *http.Request, caller rpc.Caller, body codec.Raw) {
	var p responseRequest
	if err := codec.Unmarshal(body, &p); err != nil {
		WriteError(w, http.StatusBadRequest, "The body is not a request for a response: "+err.Error())
		return
	}
	req, err := s.responseTurn(p, r.Header, caller)
	if err != nil {
		WriteError(w, http.StatusBadRequest, err.Error())
		return
	}
	// The turn may take long, and has all that it needs of the body.
	p.Input = nil
	out := &responseWriter{w: w, item: outputItem{Type: "message", ID: "msg_" + string(req.Run()), Role: "assistant", Status: "in_progress"}}
	out.response = response{ID: "resp_" + string(req.Run()), Object: "response", Created: req.Time.Unix(), Status: "in_progress", Model: p.Model}
	var observe func(turn.Event)
	if p.Stream {
		observe = func(e turn.Event) { out.delta(out.printer.Next(e)) }
	}
	result, err := s.followOnce(w, r, req, observe)
	switch status, problem := failureOf(result, err); {
	case status != http.StatusOK && out.sent > 0:
		out.Status, out.Error = "failed", &responseError{"server_error", problem}
		out.send(responseEvent{Type: "failed", Response: &out.response})
	case status != http.StatusOK:
		WriteError(w, status, problem)
	case p.Stream:
		out.finishStream(result)
	default:
		out.complete(result)
		codec.Respond(w, http.StatusOK, out.response)
	}
}

// A responseWriter builds a response of one message, and may stream it.
type responseWriter struct {
	response
	w       http.ResponseWriter
	item    outputItem
	printer turn.AppendOnlyText
	sent    int
}

func (o *responseWriter) complete(result turn.Result) {
	o.item.Status, o.item.Content = "completed", []outputText{{textPart: textPart{"output_text", result.Text}}}
	o.Status, o.Output, o.Usage = "completed", []outputItem{o.item}, &responseUsage{result.Usage.Prompt(), result.Usage.Output, result.Usage.Total()}
}

func (o *responseWriter) begin() {
	if o.sent > 0 {
		return
	}
	o.w.Header().Set("Content-Type", "text/event-stream")
	o.w.Header().Set("Cache-Control", "no-cache")
	o.send(responseEvent{Type: "created", Response: &o.response})
	o.send(responseEvent{Type: "in_progress", Response: &o.response})
	o.send(responseEvent{Type: "output_item.added", Item: &o.item})
	o.send(responseEvent{Type: "content_part.added", Part: &outputText{textPart: textPart{Type: "output_text"}}})
}

func (o *responseWriter) delta(text string) {
	if text != "" {
		o.begin()
		o.send(responseEvent{Type: "output_text.delta", Delta: text})
	}
}

func (o *responseWriter) finishStream(result turn.Result) {
	o.begin()
	o.delta(o.printer.Finish(result.Text))
	o.complete(result)
	o.send(responseEvent{Type: "output_text.done", Text: &result.Text})
	o.send(responseEvent{Type: "content_part.done", Part: &o.item.Content[0]})
	o.send(responseEvent{Type: "output_item.done", Item: &o.item})
	o.send(responseEvent{Type: "completed", Response: &o.response})
}

// send ignores a caller that has left: the turn goes on without one.
func (o *responseWriter) send(e responseEvent) {
	e.Type, e.Sequence, e.ItemID = "response."+e.Type, o.sent, o.item.ID
	o.sent++
	// These types always encode.
	data, _ := codec.Marshal(e)
	_, _ = fmt.Fprintf(o.w, "event: %s\ndata: %s\n\n", e.Type, data)
	_ = http.NewResponseController(o.w).Flush()
}
