package localmodel

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

// Ollama's API cannot delete a blob, so this file works on its folder of models.

func (s *Server) blobsDir() string { return filepath.Join(s.modelsDir(), "blobs") }

func blobName(digest string) string { return strings.Replace(digest, ":", "-", 1) }

// blobs lists the files among Ollama's blobs.
func (s *Server) blobs() []string {
	names, _ := fs.Glob(os.DirFS(s.blobsDir()), "*") // The pattern is valid.
	return names
}

// removeUnusedBlobs deletes what a conversion leaves: its folder of temporary files,
// and each blob that no model names, except those to spare.
func (s *Server) removeUnusedBlobs(spare []string) error {
	models := os.DirFS(s.modelsDir())
	paths, _ := fs.Glob(models, "manifests/*/*/*/*") // The pattern is valid.
	var manifests strings.Builder
	for _, path := range paths {
		data, err := fs.ReadFile(models, path)
		if err != nil {
			return err
		}
		manifests.Write(data)
	}
	unused, _ := fs.Glob(models, "ollama-safetensors*")
	for _, blob := range s.blobs() {
		if !slices.Contains(spare, blob) && !strings.Contains(manifests.String(), `"`+strings.Replace(blob, "-", ":", 1)+`"`) {
			unused = append(unused, filepath.Join("blobs", blob))
		}
	}
	var err error
	for _, name := range unused {
		err = errors.Join(err, os.RemoveAll(filepath.Join(s.modelsDir(), name)))
	}
	return err
}
