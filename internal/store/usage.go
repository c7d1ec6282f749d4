package store

import (
	"math"

	"github.com/chela-agent/chela/internal/llm"
	"github.com/chela-agent/chela/internal/turn"
)

// Spend is what model calls have used.
type Spend struct {
	Calls   int       `json:"calls"`
	Tokens  llm.Usage `json:"tokens"`
	Dollars float64   `json:"dollars"`
	// Unpriced counts the tokens of remote models whose price is unknown.
	Unpriced int `json:"unpricedTokens"`
}

// A Payer is who a call is charged to.
type Payer struct {
	Agent     string
	Session   turn.SessionKey
	User, Job string
	// Role is empty for an owner, and for Chela's own calls.
	Role turn.Role
}

// AddUsage adds to a day's spend. day is written as 2006-01-02.
func (tx *Tx) AddUsage(day string, p Payer, model string, s Spend) error {
	cost := int64(math.Round(s.Dollars * 1e9))
	err := tx.exec(`
		INSERT INTO spending (day, cost, unpriced_tokens) VALUES (?, ?, ?)
		ON CONFLICT (day) DO UPDATE SET cost = spending.cost + excluded.cost, unpriced_tokens = spending.unpriced_tokens + excluded.unpriced_tokens`,
		day, cost, s.Unpriced)
	if err == nil && p.Role != "" {
		err = tx.exec(`
			INSERT INTO role_spending (day, role, cost, unpriced_tokens) VALUES (?, ?, ?, ?)
			ON CONFLICT (day, role) DO UPDATE SET cost = role_spending.cost + excluded.cost, unpriced_tokens = role_spending.unpriced_tokens + excluded.unpriced_tokens`,
			day, p.Role, cost, s.Unpriced)
	}
	if err != nil {
		return err
	}
	return tx.exec(`
		INSERT INTO usage (day, agent, session, user_id, job, model, calls, input, output, cache_read, cache_write, cost, unpriced_tokens)
		VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)
		ON CONFLICT (day, agent, session, user_id, job, model) DO UPDATE SET
			calls = usage.calls + excluded.calls, input = usage.input + excluded.input, output = usage.output + excluded.output,
			cache_read = usage.cache_read + excluded.cache_read, cache_write = usage.cache_write + excluded.cache_write,
			cost = usage.cost + excluded.cost, unpriced_tokens = usage.unpriced_tokens + excluded.unpriced_tokens`,
		day, p.Agent, p.Session, p.User, p.Job, model,
		s.Calls, s.Tokens.Input, s.Tokens.Output, s.Tokens.CacheRead, s.Tokens.CacheWrite, cost, s.Unpriced)
}

// Spending returns the dollars and unpriced tokens that all have spent from one day to another.
func (r Reader) Spending(since, until string) (Spend, error) {
	return one(r, func(s *Spend) []any { return []any{&s.Dollars, &s.Unpriced} },
		`SELECT coalesce(sum(cost), 0) / 1e9, coalesce(sum(unpriced_tokens), 0) FROM spending WHERE day BETWEEN ? AND ?`, since, until)
}

// Payers names some of those who pay: Users if there are any, else all who have Role, and if
// that is empty too, everyone but the owners.
type Payers struct {
	Users []string
	Role  turn.Role
}

// SpendingOf is [Reader.Spending] for some payers, and also returns what they have reserved.
func (r Reader) SpendingOf(p Payers, since, until string) (spent, reserved Spend, err error) {
	const sums = `SELECT coalesce(sum(cost), 0) / 1e9, coalesce(sum(unpriced_tokens), 0) FROM `
	columns := func(s *Spend) []any { return []any{&s.Dollars, &s.Unpriced} }
	table, where, who := `role_spending`, ` WHERE role <> '' AND ? IN ('', role)`, any(p.Role)
	if len(p.Users) > 0 {
		table, where, who = `usage`, ` WHERE user_id IN (SELECT value FROM json_each(?))`, asJSON{p.Users}
	}
	if spent, err = one(r, columns, sums+table+where+` AND day BETWEEN ? AND ?`, who, since, until); err != nil {
		return spent, reserved, err
	}
	reserved, err = one(r, columns, sums+`reservations`+where, who)
	return spent, reserved, err
}

// A UsageRow is the spend of one day, model, agent, session, user or job.
type UsageRow struct {
	Key string `json:"key"`
	// Name is that of a scheduled job, while its runs are kept.
	Name string `json:"name,omitzero"`
	Spend
}

// UsageGroups are what [Reader.Usage] can sum by.
var UsageGroups = []string{"day", "model", "agent", "session", "user", "job"}

// Usage sums the spend from a day on, dearest first or by day. Any group that is not
// in [UsageGroups] makes one row of all. Unless user is empty, only theirs counts.
func (r Reader) Usage(since, group, user string) ([]UsageRow, error) {
	return list(r, func(u *UsageRow) []any {
		return []any{&u.Key, &u.Calls, &u.Tokens.Input, &u.Tokens.Output, &u.Tokens.CacheRead, &u.Tokens.CacheWrite, &u.Dollars, &u.Unpriced}
	}, `
		SELECT CASE ? WHEN 'day' THEN day WHEN 'model' THEN model WHEN 'agent' THEN agent WHEN 'session' THEN session
				WHEN 'user' THEN user_id WHEN 'job' THEN job ELSE '' END,
			sum(calls), sum(input), sum(output), sum(cache_read), sum(cache_write), sum(cost) / 1e9, sum(unpriced_tokens)
		FROM usage WHERE day >= ? AND ? IN ('', user_id)
		GROUP BY 1 ORDER BY CASE ? WHEN 'day' THEN min(day) END, 7 DESC, 3 DESC LIMIT 1000`, group, since, user, group)
}

// SpendSince sums all of [Reader.Usage].
func (r Reader) SpendSince(day, user string) (Spend, error) {
	rows, err := r.Usage(day, "", user)
	if len(rows) == 0 {
		return Spend{}, err
	}
	return rows[0].Spend, err
}
