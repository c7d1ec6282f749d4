package localmodel

import (
	"bytes"
	"cmp"
	"context"
	"crypto/sha256"
	_ "embed"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"path"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
)

// chatML is a chat template that accepts tools. Ollama cannot run a repository's
// own, and the ChatML one that it would substitute has none.
//
//go:embed chatml.tmpl
var chatML string

type hubFile struct {
	Path string `json:"path"`
	Size int64  `json:"size"`
	LFS  struct {
		SHA256 string `json:"oid"`
	} `json:"lfs"`
}

func (f hubFile) isWeights() bool { return path.Ext(f.Path) == ".safetensors" }

// importFromHub streams a Hugging Face repository into Ollama, which checks each
// file against its digest and converts the weights.
func (s *Server) importFromHub(ctx context.Context, repo string, progress Progress) error {
	var files []hubFile
	if err := s.getFromHub(ctx, "api/models/"+repo+"/tree/main", func(r io.Reader) error { return json.UnmarshalRead(r, &files) }); err != nil {
		return err
	}
	files = slices.DeleteFunc(files, func(f hubFile) bool {
		return !f.isWeights() && path.Ext(f.Path) != ".json" && f.Path != "tokenizer.model"
	})
	if !slices.ContainsFunc(files, hubFile.isWeights) {
		return fmt.Errorf("it has no safetensors weights (write hf.co/%s for a GGUF repository)", repo)
	}
	count := &counter{progress: progress}
	for _, f := range files {
		count.total += f.Size
	}
	create := modelRequest{Model: repo, Files: map[string]string{}}
	create.Parameters.Temperature = 0.2 // at Ollama's 0.8 a small model wanders off
	for _, f := range files {
		err := s.getFromHub(ctx, repo+"/resolve/main/"+url.PathEscape(f.Path), func(r io.Reader) error {
			r = io.TeeReader(r, count)
			digest := f.LFS.SHA256
			if digest == "" || f.Path == "tokenizer_config.json" { // the hub hashes only large files
				data, err := io.ReadAll(r)
				if err != nil {
					return err
				}
				if f.Path == "tokenizer_config.json" && bytes.Contains(data, []byte("<|im_start|>")) {
					create.Template = chatML
				}
				r, digest = bytes.NewReader(data), fmt.Sprintf("%x", sha256.Sum256(data))
			}
			create.Files[f.Path] = "sha256:" + digest
			return s.post(ctx, "/api/blobs/sha256:"+url.PathEscape(digest), r, nil)
		})
		if err != nil {
			return fmt.Errorf("%s: %w", f.Path, err)
		}
	}
	return s.call(ctx, "/api/create", create, follow(func(step) {}))
}

func (s *Server) getFromHub(ctx context.Context, path string, read func(io.Reader) error) error {
	hub := strings.TrimRight(cmp.Or(s.Getenv("HF_ENDPOINT"), "https://huggingface.co"), "/")
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, hub+"/"+path, nil)
	if err != nil {
		return err
	}
	if token := s.Getenv("HF_TOKEN"); token != "" {
		req.Header.Set("Authorization", "Bearer "+token)
	}
	return exchange(http.DefaultClient, req, read)
}

type counter struct {
	done, total int64
	progress    Progress
}

func (c *counter) Write(p []byte) (int, error) {
	c.done += int64(len(p))
	c.progress(c.done, c.total)
	return len(p), nil
}
