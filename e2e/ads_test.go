//go:build unix

package e2e

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"net/http"
	"slices"
	"testing"
	"time"

	"github.com/twmb/franz-go/pkg/kgo"

	"github.com/galestream/gale/internal/testkit/await"
	"github.com/galestream/gale/internal/testkit/testservice"
)

// adsModel has the records for examples/ads, and what they must give.
type adsModel struct {
	users, events []*kgo.Record

	countries map[string]*adsCountry // by the minute's start in seconds, a space, and the country
	pages     map[int64]map[string]int
	perUser   map[string]int
}

type adsCountry struct {
	users map[string]bool
	after []float64 // for each click, the milliseconds since its impression
}

// newAdsModel makes six minutes of impressions, and up to three clicks for each.
func newAdsModel(users, impressions int) *adsModel {
	m := &adsModel{countries: map[string]*adsCountry{}, pages: map[int64]map[string]int{}, perUser: map[string]int{}}
	random := rand.New(rand.NewPCG(3, 4)) //nolint:gosec // seeded on purpose

	// A user has several records or none, and the last one may delete the user.
	countryOf := map[string]string{}
	for range 2 * users {
		user, country := fmt.Sprint("u", random.IntN(users)), []string{"NL", "DE", "BR", "IN", ""}[random.IntN(5)]
		record := &kgo.Record{Topic: "users", Key: []byte(user)}
		if country != "" {
			record.Value = fmt.Appendf(nil, `{"country":%q}`, country)
		}
		m.users, countryOf[user] = append(m.users, record), country
	}

	began := time.Now().Add(-24 * time.Hour).Truncate(time.Minute)
	add := func(topic, key, value string, at time.Time) {
		m.events = append(m.events, &kgo.Record{Topic: topic, Key: []byte(key), Value: []byte(value), Timestamp: at})
	}
	for n := range impressions {
		id, shown := fmt.Sprint("i", n), began.Add(time.Duration(n*360_000/impressions)*time.Millisecond)
		user, page := fmt.Sprint("u", random.IntN(1+random.IntN(users))), fmt.Sprint("/", random.IntN(1+random.IntN(30)))
		add("impressions", id, fmt.Sprintf(`{"user":%q,"page":%q}`, user, page), shown)
		for range random.IntN(4) {
			after := time.Duration(1+random.IntN(90_000)) * time.Millisecond
			if random.IntN(10) == 0 {
				after += 9 * time.Minute // so that some come too long after
			}
			add("clicks", id, "{}", shown.Add(after))
			if after <= 10*time.Minute {
				m.count(shown.Add(after).Truncate(time.Minute).Unix(), user, cmp.Or(countryOf[user], "unknown"), page, after)
			}
		}
	}
	// These match nothing, and take every partition's time past the last window.
	for n := range 100 {
		add("impressions", fmt.Sprint("unclicked", n), `{"user":"u0","page":"/"}`, began.Add(time.Hour+time.Duration(n)*time.Second))
		add("clicks", fmt.Sprint("unshown", n), "{}", began.Add(time.Hour+time.Duration(n)*time.Second))
	}
	slices.SortStableFunc(m.events, func(a, b *kgo.Record) int { return a.Timestamp.Compare(b.Timestamp) })
	return m
}

func (m *adsModel) count(minute int64, user, country, page string, after time.Duration) {
	key := fmt.Sprint(minute, " ", country)
	if m.countries[key] == nil {
		m.countries[key] = &adsCountry{users: map[string]bool{}}
	}
	if m.pages[minute] == nil {
		m.pages[minute] = map[string]int{}
	}
	row := m.countries[key]
	row.users[user], row.after = true, append(row.after, float64(after.Milliseconds()))
	m.pages[minute][page]++
	m.perUser[user]++
}

// awaitRows waits until a query gives n texts, and returns them.
func awaitRows(t *testing.T, db *testservice.Database, query string, n int) (rows []string) {
	t.Helper()
	await.Until(t, fmt.Sprintf("%s gives %d rows", query, n), func() bool { rows = db.Column(t, query); return len(rows) >= n })
	return rows
}

