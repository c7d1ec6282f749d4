package store

// A CanvasLink opens one page of one space to whoever has its token.
type CanvasLink struct {
	Token string
	Space
	// Page is a file or a folder.
	Page string
}

const selectCanvasLinks = `SELECT token, agent, person, coalesce(conversation, 0), page FROM canvas_links`

func canvasLinkColumns(l *CanvasLink) []any {
	return []any{&l.Token, &l.Agent, &l.Person, &l.Conversation, &l.Page}
}

// CanvasLink returns the link of a token, or [ErrNotFound].
func (r Reader) CanvasLink(token string) (CanvasLink, error) {
	return one(r, canvasLinkColumns, selectCanvasLinks+` WHERE token = ?`, token)
}

// CanvasLinks lists the links of a space.
func (r Reader) CanvasLinks(s Space) ([]CanvasLink, error) {
	return list(r, canvasLinkColumns, selectCanvasLinks+` WHERE agent = ? AND person = ? AND coalesce(conversation, 0) = ? ORDER BY page`,
		s.Agent, s.Person, s.Conversation)
}

// AnyCanvasLink reports whether there is a page to serve.
func (r Reader) AnyCanvasLink() (bool, error) {
	return one(r, scalar[bool], `SELECT EXISTS (SELECT 1 FROM canvas_links)`)
}

// AddCanvasLink stores a link.
func (tx *Tx) AddCanvasLink(l CanvasLink) error {
	return tx.exec(`INSERT INTO canvas_links (token, agent, person, conversation, page) VALUES (?, ?, ?, nullif(?, 0), ?)`,
		l.Token, l.Agent, l.Person, l.Conversation, l.Page)
}

// DeleteCanvasLink ends a link.
func (tx *Tx) DeleteCanvasLink(token string) error {
	return tx.exec(`DELETE FROM canvas_links WHERE token = ?`, token)
}
