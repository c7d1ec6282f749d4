package tool

import "context"

// A Change is a file before and after a tool has written it. One that is not there is empty.
type Change struct{ Path, Before, After string }

type changesKey struct{}

// NotingChanges returns a context in which [NoteChange] adds to changes.
func NotingChanges(ctx context.Context, changes *[]Change) context.Context {
	return context.WithValue(ctx, changesKey{}, changes)
}

// NotesChanges reports whether anybody is shown what a call changes.
func NotesChanges(ctx context.Context) bool { return ctx.Value(changesKey{}) != nil }

// NoteChange tells the person who watches a call of a change that it has made.
func NoteChange(ctx context.Context, c Change) {
	if changes, ok := ctx.Value(changesKey{}).(*[]Change); ok {
		*changes = append(*changes, c)
	}
}
