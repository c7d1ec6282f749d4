package budget

import (
	"context"
	"log/slog"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/require"

	"github.com/chela-agent/chela/internal/chat"
	"github.com/chela-agent/chela/internal/store"
	"github.com/chela-agent/chela/internal/testkit/storetest"
	"github.com/chela-agent/chela/internal/turn"
)

var ownerChat = chat.Address{Channel: "test", Chat: "owner"}

type fixture struct {
	*Budget
	t *testing.T
}

// run starts at 09:00 on the 1st of January in the budget's zone, which is midnight in UTC.
func run(t *testing.T, limits map[Kind]float64, test func(*testing.T, *fixture)) {
	synctest.Test(t, func(t *testing.T) {
		test(t, &fixture{t: t, Budget: newBudget(Options{
			DB: storetest.Open(t), Log: slog.New(slog.DiscardHandler), Zone: time.FixedZone("east", 9*3600), Limits: limits,
			Owners: func(store.Reader) ([]chat.Address, error) { return []chat.Address{ownerChat}, nil },
		})})
	})
}

func dollars(n float64) store.Spend { return store.Spend{Calls: 1, Dollars: n} }

// spend makes a call that costs all that it reserves.
func (f *fixture) spend(ctx context.Context, cost store.Spend) error {
	id, err := f.reserve(ctx, "p/m", cost)
	if err == nil {
		f.settle(ctx, id, "p/m", cost, cost)
	}
	storetest.Flush(f.t, f.DB)
	return err
}

func (f *fixture) pay(n float64) error { return f.spend(f.t.Context(), dollars(n)) }

func (f *fixture) restart() { f.Budget = newBudget(f.Options) }

func (f *fixture) told() []string { return storetest.Sent(f.t, f.DB, ownerChat) }

func TestACallThatCouldBreakACapIsRefused(t *testing.T) {
	run(t, map[Kind]float64{Day: 10, Tokens: 100}, func(t *testing.T, f *fixture) {
		require.NoError(t, f.pay(6))
		f.restart()
		require.ErrorAs(t, f.pay(5), new(Exhausted))
		require.NoError(t, f.pay(4))
		require.NoError(t, f.pay(0), "a free call needs no room")
		require.NoError(t, f.spend(t.Context(), store.Spend{Calls: 1, Unpriced: 100}))
		require.ErrorAs(t, f.spend(t.Context(), store.Spend{Calls: 1, Unpriced: 1}), new(Exhausted))
		caps, err := f.Caps(f.DB.Reader)
		require.NoError(t, err)
		require.Equal(t, []Cap{{Day, 10, 10}, {Month, 0, 10}, {Tokens, 100, 100}}, caps)
	})
}

func TestACallWaitsForTheReservationsInItsWay(t *testing.T) {
	for cost, fits := range map[float64]bool{1: true, 6: false} {
		run(t, map[Kind]float64{Day: 10}, func(t *testing.T, f *fixture) {
			id, err := f.reserve(t.Context(), "p/m", dollars(6))
			require.NoError(t, err)

			ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
			defer cancel()
			require.ErrorIs(t, f.spend(ctx, dollars(6)), context.DeadlineExceeded)

			second := make(chan error, 1)
			go func() { second <- f.pay(6) }()
			synctest.Wait()
			require.Empty(t, second)
			f.settle(t.Context(), id, "p/m", dollars(cost), dollars(cost))
			require.Equal(t, fits, <-second == nil)
		})
	}
}

func TestPeriodsTurnAtMidnightInTheOwnersZone(t *testing.T) {
	run(t, map[Kind]float64{Day: 10, Month: 20}, func(t *testing.T, f *fixture) {
		require.NoError(t, f.pay(10))
		time.Sleep(15*time.Hour - time.Second)
		require.ErrorAs(t, f.pay(1), new(Exhausted))
		time.Sleep(time.Second)
		require.NoError(t, f.pay(10))
		time.Sleep(30*24*time.Hour - time.Second)
		require.ErrorAs(t, f.pay(1), new(Exhausted), "January is used up")
		time.Sleep(time.Second)
		require.NoError(t, f.pay(10))
	})
}

func TestTheOwnerIsWarnedOnceAndToldOnceOfTheEnd(t *testing.T) {
	run(t, map[Kind]float64{Day: 10}, func(t *testing.T, f *fixture) {
		require.NoError(t, f.pay(7))
		require.Empty(t, f.told())
		require.NoError(t, f.pay(1))
		require.Equal(t, []string{"Most of the budget is used. Today: $8.00 of $10.00. Raise it with `/budget 20`."}, f.told())
		f.restart()
		require.NoError(t, f.pay(1))
		require.Empty(t, f.told())
		for range 2 {
			require.EqualError(t, f.pay(2), "My budget is used up for now, and my owner has been told. Try again later.")
			f.restart()
		}
		told := f.told()
		require.Len(t, told, 1)
		require.Contains(t, told[0], "The budget is used up. Today: $9.00 of $10.00")
	})
}

func TestAnOwnersOwnTurnGetsTheFiguresAndNoSecondMessage(t *testing.T) {
	run(t, map[Kind]float64{Day: 10}, func(t *testing.T, f *fixture) {
		own := &turn.Turn{Request: *turn.NewRequest(turn.Authority{Role: turn.Owner, Address: ownerChat}, turn.FromUser, "1", "")}
		require.ErrorContains(t, f.spend(turn.With(t.Context(), own), dollars(11)), "`/budget 22`")
		require.Empty(t, f.told())
	})
}

func TestAnOwnersJobGetsTheFiguresUnlessOthersReadIt(t *testing.T) {
	for othersRead, want := range map[bool]string{false: "`/budget 22`", true: "my owner has been told"} {
		run(t, map[Kind]float64{Day: 10}, func(t *testing.T, f *fixture) {
			job := &turn.Turn{Request: *turn.NewRequest(turn.Authority{Role: turn.Owner, Group: othersRead}, turn.FromCron, "1", "")}
			require.ErrorContains(t, f.spend(turn.With(t.Context(), job), dollars(11)), want)
			require.Len(t, f.told(), 1)
		})
	}
}

func TestARaisedCapLastsUntilItsPeriodEnds(t *testing.T) {
	run(t, map[Kind]float64{Day: 10}, func(t *testing.T, f *fixture) {
		set := func(kind Kind, limit float64) error {
			return f.DB.Update(func(tx *store.Tx) error {
				_, err := f.Set(tx, kind, limit, "test:owner")
				return err
			})
		}
		require.ErrorIs(t, set("week", 30), errUsage)
		require.ErrorIs(t, set(Day, 0), errUsage)
		require.NoError(t, set(Day, 30))
		require.NoError(t, f.pay(15))
		f.restart()
		require.NoError(t, f.pay(15))
		time.Sleep(24 * time.Hour)
		require.ErrorAs(t, f.pay(15), new(Exhausted))
	})
}

// newBudget returns the budget of a process that has just started.
func newBudget(o Options) *Budget { return &Budget{o, &process{}} }
