package fakemodel

import (
	"cmp"
	"errors"
	"fmt"
	"path"
	"strings"

	"github.com/chela-agent/chela/internal/base/codec"
	"github.com/chela-agent/chela/internal/llm"
)

// gemini is Google's generateContent.
type gemini struct{}

type geminiRequest struct {
	Tools []struct {
		Functions []struct {
			Name        string    `json:"name"`
			Description string    `json:"description"`
			Schema      codec.Raw `json:"parameters"`
		} `json:"functionDeclarations"`
	} `json:"tools"`
	ToolConfig struct {
		Calling struct {
			Mode string `json:"mode"`
		} `json:"functionCallingConfig"`
	} `json:"toolConfig"`
	System   geminiContent   `json:"systemInstruction"`
	Contents []geminiContent `json:"contents"`
	Config   struct {
		MaxTokens   int       `json:"maxOutputTokens"`
		Temperature *float64  `json:"temperature"`
		MIME        string    `json:"responseMimeType"`
		Schema      codec.Raw `json:"responseJsonSchema"`
		Thinking    struct {
			Include bool   `json:"includeThoughts"`
			Budget  *int   `json:"thinkingBudget"`
			Level   string `json:"thinkingLevel"`
		} `json:"thinkingConfig"`
	} `json:"generationConfig"`
}

type geminiContent struct {
	Role  string `json:"role"`
	Parts []struct {
		Text  string     `json:"text"`
		Image *llm.Image `json:"inlineData"`
		Call  *struct {
			ID   string    `json:"id"`
			Name string    `json:"name"`
			Args codec.Raw `json:"args"`
		} `json:"functionCall"`
		Response *struct {
			ID     string `json:"id"`
			Name   string `json:"name"`
			Result struct {
				Output string `json:"output"`
				Error  string `json:"error"`
			} `json:"response"`
		} `json:"functionResponse"`
		Signature string `json:"thoughtSignature"`
	} `json:"parts"`
}

func (gemini) decode(r *Request) error {
	var in geminiRequest
	err := strict(r.Body, &in)
	r.Model, _, _ = strings.Cut(path.Base(r.URL), ":")
	r.TextOnly, r.Schema, r.MaxTokens, r.Temperature = in.ToolConfig.Calling.Mode == "NONE", in.Config.Schema, in.Config.MaxTokens, in.Config.Temperature
	r.Think = llm.Level(strings.ToLower(in.Config.Thinking.Level))
	if in.Config.Thinking.Budget != nil {
		r.Think = budgetLevel(*in.Config.Thinking.Budget)
	}
	for _, set := range in.Tools {
		for _, f := range set.Functions {
			if f.Schema == nil {
				f.Schema = codec.Raw(`{"type":"object"}`)
			}
			r.Tools, err = append(r.Tools, llm.ToolSpec{Name: f.Name, Description: f.Description, Schema: f.Schema}), errors.Join(err, checkPlain(f.Schema))
		}
	}
	for _, p := range in.System.Parts {
		r.System += p.Text
	}
	read := &reader{Request: r}
	for _, c := range in.Contents {
		err = errors.Join(err, read.start(c.Role, len(c.Parts)))
		for _, p := range c.Parts {
			switch {
			case p.Image != nil:
				read.images = append(read.images, *p.Image)
			case p.Call != nil:
				read.last().Calls = append(read.last().Calls, llm.Call{ID: p.Call.ID, Name: p.Call.Name, Args: string(p.Call.Args), Signature: p.Signature})
			case p.Response != nil && p.Response.Name != "":
				err = errors.Join(err, read.text(cmp.Or(p.Response.Result.Output, p.Response.Result.Error)))
				read.result(p.Response.ID, p.Response.Result.Error != "")
			default:
				err = errors.Join(err, read.text(p.Text))
			}
		}
	}
	return errors.Join(err, checkCallSeals(r))
}

func (gemini) refusal(reason string) string {
	return `{"error":{"code":400,"status":"INVALID_ARGUMENT","message":` + quote(reason) + `}}`
}

func (p gemini) overflow(tokens, window int) string {
	return p.refusal(fmt.Sprintf("The input token count (%d) exceeds the maximum number of tokens allowed (%d).", tokens, window))
}

func (gemini) stream(r Request, reply Reply) stream {
	var out stream
	part := func(format string, args ...any) {
		out.data(`{"candidates":[{"content":{"role":"model","parts":[%s]}}]}`, fmt.Sprintf(format, args...))
	}
	for _, thought := range reply.Thoughts {
		part(`{"text":%s,"thought":true}`, quote(thought.Text))
	}
	for _, text := range halves(reply.Text) {
		part(`{"text":%s}`, quote(text))
	}
	for i, call := range reply.Calls {
		signature := ""
		if i == 0 {
			signature = `,"thoughtSignature":` + quote(r.Seal(call.Name))
		}
		// This service sends a call whole or not at all.
		if codec.IsObject(call.Args) {
			part(`{"functionCall":{"id":%s,"name":%s,"args":%s}%s}`, quote(call.ID), quote(call.Name), call.Args, signature)
		}
	}
	u := reply.Usage
	out.closing = min(1, len(out.pieces))
	out.data(`{"candidates":[{"content":{"role":"model","parts":[{"text":""}]},"finishReason":%q}],"usageMetadata":{"promptTokenCount":%d,"cachedContentTokenCount":%d,"candidatesTokenCount":%d}}`,
		reply.ending("STOP", "STOP", "MAX_TOKENS"), u.Prompt(), u.CacheRead, u.Output)
	return out
}
