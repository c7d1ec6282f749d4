// Package docs holds Chela's manual, which the binary carries for the model to look up. Its
// pages are no stable interface.
package docs

import "embed"

// Pages are the Markdown files of this folder.
//
//go:embed *.md channels/*.md
var Pages embed.FS