func (m *adsModel) wantCountries(t *testing.T, db *testservice.Database) {
	query := `SELECT concat_ws(' ', extract(epoch FROM start)::bigint, country, clicks, users, p95_ms) FROM countries`
	for _, row := range awaitRows(t, db, query, len(m.countries)) {
		var minute, country string
		var clicks, users int
		var p95 float64
		_, err := fmt.Sscan(row, &minute, &country, &clicks, &users, &p95)
		check(t, err)
		want := m.countries[minute+" "+country]
		if want == nil {
			t.Fatalf("no click belongs to the row %s", row)
		}
		slices.Sort(want.after)
		exact := want.after[(len(want.after)*95+99)/100-1]
		if clicks != len(want.after) || users != len(want.users) || math.Abs(p95-exact) > exact/100 {
			t.Errorf("got the row %s, want %d clicks of %d users, and a p95 within 1%% of %v", row, len(want.after), len(want.users), exact)
		}
	}
}

// wantTopPages accepts pages with equal counts in any order.
func (m *adsModel) wantTopPages(t *testing.T, db *testservice.Database) {
	query := `SELECT json_build_object('minute', extract(epoch FROM start)::bigint, 'pages', pages) FROM top_pages`
	for _, text := range awaitRows(t, db, query, len(m.pages)) {
		var row struct {
			Minute int64
			Pages  []struct {
				Page   string
				Clicks int
			}
		}
		check(t, json.Unmarshal([]byte(text), &row))
		unlisted := maps.Clone(m.pages[row.Minute])
		right := len(row.Pages) == min(10, len(unlisted))
		for _, p := range row.Pages {
			right = right && p.Clicks == unlisted[p.Page] && p.Clicks == slices.Max(slices.Collect(maps.Values(unlisted)))
			delete(unlisted, p.Page)
		}
		if !right {
			t.Errorf("got the row %s, want the top ten of %v", text, m.pages[row.Minute])
		}
	}
}

// clicksOf reads a user's count over HTTP. It is 0 for a user without state.
func clicksOf(gale *process, user string) int {
	gale.t.Helper()
	response, err := http.Get(gale.logged(`listening .*"url": "(.*?)"`) + "?key=" + user)
	check(gale.t, err)
	defer response.Body.Close()
	var answer struct {
		Result struct{ Value []struct{ Clicks int } }
		Error  any
	}
	check(gale.t, json.NewDecoder(response.Body).Decode(&answer))
	if response.StatusCode != http.StatusOK {
		gale.t.Fatalf("the count of %s was answered with %s: %v", user, response.Status, answer.Error)
	}
	if len(answer.Result.Value) == 0 {
		return 0
	}
	return answer.Result.Value[0].Clicks
}

func TestAdsExampleThroughKills(t *testing.T) {
	s, kafka, db := newSite(t), testservice.SharedKafka(t), testservice.Postgres(t)
	file, m := example(t, "ads/ads.yaml"), newAdsModel(scale(2000, 50_000), scale(4000, 100_000))
	createTables(t, db, file)
	kafka.CreateTopic(t, "users", 3, "cleanup.policy=compact")
	kafka.CreateTopic(t, "impressions", 3)
	kafka.CreateTopic(t, "clicks", 2)
	s.env = []string{"KAFKA_BROKER=" + kafka.Addr, "DATABASE_URL=" + db.URL, "LISTEN=127.0.0.1:0"}
	s.write("ads.yaml", file)
	kafka.Produce(t, m.users...)

	// Records come only while Gale is down, so that no partition can seem idle and then have late ones.
	third := len(m.events) / 3
	kafka.Produce(t, m.events[:third]...)
	gale := s.start("run", "ads.yaml")
	await.Until(t, "some clicks are committed", func() bool { return kafka.Committed(t, "ads.clicks", "clicks") > 0 })
	gale.kill()
	kafka.Produce(t, m.events[third:2*third]...)
	gale = s.start("run", "ads.yaml")
	awaitRows(t, db, "SELECT start::text FROM top_pages", 3) // the first third has only two minutes
	gale.kill()
	kafka.Produce(t, m.events[2*third:]...)
	gale = s.start("run", "ads.yaml")

	m.wantCountries(t, db)
	m.wantTopPages(t, db)
	for _, user := range append(numbered("u%d", 100), "nobody") {
		await.Until(t, fmt.Sprintf("%s has %d clicks", user, m.perUser[user]), func() bool { return clicksOf(gale, user) == m.perUser[user] })
	}
	gale.terminate()
	if dead := s.dead("ads"); len(dead) > 0 {
		t.Errorf("%d dead letters, the first: %+v", len(dead), dead[0])
	}
}
